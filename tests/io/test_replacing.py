"""No output takes the place of a recording, a database or a model of another kind."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import ROOT, babble, frames, random_gmm, save, wav, write
from hypothesis import given
from hypothesis import strategies as st

from speakertools.errors import InputError
from speakertools.identify import Turn, write_page
from speakertools.io.tables.objects import write_matrix
from speakertools.io.tables.text import write_lines
from speakertools.io.tables.writers import write_table
from speakertools.store.eigenspace import read_eigenspace, write_eigenspace
from speakertools.store.models import write_model
from speakertools.transforms.eigenspace import Eigenspace

GMM, SPACE = random_gmm(4, 3), Eigenspace(np.eye(2, 3), np.arange(12.0).reshape(2, 2, 3), np.array([2.0, 1.0]))


def foreign_hdf5(path):
    with h5py.File(path, "w") as file:
        file["weights"] = np.ones(3)


# How each file is made. None has a telling name.
PRECIOUS = {
    **{form: lambda path, form=form: wav(path, babble(1), format=form) for form in ("WAV", "MP3", "OGG", "FLAC", "AU")},
    "SPHERE of silence": lambda path: wav(path, np.zeros(16000), format="NIST", subtype="ULAW"),
    "bare mu-law silence": lambda path: write(path, b"\xff" * 16000),
    "archive of WAV": lambda path: (wav("w.wav", babble(1)), write(path, b"key " + Path("w.wav").read_bytes())),
    "database": lambda path: shutil.copy(ROOT / "tests/version_1/speakers.h5", path),
    "phone model": lambda path: shutil.copy(ROOT / "tests/version_1/phones.h5", path),
    "another program's HDF5": foreign_hdf5,
    "ONNX": lambda path: write(path, b"\x08\x07\x12\x07pytorch\x1a\x031.9:\x80\x01"),
    "Kaldi's final.mdl": lambda path: write(path, b"\0B<TransitionModel> <Topology> "),
    "Kaldi's PLDA as text": lambda path: write(path, "<Plda>  [ 0 ]\n [\n 1 ]\n [ 1 ]\n</Plda> "),
}
# Each kind that we write, in its forms.
WRITERS = {
    "plain": [
        lambda path: write_lines(path, ["[a] 1.5", "b"]),
        lambda path: write_lines(path, ["[", "  1,", "  2", "]"]),
        lambda path: write_table(f"ark:{path}", [("a", frames(5))]),
        lambda path: write_table(f"ark,t:{path}", [("é", frames(5))]),
        lambda path: write_table(f"ark:{path}", [("a", np.arange(5, dtype=np.int32))]),
        lambda path: write_page(path, (babble(1), 16000), [Turn("Ann", 0, 1)]),
    ],
    "GMM": [
        lambda path: write_model(path, GMM),
        lambda path: write_model(path, GMM, text=True),
        lambda path: write_model(f"ark:{path}", GMM),
        lambda path: write_model(f"ark,t:{path}", GMM),
    ],
    "transform": [lambda path: write_matrix(path, frames(3)), lambda path: write_matrix(path, frames(3), text=True)],
    "eigenspace": [lambda path: write_eigenspace(path, SPACE, None)],
}
ANY_WRITER = st.sampled_from([(kind, writer) for kind, own in WRITERS.items() for writer in own])


def assert_refused(writer, path):
    before = Path(path).read_bytes()
    with pytest.raises(InputError, match=f"cannot write {path}: .* would be lost"):
        writer(path)
    assert Path(path).read_bytes() == before


@pytest.mark.parametrize("kind", PRECIOUS)
def test_no_writer_replaces_a_recording_or_a_model_of_another_kind(sh, kind):
    PRECIOUS[kind]("precious")
    Path("link").symlink_to("precious")
    for writer in (writer for own in WRITERS.values() for writer in own):
        assert_refused(writer, "precious")
        assert_refused(writer, "link")


@given(ANY_WRITER, ANY_WRITER)
def test_an_output_replaces_its_own_kind_and_plain_files_only(sh, first, second):
    Path("out").unlink(missing_ok=True)
    Path("fresh").unlink(missing_ok=True)
    first[1]("out")
    if first[0] in ("plain", second[0]):
        second[1]("out")
        second[1]("fresh")
        assert Path("out").read_bytes() == Path("fresh").read_bytes()
    else:
        assert_refused(second[1], "out")


def test_a_damaged_model_can_be_written_again(sh):
    write_eigenspace("e.h5", SPACE, None)
    write("e.h5", Path("e.h5").read_bytes()[:100])
    assert_refused(WRITERS["plain"][0], "e.h5")
    write_eigenspace("e.h5", SPACE, None)
    assert len(read_eigenspace("e.h5").basis) == 2


@pytest.mark.parametrize(
    ("command", "phrase"),
    [
        ("sid-diarize --html *.mp3", "a.mp3: the recording"),
        ("sid-backend-train ark:vectors.ark utt2spk speakers.h5", "speakers.h5: the speaker database"),
        ("sid-backend-train --type=plda ark:vectors.ark utt2spk speakers.h5", "the speaker database"),
        ("sid-feats scp:wav.scp ark:speakers.h5", "the speaker database"),
        ("sid-feats scp:wav.scp ark,scp:new.ark,a.mp3", "the recording"),
        ("sid-vad scp:wav.scp a.mp3", "the recording"),
        ("sid-background nowhere speakers.h5", "the speaker database"),
        ("sid-vad-train nowhere a.mp3", "the recording"),
    ],
)
def test_a_slip_in_the_arguments_loses_nothing(sh, command, phrase):
    for name in "ab":
        wav(f"{name}.mp3", babble(2))
    shutil.copy(ROOT / "tests/version_1/speakers.h5", "speakers.h5")
    write("wav.scp", "b b.mp3\n")
    save("vectors.ark", **{f"u{number}": frames(1, 3, number)[0] + number % 12 for number in range(60)})
    write("utt2spk", "".join(f"u{number} s{number % 12}\n" for number in range(60)))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    sh.fails(command, phrase, "would be lost")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_commands_run_again_onto_their_own_outputs(sh):
    wav("a.wav", babble(2))
    write("wav.scp", "a a.wav\n")
    write("labels", "0\t1\tAnn\n")
    commands = """
        sid-diarize --labels=labels --html=page.html a.wav
        sid-handset scp:wav.scp phone
        sid-feats scp:wav.scp ark,scp:feats.ark,feats.scp
        sid-gmm-train --num-gauss=2 scp:feats.scp ark:ubm.ark
        sid-acc ubm.ark scp:feats.scp stats.h5
        cat page.html phone/* feats.* ubm.ark stats.h5 | cksum
    """
    assert sh(commands).stdout == sh(commands).stdout
