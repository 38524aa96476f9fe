"""What a recipe's steps redo, and how they use launchers that behave as Kaldi's do."""

import os
import subprocess
from pathlib import Path

import pytest
from helpers import write
from slurm import wait_for
from test_jobs import is_running

RUN = """#!/usr/bin/env bash
set -euo pipefail
stage=0 stop_stage=9 force=false exp=exp/toy
. ./path.sh && . ./cmd.sh
"""
FUNCTIONS = """
factor=2
parts() { echo 3 >"$dir/num_jobs"; }
number() {
  python local/number.py >"$dir/out"
}
inner() {
  echo $(($1 * factor))
}
scaled() {
  inner "$(<"$1/out")" >"$dir/out"
}
listed() {
  cat conf/list >"$dir/out"
}
"""
# Like run.pl it passes no signal on, and like slurm.pl it has one script for each log pattern.
LAUNCHER = """#!/usr/bin/env bash
range=${1#JOB=} log=$2
shift 2
echo "$range" >>calls
for ((job = ${range%:*}; job <= ${range#*:}; job++)); do "${@//JOB/$job}" >"${log//JOB/$job}" 2>&1 & done
wait
"""


@pytest.fixture
def toy(sh):
    sh("sid-recipe background .")
    write("local/toy.sh", FUNCTIONS)
    write("local/number.py", "from constants import NUMBER\nprint(NUMBER)\n")
    write("local/constants.py", "NUMBER = 3\n")
    write("local/alone.sh", "#!/bin/sh\ntouch was-loaded\n")
    write("conf/list", "a\n")
    sh.env["PYTHONDONTWRITEBYTECODE"] = "1"
    return sh


def edit(name, old, new):
    write(name, Path(name).read_text().replace(old, new))


def test_an_edit_redoes_what_it_can_affect_and_no_more(toy):
    write("run.sh", RUN + "step $exp/number number; step $exp/scaled scaled $exp/number; step $exp/listed listed")

    def redone():
        return [line.split("/")[-1] for line in toy("bash run.sh").stderr.splitlines()]

    def result():
        return int(Path("exp/toy/scaled/out").read_text())

    assert (redone(), result(), redone()) == (["number", "scaled", "listed"], 6, [])
    edit("local/toy.sh", "inner() {", "# a comment\nshort() { true; }\nlong() {\n  true\n}\ninner() {\n  # another")
    assert redone() == []
    edit("local/number.py", "(NUMBER)", "(NUMBER + 1)")
    assert (redone(), result()) == (["number", "scaled"], 8)
    edit("local/constants.py", "3", "9")
    assert (redone(), result()) == (["number", "scaled"], 20)
    edit("local/toy.sh", "* factor", "+ factor")
    assert (redone(), result()) == (["scaled"], 12)
    edit("conf/list", "a", "b")
    assert redone() == ["listed"]
    edit("local/toy.sh", "factor=2", "factor=5")
    assert "scaled" in redone()
    assert result() == 15
    assert not Path("was-loaded").exists()


def use_launcher(text, job):
    write("launcher", text)
    os.chmod("launcher", 0o755)
    write("cmd.sh", "cmd=./launcher\n")
    write("local/work.sh", f"work() {{\n{job}\n}}\n")
    write("run.sh", RUN + "marker_wait=3; step --here $exp/split parts; step --over $exp/split $exp/work work")


def test_jobs_one_and_three_resume_in_one_call(toy):
    use_launcher(LAUNCHER, 'echo "$job" | tee -a "ran.$job"; [ "$job" = 2 ] || [ -n "${MENDED:-}" ]')
    assert "job 1 of exp/toy/work failed" in toy.run("bash run.sh").stderr
    toy("MENDED=yes bash run.sh")
    assert Path("calls").read_text().split() == ["1:3", "1:3"]
    assert [Path(f"ran.{job}").read_text().split() for job in "123"] == [["1", "1"], ["2"], ["3", "3"]]
    assert Path("exp/toy/work/log/2.finished.log").read_text() == "2\n"


def test_an_interrupt_ends_the_jobs_of_a_launcher_that_passes_no_signal_on(toy):
    use_launcher(LAUNCHER, 'sleep 100 & echo $! >"started.$job"; mv "started.$job" "pid.$job"; wait')
    process = toy.start("exec bash run.sh", stderr=subprocess.DEVNULL)
    wait_for(lambda: len(list(Path().glob("pid.*"))) == 3)
    process.terminate()
    assert process.wait(30) != 0
    wait_for(lambda: not any(is_running(path.read_text().strip()) for path in Path().glob("pid.*")), 10)


def test_a_marker_that_shows_late_is_waited_for(toy):
    hide = "mv exp/toy/work/.done.3 hidden; (sleep 1.5; mv hidden exp/toy/work/.done.3) >/dev/null 2>&1 &\n"
    use_launcher(LAUNCHER + hide, "true")
    toy("bash run.sh")
    assert Path("exp/toy/work/.result").exists()
