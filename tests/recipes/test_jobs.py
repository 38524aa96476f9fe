"""The job launchers, on this machine and on a real Slurm."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import require_program
from helpers import ROOT, write
from slurm import running_slurm, wait_for

from speakertools.errors import InputError
from speakertools.parallel import forked_map

UTILS = ROOT / "recipes" / "utils"
MINIATURE = (
    "--synthetic-size '10 10 4 25' --tables emc --enroll-seconds 3 --emc-gauss 2 --emc-dim 5"
    " --hmm-gauss 200 --passes 1 --start-utterances 20"
)


@pytest.fixture(scope="module")
def slurm():
    require_program("slurmctld", "Slurm")
    if os.geteuid():
        pytest.skip("Slurm's daemons need root")
    with running_slurm() as configuration:
        yield configuration


@pytest.fixture(params=["local", "slurm"])
def launcher(request, sh):
    if request.param == "slurm":
        sh.env["SLURM_CONF"] = request.getfixturevalue("slurm")
    return f"'{UTILS}/run_{request.param}.sh' --partition main --mem 100M --time 5"


def test_jobs_follow_kaldis_conventions(sh, launcher):
    result = sh.run(
        f"{launcher} --max-jobs-run 2 JOB=1:3 log/x.JOB.log echo 'part  JOB' '>' out.JOB ';' test JOB != 2 '|' cat"
    )
    assert result.returncode != 0
    assert [line.split("; ")[1] for line in result.stderr.splitlines()] == ["see log/x.2.log"]
    assert [Path(f"out.{job}").read_text() for job in "123"] == [f"part  {job}\n" for job in "123"]


def is_running(pid):
    return (
        subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()[:1] not in "Z"
    )


def test_an_interrupt_ends_the_jobs(sh, launcher):
    write("job.sh", "sleep 100 & echo $! >started.$1; mv started.$1 pid.$1; wait")
    process = sh.start(f"exec {launcher} JOB=1:2 log/JOB.log bash job.sh JOB")
    wait_for(lambda: len(list(Path().glob("pid.*"))) == 2)
    process.terminate()
    assert process.wait(30) != 0
    wait_for(lambda: not any(is_running(path.read_text().strip()) for path in Path().glob("pid.*")))


def test_slurm_gets_its_requests_and_a_cancelled_job_is_named(sh, slurm):
    sh.env["SLURM_CONF"] = slurm
    command = f"'{UTILS}/run_slurm.sh' --mem 123M --time 7 JOB=1:1 log/JOB.log touch started ';' sleep 100"
    process = sh.start(command, stderr=subprocess.PIPE, text=True)
    wait_for(Path("started").exists)
    number, *requests = sh("squeue -h -t running -o '%F %m %l %P'").stdout.split()
    assert requests == ["123M", "7:00", "main"]
    sh(f"scancel {number}")
    assert "see log/1.log" in process.communicate(timeout=90)[1]
    assert process.returncode != 0


def test_tables_from_slurm_and_from_local_jobs_agree(sh, slurm):
    sh.env["SLURM_CONF"] = slurm
    sh("sid-recipe mandarin_emc here; sid-recipe mandarin_emc queued")
    write("queued/cmd.sh", 'export cmd="utils/run_slurm.sh --partition main --mem 1G --time 10"\n')
    sh(f"queued/run.sh {MINIATURE} --stop-stage 8 & here/run.sh {MINIATURE} --stop-stage 8; wait $!")
    assert list(Path("queued/exp/synthetic/hmm/mllr/log").glob("slurm-*.out"))
    sh("cmp {here,queued}/exp/synthetic/results/emc.tsv; cmp {here,queued}/exp/synthetic/hmm/emc/scores/3-2.1.scores")


def test_blas_keeps_to_one_thread_whatever_the_environment_says(sh):
    write(
        "ask.py",
        "import speakertools.cli.score, threadpoolctl\nprint(threadpoolctl.threadpool_info()[0]['num_threads'])",
    )
    assert sh("OMP_NUM_THREADS=2 OPENBLAS_NUM_THREADS=2 python ask.py").stdout == "1\n"


def test_threads_do_not_change_any_result(sh, speech):
    sh(f"""
        for n in 1 3; do
          sid-feats --num-threads=$n scp:{speech}/background/wav.scp ark:feats.$n
          sid-gmm-train --num-threads=$n --num-gauss=256 --num-iters=2 ark:feats.$n ark:ubm.$n
          sid-mllr --num-threads=$n ubm.$n ark:feats.$n ark:mllr.$n
          sid-score --num-threads=$n --mllr-period=1 ark:ubm.$n ark:feats.$n scores.$n
        done
        for name in feats ubm mllr scores; do cmp $name.1 $name.3; done
    """)


def test_forked_work_keeps_its_order_passes_errors_on_and_leaves_no_process():
    def work(number):
        if number == 7:
            raise InputError("seven")
        return np.full(100_000, number), os.getpid()

    found = list(forked_map(work, range(7), 3))
    assert [values[-1] for values, _ in found] == list(range(7))
    assert (os.getpid() in {process for _, process in found}) == (sys.platform != "linux")
    with pytest.raises(InputError, match="seven"):
        list(forked_map(work, range(20), 3))
    assert not any(Path(f"/proc/{process}").exists() for _, process in found)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the workers are threads")
def test_forked_workers_end_when_their_parent_is_killed(sh):
    work = "lambda _: print(os.getpid(), flush=True) or time.sleep(100)"
    write("parent.py", f"import os, time\nfrom speakertools.parallel import *\nlist(forked_map({work}, range(4), 2))")
    parent = sh.start("exec python parent.py", stdout=subprocess.PIPE, text=True)
    workers = {parent.stdout.readline().strip() for _ in "12"} - {str(parent.pid)}
    assert len(workers) == 2
    parent.kill()
    assert parent.communicate(timeout=20)[0] == ""  # which returns only once nothing holds the pipe open


def test_an_archive_is_made_by_jobs_on_slurm(here, slurm):
    here.env["SLURM_CONF"] = slurm
    here("""
        sid-recipe archive work; echo 'export cmd="utils/run_slurm.sh --partition main --mem 500M"' >work/cmd.sh
        ls clips/* >list; work/run.sh --list list --archive all.db --nj 2
    """)
    assert len(here("sid-archive recordings all.db").stdout.splitlines()) == 1 + len(os.listdir("clips"))
