"""The libraries that we load report to nobody."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import require_test_data
from helpers import wav, write

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


@pytest.fixture
def unset(sh):
    """A new home folder, and none of the variables that we or the machine may have set."""
    sh.env = {"PATH": sh.env["PATH"], "HOME": str(Path("home").absolute())}
    os.mkdir("home")
    return sh


@pytest.mark.parametrize(
    "job",
    [
        "sid-verify a.wav b.wav",
        "ORT_DISABLE_TELEMETRY= sid-diarize a.wav",
        """python -c 'from speakertools.identify import verify; verify("a.wav", "b.wav")'""",
        "python -c 'import speakertools, onnxruntime'",
    ],
)
def test_a_new_home_folder_stays_empty(unset, voices, job):
    # Without a network, so that nothing is sent even if this test fails.
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
        pytest.skip("this system cannot start a process without a network")
    unset.env["SID_MODELS"] = str(require_test_data() / "models")  # the built-in encoder does not load onnxruntime
    unset.env["SID_CACHE"] = os.environ["SID_CACHE"]  # the one thing that we ourselves would keep there
    wav("a.wav", voices[0][0])
    wav("b.wav", voices[0][1])
    unset(f"unshare -rn env {job}")
    assert os.listdir("home") == []


def test_both_switches_are_set_unless_the_user_has_set_them(unset):
    write("show.py", f"import os, speakertools; print(*map(os.environ.get, {SWITCHES}))")
    show = "python show.py"
    assert unset(show).stdout.split() == ["1", "1"]
    assert unset(f"{SWITCHES[0]}=0 {show}").stdout.split() == ["0", "1"]
    assert unset(f"{SWITCHES[1]}=0 {show}").stdout.split() == ["1", "0"]
