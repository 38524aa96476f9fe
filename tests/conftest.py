import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import speakertools.cli  # noqa: F401  (one BLAS thread, as in the commands)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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
