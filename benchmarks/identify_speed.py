"""The speed and memory of sid-identify with each installed encoder, beside sherpa-onnx.

`make accuracy` cuts its clips.
"""

import os
import shlex
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import soundfile

from benchmarks.tasks import CLIP_SECONDS, RATE
from benchmarks.timing import median, medians, print_table, run
from speakertools.encoders.pretrained import CAMPPLUS, models_folder, path_of
from speakertools.identify.parts import installed_encoders
from speakertools.store.database import Recording, read_database, write_database

_CROWD, _CLIPS, _LONG_SECONDS = 10_000, 365, 1200


def _write_crowd(source: str, target: str) -> None:
    few, names = read_database(source), [f"copy{number:05}" for number in range(_CROWD)]
    rows = np.arange(_CROWD) % len(few.names)
    copies = {"embeddings": few.embeddings[rows], "side_statistics": few.side_statistics[rows]}
    write_database(target, replace(few, recordings=[Recording(name, name) for name in names], **copies))  # type: ignore[arg-type]


def _rows(encoder: str, clips: list[str]) -> list[list[str]]:
    run(f"rm -f few.h5; sid-enroll --num-threads=2 --encoder={encoder} same-10/enroll few.h5")
    _write_crowd("few.h5", "crowd.h5")
    seconds, listed = CLIP_SECONDS * len(clips), shlex.join(clips)
    scripts = {
        "one thread": f"sid-identify few.h5 {listed}",
        "two threads": f"sid-identify --num-threads=2 few.h5 {listed}",
    }
    if encoder == CAMPPLUS:
        scripts["sherpa-onnx, embedding only"] = (
            f"python -m benchmarks.sherpa embed {shlex.quote(str(path_of(CAMPPLUS)))} {listed}"
        )
    timings = dict(zip(scripts, medians([f"{script} >/dev/null" for script in scripts.values()], 3), strict=True))
    rows = [
        [
            encoder,
            f"{len(clips)} clips, {name}",
            f"{seconds / each.seconds:.0f} times real time",
            f"{each.megabytes:.0f}",
        ]
        for name, each in timings.items()
    ]
    for name, arguments, repeats in (
        ("One clip, 73 speakers", f"few.h5 {clips[0]}", 3),
        (f"One clip, {_CROWD:,} speakers (copies)", f"crowd.h5 {clips[0]}", 3),
        (f"One file of {_LONG_SECONDS // 60} minutes", "few.h5 long.wav", 1),
    ):
        timing = median(f"sid-identify {arguments} >/dev/null", repeats)
        rows.append([encoder, name, f"{timing.seconds:.2f} s", f"{timing.megabytes:.0f}"])
    run("rm few.h5 crowd.h5")
    return rows


@click.command(help=__doc__)
@click.option(
    "--work", default="benchmarks/work/tasks/test-clean+test-other", type=click.Path(exists=True), show_default=True
)
def main(work: str) -> None:
    os.environ["SID_MODELS"] = str(models_folder().absolute())
    os.chdir(work)
    clips = sorted(map(str, Path("same-10/test").glob("*/*.wav")))[::2][:_CLIPS]
    soundfile.write(
        "long.wav", np.concatenate([soundfile.read(clip)[0] for clip in clips[: _LONG_SECONDS // CLIP_SECONDS]]), RATE
    )
    print_table(
        ["Encoder", "Work", "Time", "Peak MB"], [row for name in installed_encoders() for row in _rows(name, clips)]
    )


if __name__ == "__main__":
    main()
