"""Files that commit 652fe51 wrote open whole, and mean what they meant. tests/version_1/make.py made them."""

import hashlib
import json
import shutil

import h5py
import numpy as np
import pytest
import soundfile
from helpers import ROOT, load, wav, write

from speakertools.identify import Speakers, enroll
from speakertools.io.tables.objects import read_matrix
from speakertools.store.database import read_database
from speakertools.store.eigenspace import read_eigenspace
from speakertools.store.models import read_model
from speakertools.store.stats import read_hmm_stats

FILES = ROOT / "tests/version_1"
EXPECTED = json.loads((FILES / "expected.json").read_text())
ENROLLED = ["Ann Lee", "Bo", "Cy"]


@pytest.fixture
def old(sh):
    shutil.copytree(FILES, sh.folder, dirs_exist_ok=True)
    return sh


def test_models_eigenspaces_and_statistics(old):
    hmm = read_model("phones.h5")
    stats, space = read_hmm_stats("statistics.h5", hmm), read_eigenspace("eigenspace.h5", hmm.stacked)
    for name, arrays in {
        "phones": {"gaussians": hmm.stacked.to_matrix()[:, 1:], "self_loops": hmm.self_loops},
        "statistics": {"moments": stats.gaussians.moments, "visits": stats.visits},
        "eigenspace": vars(space),
    }.items():
        with h5py.File(f"{name}.h5") as file:
            for dataset, found in arrays.items():
                np.testing.assert_allclose(found, file[dataset][()][..., -found.shape[-1] :], rtol=1e-6)
    old("sid-update phones.h5 statistics.h5 next.h5; sid-lda-sum --dim=2 lda_statistics.h5 lda.mat")
    np.testing.assert_allclose(read_matrix("lda.mat"), read_matrix("lda.txt"), rtol=1e-5)


def test_a_background_model_gives_the_embeddings_that_it_gave(old):
    time = np.arange(48_000) / 16000
    phase = 2 * np.pi * np.cumsum(120 + 30 * np.sin(5 * time)) / 16000
    sound = sum(np.sin(n * phase) * (1.1 + np.sin(n * (0.5 + 0.4 * np.sin(9 * time)))) / n for n in range(1, 50))
    wav("a.wav", sound * (0.02 + np.sin(7 * time) ** 2) / 20)
    write("wav.scp", "a a.wav\n")
    write("all", "a-1 a 0 -1\n")
    for band, expected in EXPECTED["embeddings"].items():
        old(f"sid-embed --background=background.h5 --band={band} --speech=all scp:wav.scp ark:out")
        np.testing.assert_allclose(load("out")["a"], expected, atol=1e-3)


def test_a_database_gives_its_names_takes_more_and_says_to_enrol_again(old, voices):
    assert old("sid-speakers list speakers.h5").stdout == EXPECTED["list"]
    for name, takes in zip([*ENROLLED, "Dan"], voices, strict=False):
        wav(f"clips/{name}.wav", takes[3])
        for index in range(3):
            wav(f"people/{name}/{index}.wav", takes[index])
    # The synthesiser's last bits depend on the processor, so the digests are taken again, as that version took them.
    with h5py.File("speakers.h5", "r+") as database:
        for row, name in enumerate(database["recording_speakers"].asstr()):
            samples = soundfile.read(f"people/{name}/{row % 3}.wav", dtype="float32")[0] * 32768
            database["recording_digests"][row] = hashlib.sha256(samples.tobytes()).hexdigest().encode()
    speakers = Speakers.open("speakers.h5")
    for index, name in enumerate(ENROLLED):
        assert speakers.identify(f"clips/{name}.wav").speaker == name
        released = EXPECTED["log_ratios"][index][index]
        bounded = min(released, (released + 7.7) / 2)  # past what its training speakers can support
        assert speakers.log_ratios(f"clips/{name}.wav")[index] == pytest.approx(bounded, abs=1)
    assert "enrol again" in old("sid-identify speakers.h5 clips").stderr
    before = read_database("speakers.h5")
    assert "3 new recordings, 9 already known" in old("sid-enroll people speakers.h5").stderr
    after = read_database("speakers.h5")
    np.testing.assert_array_equal(after.embeddings.vectors[:3], before.embeddings.vectors)
    np.testing.assert_array_equal(after.backend.cohorts[0], before.backend.cohorts[0])
    assert [Speakers.open("speakers.h5").identify(f"clips/{name}.wav").speaker for name in after.names] == after.names
    old("sid-enroll --background=background.h5 people speakers.h5; sid-speakers remove speakers.h5 Bo")
    assert "Bo" not in read_database("speakers.h5").owners.values()
    assert enroll("people", "speakers.h5").names == [*ENROLLED, "Dan"]


def test_lossy_files_that_another_decoder_enrolled_are_not_counted_twice(old, voices):
    """That version took its digests of libsndfile's samples."""
    forms = {"mp3": {}, "ogg": {}, "opus": {"format": "OGG", "subtype": "OPUS"}}
    with h5py.File("speakers.h5", "r+") as database:
        for name, takes, (extension, options) in zip(ENROLLED, voices, forms.items(), strict=False):
            wav(file := f"lossy/{name}/a.{extension}", takes[0], **options)
            with soundfile.SoundFile(file) as sound:
                digest = hashlib.sha256((sound.read(dtype="float32") * 32768).tobytes()).hexdigest()
            database["recording_digests"][database["recording_speakers"][()].tolist().index(name.encode())] = (
                digest.encode()
            )
    assert "0 new recordings, 3 already known" in old("sid-enroll lossy speakers.h5").stderr
