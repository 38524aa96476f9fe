"""Files that commit 78339aa wrote open whole, and give the scores that they gave. tests/version_2/make.py made them."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import ROOT, wav, write

FILES = ROOT / "tests/version_2"
EXPECTED = json.loads((FILES / "expected.json").read_text())


@pytest.fixture
def released(sh, voices):
    shutil.copytree(FILES, sh.folder, dirs_exist_ok=True)
    for name, takes in zip(["An", "Bo", "Cy", "Da"], voices, strict=False):
        wav(f"clips/{name}.wav", takes[3])
    write("wav.scp", "".join(f"{name} clips/{name}.wav\n" for name in ["An", "Bo", "Cy", "Da"]))
    return sh


def assert_prints_as_released(shell, command):
    """The synthesiser's last bits depend on the processor, and the scores move a little with them."""
    found, expected = (re.split(r"(-?\d+\.\d+)", text) for text in (shell(command).stdout, EXPECTED[command]))
    assert found[::2] == expected[::2]
    np.testing.assert_allclose(np.array(found[1::2], float), np.array(expected[1::2], float), rtol=0.01, atol=0.03)


def datasets(path):
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def test_every_kind_gives_what_it_gave(released):
    released(
        "sid-embed --encoder=network.onnx --detector=detector.h5 --write-quality=ark:quality scp:wav.scp ark:vectors"
    )
    for command in EXPECTED:
        assert_prints_as_released(released, command)


@pytest.mark.parametrize("database", ["builtin.h5", "network.h5"])
def test_a_database_is_written_again_with_all_that_it_held(released, database):
    released(f"sid-speakers rename {database} Bo Bob; sid-speakers rename {database} Bob Bo")
    before, after = datasets(FILES / database), datasets(database)
    assert Path(database).read_bytes() != (FILES / database).read_bytes()
    for name, values in before.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(after[name], values, rtol=1e-3, atol=1e-4, err_msg=name)
        else:
            np.testing.assert_array_equal(after[name], values, err_msg=name)
    assert_prints_as_released(released, f"sid-identify --format=scores {database} scp:wav.scp")


def test_a_database_takes_more_speakers(released, voices):
    wav("people/Eve/a.wav", np.concatenate(voices[4][:3]))
    wav("eve.wav", voices[4][3])
    released("sid-enroll --background=background.h5 people builtin.h5")
    assert "\tEve\t" in released("sid-identify --closed-set builtin.h5 eve.wav").stdout
