"""A real one-node Slurm on loopback, with its own key, ports and folders."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


@contextmanager
def running_slurm():
    """Yields the path of its slurm.conf."""
    host = socket.gethostname().partition(".")[0]
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:
        home = Path(name)
        home.chmod(0o755)
        (home / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={_free_port()}
            SlurmdPort={_free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser=root
            AuthInfo=socket={home}/munge.sock
            StateSaveLocation={home}/state
            SlurmdSpoolDir={home}/spool
            SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
            SlurmdParameters=config_overrides
            ReturnToService=2
            NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000
            PartitionName=main Nodes=ALL Default=YES State=UP
        """)
        env = {**os.environ, "SLURM_CONF": str(home / "slurm.conf")}

        def start(*command):
            with (home / f"{command[0]}.out").open("w") as log:
                process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
            daemons.callback(process.wait)
            daemons.callback(process.terminate)

        subprocess.run(["mungekey", "-c", "-k", home / "munge.key"], check=True)
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", *(f"--{option}={home}/munge.{suffix}" for option, suffix in files.items()))
        wait_for((home / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: b"idle\n" in subprocess.run(["sinfo", "-h", "-o", "%t"], env=env, capture_output=True).stdout)
        yield env["SLURM_CONF"]
