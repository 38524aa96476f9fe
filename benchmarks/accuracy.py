"""The default system on fixed tasks, through sid-enroll and sid-identify: errors, the open set, speed and memory.

A task is a folder with enroll/SPEAKER/*.wav and test/SPEAKER/*.wav. Tasks that the folder lacks are cut
by the script that comes with the corpus excerpts.
"""

import os
import shlex
from pathlib import Path

import click
import numpy as np

from benchmarks.timing import median, print_table, run
from speakertools.corpora.splits import shuffled
from speakertools.evaluation.identification import Trials
from speakertools.identify import UNKNOWN
from speakertools.identify.database import Database, Roster, read_database, write_database
from speakertools.io.audio.file import AudioFile
from speakertools.io.audio.wav import write_wav
from speakertools.io.data.recordings import Clip
from speakertools.io.tables.tsv import read_tsv

TASKS = ("same-3", "same-10", "cross-3", "cross-10", "ocean-10", "phone-10")
_CROWD = 10_000


def _answers(database: str, task: str, options: str = "") -> list[tuple[str, str, float]]:
    """Each clip's true speaker, answer and probability."""
    run(f"sid-identify --num-threads=2 {options} {database} {task}/test >answers.tsv")
    return [
        (Path(row["file"]).parent.name, row["speaker"], float(row["probability"]))
        for row in read_tsv(Path("answers.tsv"))
    ]


def _closed_set(enrolled: str, tested: str) -> list[str]:
    truth, answers, _ = map(np.array, zip(*_answers(f"{enrolled}.h5", tested, "--closed-set"), strict=True))
    error = Trials(np.unique(truth, return_inverse=True)[1]).rate(truth != answers)
    name = tested if tested == enrolled else f"{tested}, enrolled on {enrolled}"
    return [name, str(len(set(truth))), str(len(truth)), f"{error.value:.1f} [{error.low:.1f}, {error.high:.1f}]"]


def _open_set(task: str) -> list[str]:
    strangers = sorted(path.name for path in Path(task, "enroll").iterdir())[1::2]
    run(f"cp {task}.h5 half.h5; sid-speakers remove half.h5 {shlex.join(strangers)}")
    answers = [(UNKNOWN if truth in strangers else truth, answer, p) for truth, answer, p in _answers("half.h5", task)]
    groups = (
        [truth == answer for truth, answer, _ in answers if truth == UNKNOWN],
        [truth == answer for truth, answer, _ in answers if truth != UNKNOWN],
        [truth == answer for truth, answer, p in answers if p >= 0.9 and answer != UNKNOWN],
        [truth == answer for truth, answer, p in answers if p >= 0.9],
    )
    return [task, *(f"{100 * np.mean(group):.1f} of {len(group)}" for group in groups)]


def _timeline(task: str, options: str) -> list[str]:
    """A simulated meeting: 100 clips of 5 s in a seeded order, end to end."""
    clips = [Path(name) for name in shuffled(map(str, Path(task, "test").glob("*/*.wav")), 0)[:100]]
    write_wav(Path("meeting.wav"), (Clip(AudioFile(clip)).samples(16000) for clip in clips), 16000)
    run(f"sid-identify {options} {task}.h5 meeting.wav >meeting.rttm")
    truth = np.repeat([clip.parent.name for clip in clips], 500)
    found = np.full(len(truth), "", object)
    for fields in map(str.split, Path("meeting.rttm").read_text().splitlines()):
        found[round(100 * float(fields[3])) :][: round(100 * float(fields[4]))] = fields[7]
    right, unknown = ((found == each)[found != ""].mean() for each in (truth, UNKNOWN))
    return [f"`{options}`", *(f"{100 * share:.1f}" for share in (right, unknown, 1 - right - unknown))]


def _speed(task: str) -> list[list[str]]:
    clips = sorted(Path(task, "test").glob("*/*.wav"))
    few = read_database(f"{task}.h5")
    names = [f"copy{number}" for number in range(_CROWD)]
    rows = (np.arange(_CROWD) % len(few.names)).tolist()
    rosters = {
        band: Roster(names, roster.profiles.take(np.remainder(rows, len(roster.names)).tolist()))
        for band, roster in few.rosters.items()
    }
    write_database("crowd.h5", Database(few.background, rosters, dict(zip(names, names, strict=True))))
    seconds = sum(Clip(AudioFile(clip)).seconds for clip in clips)
    many = median(f"sid-identify {task}.h5 {task}/test >/dev/null", 3)
    one, crowded = (median(f"sid-identify {name}.h5 {clips[0]} >/dev/null", 3) for name in (task, "crowd"))
    Path("crowd.h5").unlink()
    return [
        [
            f"{len(clips)} clips, {len(few.names)} speakers",
            f"{seconds / many.seconds:.0f} times real time",
            f"{many.megabytes:.0f}",
        ],
        [f"One clip, {len(few.names)} speakers", f"{one.seconds:.2f} s", f"{one.megabytes:.0f}"],
        [f"One clip, {_CROWD:,} speakers (copies)", f"{crowded.seconds:.2f} s", f"{crowded.megabytes:.0f}"],
    ]


@click.command(help=__doc__)
@click.option("--corpora", envvar="CORPORA", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--work", default="benchmarks/work/tasks", type=click.Path(path_type=Path), show_default=True)
def main(corpora: Path | None, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    for task in TASKS:
        if not Path(task).exists():
            if not corpora or not (cutter := corpora.parent / "tools" / "make_task.py").exists():
                raise SystemExit(f"{work / task} is missing; put the task there, or give the excerpts as --corpora")
            run(f"python {shlex.quote(str(cutter))} {task.replace('-', ' ')} {task}.part; mv {task}.part {task}")
        run(f"rm -f {task}.h5; sid-enroll --num-threads=2 {task}/enroll {task}.h5")
    pairs = [*zip(TASKS, TASKS, strict=True), ("cross-10", "phone-10"), ("phone-10", "cross-10")]
    print_table(["Task", "Speakers", "Clips", "Error (%)"], [_closed_set(*pair) for pair in pairs])
    header = [
        "Task",
        "Strangers unknown (%)",
        "Others named right (%)",
        "Names at 0.9 or more right (%)",
        "All answers at 0.9 or more right (%)",
    ]
    print_table(header, [_open_set(task) for task in TASKS])
    print_table(
        ["Who speaks when", "Time named right (%)", "Unknown (%)", "Wrong name (%)"],
        [_timeline("same-10", options) for options in ("--window=3", "--window=3 --closed-set")],
    )
    print_table(["sid-identify on one core", "Time", "Peak MB"], _speed("same-10"))


if __name__ == "__main__":
    main()
