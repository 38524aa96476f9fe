"""The eigen-MLLR recipe on a miniature synthetic corpus."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import Shell
from helpers import tsv, write
from slurm import wait_for

from speakertools.io.data.sources import read_data_dir

RUN = (
    "./run.sh --synthetic-size '14 15 6 35' --enroll-seconds '5 3' --mfcc-gauss '2 8' --emc-gauss 1 --emc-dim 8"
    " --eigen-dims '4 50' --hmm-gauss 250 --ubm-gauss 32 --passes 1 --start-utterances 40"
)
RESULTS = "exp/synthetic/results"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("emc") / "a recipe")
    Shell(shell.folder.parent)("sid-recipe mandarin_emc 'a recipe'")
    shell.printed = shell(RUN).stdout
    return shell


@pytest.fixture
def again(finished, tmp_path):
    """The finished experiment, which the test may change. It is put back afterwards."""
    shutil.copytree(finished.folder / "exp", tmp_path / "exp")
    yield finished
    shutil.rmtree(finished.folder / "exp")
    shutil.move(tmp_path / "exp", finished.folder / "exp")


def steps_in(result):
    return {
        line.strip().removeprefix("exp/synthetic/") for line in result.stderr.splitlines() if line.startswith("  exp/")
    }


def test_every_table_is_written_and_labelled_synthetic(finished):
    results = finished.folder / RESULTS
    for name in ("mfcc", "eigen-dim", "emc", "joint", "variants", "cost", "fratio"):
        assert all("synthetic" in row["corpus"] for row in tsv(results / f"{name}.tsv"))
    joint = tsv(results / "joint.tsv")
    assert [(row["enroll_s"], row["paper_joint_error"]) for row in joint] == [("5", "8.39"), ("3", "16.61")]
    assert all(float(row["joint_error"]) <= min(float(row["mfcc_error"]), float(row["emc_error"]), 50) for row in joint)
    assert [row["dim"] for row in tsv(results / "eigen-dim.tsv")] == ["4", "13"]  # 14 speakers give 13 directions
    assert [(row["parameters"], row["operations"]) for row in tsv(results / "cost.tsv")][1] == ("360", "528")
    assert [(row["enroll_s"], row["encoder"]) for row in tsv(results / "best.tsv")] == [
        ("5", "builtin"),
        ("3", "builtin"),
    ]
    assert "paper_joint_error" in finished.printed
    page = (results / "report.html").read_text()
    assert page.count("data:image/png") >= 7
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_cell_is_what_the_commands_give(finished):
    printed = finished("""
        cd exp/synthetic/mfcc
        sid-score 'ark:cat models/3-8.?.ark |' 'ark:cat test/?.ark |' - | sid-eval <(cat test/?.utt2spk) -
    """).stdout
    row = tsv(finished.folder / RESULTS / "mfcc.tsv")[-1]
    assert printed.startswith(f"error {row['error']}\nerror_low {row['error_low']}\n")


def test_nothing_leaks_between_the_sets(finished):
    exp = finished.folder / "exp/synthetic"
    background, enroll, test = (
        read_data_dir(exp / name) for name in ("data/background", "trials/whole/enroll", "trials/whole/test")
    )
    assert not background.spk2utt.keys() & test.spk2utt.keys()
    assert not enroll.utt2spk.keys() & test.utt2spk.keys()
    assert not list((exp / "scaled/test").rglob("text"))


def test_one_job_and_a_kill_midway_give_the_same_tables(finished, sh):
    sh("sid-recipe mandarin_emc .")
    command = f"{RUN} --nj 1 --tables 'joint fratio' --stop-stage 8"
    process = sh.start(f"exec {command}", stderr=subprocess.DEVNULL)
    wait_for(Path("exp/synthetic/hmm/model/0/log/1.log").exists, 200)
    process.terminate()
    assert process.wait() != 0
    assert "mfcc/scores" not in steps_in(sh(command))
    for name in ("joint", "alpha", "fratio-by-dimension", "eigenvalues"):
        assert tsv(f"{RESULTS}/{name}.tsv") == tsv(finished.folder / RESULTS / f"{name}.tsv")


def test_only_what_is_missing_or_changed_is_made_again(again):
    run, exp = f"{RUN} --tables mfcc --stop-stage 8", again.folder / "exp/synthetic"
    assert steps_in(again(run)) == {"data"}
    assert steps_in(again(f"{run} --stage 2 --stop-stage 2 --force true")) == {"trials"}
    for name in (".result", ".done.2"):  # as after a failure of job 2
        (exp / "mfcc/scores" / name).unlink()
    untouched = (exp / "mfcc/scores/log/1.log").stat().st_mtime_ns
    (exp / "mfcc/test/1.ark").unlink()
    assert steps_in(again(run)) == {"data", "mfcc/test", "mfcc/scores"}
    assert (exp / "mfcc/scores/log/1.log").stat().st_mtime_ns == untouched

    stale = again.run(f"{run} --stage 3 --cmn false")
    assert stale.returncode == 1
    assert "other options" in stale.stderr
    assert steps_in(again(f"{run} --mfcc-gauss 4")) == {"data", "mfcc/models", "mfcc/scores", "tables/mfcc"}
    assert {row["num_gauss"] for row in tsv(exp / "results/mfcc.tsv")} == {"4"}
    assert [path.parts[-4] for path in exp.glob("**/results/joint.tsv")] == ["earlier"]


def test_own_folders_with_a_ubm_and_a_bad_file(finished, sh):
    audio = finished.folder / "exp/synthetic/audio/data_aishell/wav"
    shutil.copytree(audio / "train", "my background")
    for index, speaker in enumerate(sorted((audio / "dev").iterdir())):
        shutil.copytree(speaker, f"it's eval/<b>$(touch ran) {index}:说")
    write("my background/S0001/broken.wav", "not audio")
    sh("sid-recipe mandarin_emc work")
    run = f"work/{RUN} --tables emc --stop-stage 8 --background-data 'my background' --eval-data \"it's eval\""
    failed = sh.run(run)
    assert "broken.wav" in failed.stderr
    assert "raw/background/log/1.log" in failed.stderr.splitlines()[-1]
    sh(f"{run} --skip-bad true")
    assert {(row["acoustic_model"], row["corpus"]) for row in tsv("work/exp/own/results/emc.tsv")} == {
        ("ubm", "own (the user's data)")
    }
    assert not list(Path().rglob("ran"))
    write("fast.conf", "--frame-shift=5\n")
    assert "100 frames to a second" in sh.run(f"{run} --mfcc-config fast.conf").stderr
    assert "in both the background and the evaluation" in sh.run(f"{run} --eval-data 'my background'").stderr


@pytest.mark.parametrize(
    "options", ["--no-such 1", "--nj=0", "--corpus ../x", "--tables nothing", "--seed", "--PATH=x"]
)
def test_bad_options_are_refused(finished, options):
    finished.fails(f"./run.sh {options}", options.replace("=", " ").split()[0])
