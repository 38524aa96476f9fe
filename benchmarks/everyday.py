"""The time of every everyday job, through the shell and through Python, on one clip and on a long recording.

Each time is that of a whole process on one thread. `make accuracy` cuts the clips.
"""

import os
import shlex
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.tasks import CLIP_SECONDS, RATE
from benchmarks.timing import print_table, run
from speakertools.encoders.pretrained import models_folder

_START = "import soundfile; from speakertools.identify import *; known = lambda: Speakers.open('known.h5')"
_BLOCKS = "soundfile.blocks('{stem}.wav', 1600)"
# For each job, its command and its Python call. Live audio is always WAV, as a recorder gives it.
_JOBS = {
    "enrol": ("rm -f new.h5; sid-enroll {file}.people new.h5", "enroll('{file}.people')"),
    "identify": ("sid-identify known.h5 {file}", "known().identify('{file}')"),
    "verify": ("sid-verify {file} short.wav", "verify('{file}', 'short.wav')"),
    "cluster": ("sid-cluster {file} short.wav", "cluster(['{file}', 'short.wav'])"),
    "find": ("sid-identify --find={name} known.h5 {file}", "find(known(), '{name}', ['{file}'])"),
    "diarize": ("sid-diarize {file}", "diarize('{file}')"),
    "the page": (
        "sid-diarize --labels=turns.txt --html=page.html {file}",
        "write_page('page.html', '{file}', [Turn('A', 0, 4, None)])",
    ),
    "live": ("cat {stem}.wav | sid-identify --window=3 known.h5 -", f"list(known().follow({_BLOCKS}, {RATE}))"),
}


def _write_audio(stem: Path, clips: Iterable[Path]) -> None:
    soundfile.write(f"{stem}.wav", np.concatenate([soundfile.read(clip, dtype="int16")[0] for clip in clips]), RATE)
    run(f"ffmpeg -nostdin -v error -y -i {stem}.wav -ar 44100 {stem}.m4a")


def _write_inputs(clips: list[Path], minutes: int) -> None:
    """An enrolment must hold one voice, so the long one repeats the clips of the first speaker."""
    for stem, own in ("short", clips[:1]), ("long", clips[: minutes * 60 // CLIP_SECONDS]):
        _write_audio(Path(stem), own)
        _write_audio(Path("one"), islice(cycle(clip for clip in own if clip.parent == own[0].parent), len(own)))
        for form in "wav", "m4a":
            run(f"mkdir -p {stem}.{form}.people/A; mv one.{form} {stem}.{form}.people/A")
    Path("turns.txt").write_text("0\t4\tA\n")


@click.command(help=__doc__)
@click.option(
    "--task",
    default="benchmarks/work/tasks/test-clean+test-other/same-10",
    show_default=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
)
@click.option("--minutes", default=60, show_default=True, help="Of the long recording.")
@click.option("--job", "jobs", multiple=True, type=click.Choice(list(_JOBS)), help="[default: all]")
@click.option("--work", default="benchmarks/work/everyday", type=click.Path(path_type=Path), show_default=True)
def main(task: Path, minutes: int, jobs: tuple[str, ...], work: Path) -> None:
    os.environ["SID_MODELS"] = str(models_folder().absolute())
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    _write_inputs(clips := sorted(task.glob("test/*/*.wav")), minutes)
    run(f"rm -f known.h5; sid-enroll {shlex.quote(str(task / 'enroll'))} known.h5")
    files, rows = ["short.wav", "short.m4a", "long.wav", "long.m4a"], []
    for job in jobs or _JOBS:
        command, call = _JOBS[job]
        scripts = command, f"python -c {shlex.quote(f'{_START}; {call}')}"
        rows.append([job])
        for file in files:
            words = {"file": file, "stem": Path(file).stem, "name": clips[0].parent.name}
            is_timed = job != "live" or file.endswith(".wav")
            timings = (run(f"{script.format(**words)} >/dev/null") for script in scripts if is_timed)
            rows[-1].append(" / ".join(f"{each.seconds:.1f}" for each in timings))
    print_table(["Seconds, shell / Python", *files], rows)


if __name__ == "__main__":
    main()
