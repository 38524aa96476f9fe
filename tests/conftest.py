import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import speakertools.cli  # noqa: F401  (one BLAS thread, as in the commands)

# isort: split
import soundfile
from helpers import NAMES, ROOT, wav

signal.signal(signal.SIGINT, signal.default_int_handler)  # which that import took away

os.environ["SID_MODELS"] = str(ROOT / "tests/no models")  # so that no test depends on what is installed
os.environ.pop("SID_PRECISION", None)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, worker_id):
    """One for the whole run, so that CAM++ is prepared once, and never in the user's own cache."""
    folder = tmp_path_factory.getbasetemp()
    os.environ["SID_CACHE"] = str((folder if worker_id == "master" else folder.parent) / "cache")


class Shell:
    """Runs bash in a folder with the installed commands on its PATH, as a user would."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def start(self, script, **options):
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, **options)

    def run(self, script):
        process = self.start(script, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace")
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(script, process.returncode, stdout, stderr)

    def __call__(self, script):
        result = self.run(script)
        assert result.returncode == 0, result.stderr
        return result

    def peak_megabytes(self, command):
        """Through a small process, since a child starts with the peak of the one that forked it."""
        measure = "import os, subprocess, sys; _, status, use = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)"
        printed = self(f"python -c '{measure}; print(use.ru_maxrss); sys.exit(bool(status))' {command}").stdout
        return int(printed.split()[-1]) / (1e6 if os.uname().sysname == "Darwin" else 1e3)

    def fails(self, script, *phrases):
        """The script must end in one line of error that holds the phrases, and leave no new file."""
        before = set(self.folder.iterdir())
        result = self.run(script)
        assert result.returncode != 0, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        message = result.stderr.splitlines()[-1]
        assert all(phrase in message for phrase in (": error: ", *phrases)), result.stderr
        assert set(self.folder.iterdir()) == before
        return result


@pytest.fixture
def sh(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path)


def require_program(program, name):
    """CI installs every outside program, so there a missing one is a failure."""
    if not shutil.which(program):
        if os.environ.get("SID_REQUIRE_TOOLS"):
            pytest.fail(f"{name} is required, but {program} is not on PATH")
        pytest.skip(f"{name} is not installed ({program} is not on PATH), so these comparisons did not run")


def require_test_data():
    """Real speech, sounds and networks. CI has them, so there their absence is a failure."""
    folder = Path(os.environ.get("SID_TEST_DATA") or ROOT.parent / "shared").resolve()
    if not (folder / "models/campplus.onnx").exists():
        (pytest.fail if os.environ.get("SID_REQUIRE_TOOLS") else pytest.skip)(
            "set SID_TEST_DATA to test on real speech"
        )
    return folder


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """A folder of synthetic speech: the data directories background and eval, and the background's features."""
    shell = Shell(tmp_path_factory.mktemp("speech"))
    shell("""
        sid-data synthesise --background-speakers=16 --background-seconds=30 --eval-speakers=6 --eval-seconds=40 corpora
        sid-data prepare aishell corpora .
        sid-feats --cmn --delta-order=1 scp:background/wav.scp "ark,scp:$PWD/feats.ark,feats.scp"
    """)
    return shell.folder


@pytest.fixture(scope="session")
def voices(speech):
    """Six speakers' utterances. The first four are NAMES."""
    folders = sorted(speech.glob("corpora/data_aishell/wav/[dt]e*/*"), key=lambda folder: folder.name)
    return [[soundfile.read(file)[0] for file in sorted(folder.iterdir())] for folder in folders]


@pytest.fixture(scope="session")
def home(voices, speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    for name, takes in zip(NAMES, voices, strict=False):
        for index in range(3):
            wav(folder / "people" / name / f"take {index}.wav", takes[index])
        wav(folder / "clips" / f"{name}.FLAC", takes[3], format="FLAC")
    Shell(folder)(f"""
        sid-recipe background work
        work/run.sh --data {speech}/background --network-steps 100 --name ours
        mv work/exp/ours/model/background.h5 synthetic.h5; rm -r work
        echo --background=synthetic.h5 >enroll.conf
        sid-enroll --config=enroll.conf people speakers.h5
    """)
    return folder


@pytest.fixture
def here(sh, home):
    shutil.copytree(home, sh.folder, dirs_exist_ok=True)
    return sh
