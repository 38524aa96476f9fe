"""sid-info."""

from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, babble, frames, random_gmm, save, wav, write


def info(sh, name):
    return dict(line.split(" ", 1) for line in sh(f"sid-info {name}").stdout.splitlines())


def test_tables_and_text_files(sh):
    save("feats.ark", a=frames(5), b=frames(9))
    save("ali.ark", a=np.arange(4, dtype="i4"))
    save("gmms.ark", a=random_gmm(4, 3).to_matrix())
    np.savez("vectors.npz", a=frames(1)[0])
    wav("a.wav", babble(1.5))
    write("wav.scp", "a a.wav\n")
    write("piped.scp", "a touch ran |\n")
    write("trials", "1 a b\n0 a c\n")
    write("scores", "a b 0.5\n")
    sh("sid-copy ark:feats.ark ark,scp:b.ark,b.scp; sid-gmm-copy gmms.ark final.dubm; sid-cmvn-stats scp:b.scp stats")
    expected = {
        "feats.ark": {"holds": "matrix", "count": "2", "rows": "5 to 9", "total_rows": "14", "dim": "3"},
        "b.scp": {"count": "2", "type": "float32"},
        "'ark:cat ali.ark |'": {"holds": "integer vector", "length": "4"},
        "gmms.ark": {"holds": "GMM", "gaussians": "4", "dim": "3"},
        "final.dubm": {"kind": "Kaldi DiagGmm", "gaussians": "4"},
        "stats": {"kind": "one object", "rows": "2"},
        "vectors.npz": {"holds": "vector", "dim": "3"},
        "scp:wav.scp": {"holds": "audio", "seconds": "1.50"},
        "a.wav": {"kind": "recording", "rate": "16000"},
        "piped.scp": {"kind": "text table"},
        "trials": {"kind": "trial list", "targets": "1"},
        "scores": {"kind": "scores", "count": "1"},
    }
    for name, facts in expected.items():
        assert facts.items() <= info(sh, name).items(), name
    assert not Path("ran").exists()
    write("cut.ark", Path("feats.ark").read_bytes()[:-5])
    sh.fails("sid-info cut.ark", "key b", "truncated")


@pytest.mark.parametrize("file", sorted((ROOT / "tests/version_1").glob("*.h5")), ids=lambda file: file.stem)
def test_released_files_say_their_kind_and_version(sh, file):
    facts = info(sh, f"'{file}'")
    assert file.stem.split("_")[0][:5].lower() in facts["kind"].lower()
    assert facts["version"] == "1"
    assert int(facts["dim"]) > 0
