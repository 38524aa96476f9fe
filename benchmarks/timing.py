"""Time whole processes, with their peak memory."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child starts with its parent's peak memory, so a bare interpreter stands between us and the command.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp("bash", ["bash", "-eo", "pipefail", "-c", sys.argv[1]], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
sys.exit(status != 0)
"""
_REPEAT_BUDGET_SECONDS = 30


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # of the largest process


def run(script: str) -> Timing:
    """Run bash in the current folder, with this environment's commands on the PATH."""
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(Path(__file__).resolve().parents[1]),
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    result = subprocess.run([sys.executable, "-S", "-c", _STOPWATCH, script], env=env, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"failed: {script}\n{result.stderr[-2000:]}")
    return Timing(*map(float, result.stdout.split()[-2:]))


def medians(scripts: list[str], repeats: int) -> list[Timing]:
    """Each script's median of `repeats` runs, or of fewer once half a minute is spent.

    The scripts take turns, so that a machine whose speed drifts treats them alike.
    """
    rounds = [list(map(run, scripts))]
    while len(rounds) < repeats and sum(each.seconds for turn in rounds for each in turn) < _REPEAT_BUDGET_SECONDS:
        rounds.append(list(map(run, scripts)))
    return [
        Timing(statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs))
        for runs in zip(*rounds, strict=True)
    ]


def median(script: str, repeats: int) -> Timing:
    return medians([script], repeats)[0]


def both(template: str) -> str:
    """Two jobs at once, with JOB replaced by 1 and 2."""
    return f"{{ {template.replace('JOB', '1')}; }} & {template.replace('JOB', '2')}; wait $!"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()
