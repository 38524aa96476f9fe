"""`make models` at toy size, on synthetic voices and a tiny network."""

import shlex
from pathlib import Path

import numpy as np
from helpers import ROOT, answers
from networks import write_network

from speakertools.store.backend import read_backend
from speakertools.store.background import read_background

TOY = "--scenes 60 --detector-steps 150 --network-steps 30 --conditions 2 --held-out 6 --network-held-out 6"


def test_one_run_trains_all_that_the_package_ships_and_the_files_name_people(here):
    write_network("tiny.onnx")
    options = f"{TOY} --data many/background --network tiny.onnx --ffmpeg= --sox="
    here("""
        sid-data synthesise --background-speakers=58 --background-seconds=14 --eval-speakers=3 --eval-seconds=3 corpus
        sid-data prepare aishell corpus many
        sid-recipe models work
    """)
    # The line that make would run, with the copy of the recipe in place of the checkout's.
    planned = here(f"make -s -n -C '{ROOT}' -o install models OPTIONS={shlex.quote(options)}").stdout
    here("NJ=2; " + planned.replace("recipes/models/run.sh", "work/run.sh"))

    folder = Path("work/exp/default/models")
    assert sorted(file.name for file in folder.glob("*.h5")) == sorted(
        file.name for file in ROOT.glob("speakertools/store/*.h5")
    )
    for backend, parts in (
        (read_background(folder / "background.h5").backend, 2),
        (read_backend(folder / "../campplus/backend.h5").backend, 1),
    ):
        assert len(backend.channel_models) == len(backend.shrinkages) == parts
    assert (
        len(
            here(
                f"sid-data copy people data; sid-vad --detector={folder}/detector.h5 scp:data/wav.scp -"
            ).stdout.splitlines()
        )
        >= 4
    )
    for system in (
        f"--background={folder}/background.h5",
        f"--encoder=tiny.onnx --backend={folder}/../campplus/backend.h5",
    ):
        here(f"rm -f new.h5; sid-enroll {system} people new.h5")
        rows = answers(here, "--closed-set new.h5 clips")
        assert np.mean([Path(row["file"]).stem == row["speaker"] for row in rows]) >= 0.75


def test_few_speakers_give_no_channel_model(home):
    assert read_background(home / "synthetic.h5").backend.channel_models == ()
