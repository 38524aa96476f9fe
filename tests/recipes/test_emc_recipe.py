"""The eigen-MLLR recipe on a miniature synthetic corpus."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile
from conftest import Shell
from helpers import ROOT, tsv, wav, write
from slurm import wait_for

from speakertools.io.data.sources import read_data_dir

RUN = (
    "./run.sh --synthetic-size '14 15 6 35' --enroll-seconds '5 3' --mfcc-gauss '2 8' --emc-gauss 1 --emc-dim 8"
    " --eigen-dims '4 50' --hmm-gauss 250 --ubm-gauss 32 --passes 1 --start-utterances 40"
    " --floored-gauss 8 --map-gauss 16 --whitened-gauss '1 4' --joint-gauss 4"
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
    for name in ("mfcc", "eigen-dim", "emc", "joint", "improved", "systems", "variants", "cost", "fratio"):
        assert all(
            "synthetic" in row["corpus"] and "one session" in row["sessions"] for row in tsv(results / f"{name}.tsv")
        )
    joint = tsv(results / "joint.tsv")
    assert [(row["enroll_s"], row["paper_joint_error"]) for row in joint] == [("5", "8.39"), ("3", "16.61")]
    assert [row["dim"] for row in tsv(results / "eigen-dim.tsv")] == ["4", "13"]  # 14 speakers give 13 directions
    assert [(row["parameters"], row["operations"]) for row in tsv(results / "cost.tsv")][1] == ("360", "528")
    assert [(row["enroll_s"], row["encoder"]) for row in tsv(results / "best.tsv")] == [
        ("5", "builtin"),
        ("3", "builtin"),
    ]
    assert "The paper: joint error" in finished.printed
    page = (results / "report.html").read_text()
    assert not re.search(r"<t[hd]>[a-z]+_[a-z]", page)
    opening = re.search("<p class=findings>(.*?)</p>", page)[1]
    assert len(re.findall(r"\.( |$)", opening)) == 2
    assert f"{float(tsv(results / 'improved.tsv')[-1]['joint_error']):.1f}%" in opening
    assert page.count("data:image/png") >= 7
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_a_cell_is_what_the_commands_give(finished):
    printed = finished("""
        cd exp/synthetic/mfcc
        sid-score 'ark:cat models/3-8.?.ark |' 'ark:cat test/?.ark |' - | sid-eval <(cat test/?.utt2spk) -
    """).stdout
    row = tsv(finished.folder / RESULTS / "mfcc.tsv")[-1]
    assert printed.startswith(f"error {row['error']}\nerror_low {row['error_low']}\n")


def test_the_improved_joint_error_is_what_the_commands_give(finished):
    printed = finished("""
        cd exp/synthetic
        sid-fuse --standardise --weights=0.5,0.5 <(cat mfcc-map/scores/3-16.*) <(cat hmm/emc-whitened/scores/3-4.*) - |
          sid-eval <(cat mfcc/test/?.utt2spk) -
    """).stdout
    row = tsv(finished.folder / RESULTS / "improved.tsv")[-1]
    assert printed.startswith(f"error {row['joint_error']}\n")
    assert float(row["emc_error"]) < 40  # chance is 83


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

    assert steps_in(again(f"{run} --mfcc-gauss 4")) == {"data", "mfcc/models", "mfcc/scores", "tables/mfcc"}
    assert {row["num_gauss"] for row in tsv(exp / "results/mfcc.tsv")} == {"4"}
    assert [path.parts[-4] for path in exp.glob("**/results/joint.tsv")] == ["earlier"]


def test_stage_keeps_outdated_steps_and_the_tables_say_so(again):
    run, results = f"{RUN} --tables mfcc --stop-stage 8 --cmn false", again.folder / RESULTS
    before = tsv(results / "mfcc.tsv")
    assert steps_in(again(f"{run} --stage 3")) == {"tables/mfcc"}
    kept = tsv(results / "mfcc.tsv")
    assert [row["error"] for row in kept] == [row["error"] for row in before]
    assert "--stage 3 kept" in kept[0]["caveat"]
    assert "feats/eval" in tsv(results / "settings.tsv")[-1]["value"]
    assert {"feats/eval", "mfcc/scores"} < steps_in(again(run))
    assert "caveat" not in tsv(results / "mfcc.tsv")[0]
    shutil.rmtree(again.folder / "exp/synthetic/trials")
    assert "trials is missing" in again.run(f"{run} --stage 3").stderr


def test_the_manuals_own_system_joins_the_table_and_nothing_else_is_redone(finished, sh):
    shutil.copytree(finished.folder, "work")
    function, steps, table = re.findall("```bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)
    with Path("work/local/systems.sh").open("a") as library:
        library.write(function)
    lines = Path("work/run.sh").read_text().splitlines(keepends=True)
    script = "".join(table if " systems " in line and "publish" in line else line for line in lines)
    Path("work/run.sh").write_text(script.replace('begin_stage 8 "', steps + 'begin_stage 8 "'))
    done = steps_in(sh(f"work/{RUN} --tables improved --stage 7 --stop-stage 8"))
    assert done == {"hmm/tables/systems", *(f"static/{step}" for step in ("enroll", "test", "models", "scores"))}
    rows = [row for row in tsv(f"work/{RESULTS}/systems.tsv") if row["system"] == "static"]
    assert [row["num_gauss"] for row in rows] == ["8", "16"]
    assert "caveat" not in rows[0]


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

    wav("it's eval/brief/take.wav", soundfile.read(min(Path("it's eval").rglob("*.wav")))[0][100:32_000])
    beside = f'work/{RUN} --tables emc --stop-stage 8 --eval-data "it\'s eval"'
    assert re.search(r"brief lack.* of \d+ speakers have; give --skip-bad true", sh.run(beside).stderr)
    assert re.search("left out 1 speaker.*: brief", sh(f"{beside} --skip-bad true").stderr)
    (corpus,) = {row["corpus"] for row in tsv("work/exp/synthetic+it_s_eval/results/emc.tsv")}
    assert corpus.startswith("it's eval (the user's data), with the background of synthetic")


@pytest.mark.parametrize(
    "options", ["--no-such 1", "--nj=0", "--corpus ../x", "--tables nothing", "--seed", "--PATH=x"]
)
def test_bad_options_are_refused(finished, options):
    finished.fails(f"./run.sh {options}", options.replace("=", " ").split()[0])
