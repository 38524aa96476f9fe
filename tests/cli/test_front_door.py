"""sid, and the help of the recipes."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT, babble, wav


def test_alone_it_lists_every_command_with_everyday_jobs_first(sh):
    listing = sh("sid").stdout
    assert listing == sh("sid --help").stdout
    tasks = re.findall(r"^([A-Z][a-z ]+):$", listing, re.MULTILINE)
    assert tasks == ["Options", "Everyday jobs", "Data", "Features", "Models", "Scoring", "Training"]
    names = re.findall(r"^  ([a-z][a-z-]+) +[A-Z].*\.$", listing, re.MULTILINE)
    assert sorted(f"sid-{name}" for name in names) == sorted(path.name for path in (ROOT / "bin").glob("sid-*"))


def test_the_list_loads_no_command():
    listing = "from speakertools.cli.front_door import commands; commands(['--help'], standalone_mode=False)"
    printed = subprocess.check_output([sys.executable, "-c", f"import sys; {listing}; print(*sys.modules)"], text=True)
    assert "numpy" not in printed.split()


@pytest.mark.parametrize(
    "arguments", ["info a.wav", "info missing.wav", "feats --nonsense", "data --help", "cut-audio"]
)
def test_a_command_does_the_same_under_both_names(sh, arguments):
    wav("a.wav", babble(1))
    through, direct = sh.run(f"sid {arguments}"), sh.run(f"sid-{arguments}")
    assert through.stdout + through.stderr
    assert (through.returncode, through.stdout, through.stderr) == (direct.returncode, direct.stdout, direct.stderr)


@pytest.mark.parametrize(("typed", "meant"), [("indentify", "identify"), ("enrol", "enroll"), ("Diarise", "diarize")])
def test_a_mistyped_name_gets_a_suggestion(sh, typed, meant):
    sh.fails(f"sid {typed} people", typed, f"'sid {meant}'")


@pytest.mark.parametrize(
    ("words", "completed"), [("sid ide", "identify"), ("sid identify --clo", "--closed-set"), ("sid model g", "get")]
)
def test_the_shell_completes_commands_and_their_options(sh, words, completed):
    found = sh(f"_SID_COMPLETE=bash_complete COMP_WORDS='{words}' COMP_CWORD={words.count(' ')} sid")
    assert found.stdout.split() == [f"plain,{completed}"]


@pytest.mark.parametrize("script", sorted(ROOT.glob("recipes/*/run.sh")), ids=lambda script: script.parent.name)
def test_the_help_of_a_recipe_names_each_stage_up_to_the_last(sh, script):
    printed = sh(f"'{script}' --help").stdout
    stages = re.findall(r"^  (\d+)  \S.{5,}$", printed.partition("Stages:")[2], re.MULTILINE)
    last = int(re.search(r"--stop-stage=(\d+)", printed)[1])
    assert stages == [str(number) for number in range(last + 1)]
