"""A sweep on a real Slurm, which slurm_cluster.py starts and stops."""

import signal
import socket
from pathlib import Path

import pytest
from slurm_cluster import slurm_cluster, wait_until, why_not
from sweeper import GPU

pytestmark = [
    pytest.mark.plain_build,
    pytest.mark.skipif(why_not() is not None, reason=why_not() or ""),
]
SIZES = ("--vary", "l1_size=8KB,16KB,32KB,48KB,64KB")
OUT = "it's 100%j $(odd)"


def listening_addresses(ports):
    for table in "tcp", "tcp6":
        path = Path("/proc/net") / table
        for line in path.read_text().splitlines()[1:] if path.exists() else []:
            _, local, _, state, *_ = line.split()
            address, port = local.split(":")
            if state == "0A" and int(port, 16) in ports:
                yield socket.inet_ntoa(bytes.fromhex(address)[::-1])


@pytest.fixture
def cluster(sweep):
    with slurm_cluster(cpus=5, max_array_size=3) as cluster:
        assert list(listening_addresses(cluster.ports)) == ["127.0.0.1"] * 2
        sweep.prepare = cluster.environment
        yield cluster


def test_a_cancelled_job_is_resumed_and_the_tables_are_those_of_a_local_sweep(sweep, cluster):
    def command(held="-"):
        return (*GPU, *SIZES, *sweep.gated(held))

    slurm = ("--slurm", "--sbatch=--comment=a 'b' $c")
    said = sweep(*slurm, "--no-wait", *command("*=[34][28]KB*"), out=OUT)
    assert "submitted 3 runs" in said
    assert "submitted 2 runs" in said
    wait_until(lambda: len(sweep.lines("starts.held")) == 2 == len(cluster.tasks()), "three ends")
    assert cluster.ask("squeue", "-h", "-o", "%k").splitlines() == ["a 'b' $c"] * 2
    assert len(sweep.started()) == 5

    assert "give --slurm to wait" in sweep(*command(), out=OUT, status=2)
    assert "a different sweep" in sweep(
        *slurm, "--force", "--launches=1", *command(), out=OUT, status=2
    )
    with sweep.start(*slurm, *command(), out=OUT) as process:
        assert "3 finished earlier, 2 to go" in process.stderr.readline()
        (task,) = (task for task in cluster.tasks() if task.endswith("_2"))
        cluster.ask("scancel", task)
        assert "l1_size=32KB: killed" in process.stderr.readline()
        sweep.write("gate", "")
        assert "submitted" not in sweep.finish(process, 1)
    assert sweep.column("status", out=OUT) == ["ok", "ok", "killed", "ok", "ok"]
    assert sweep.started() == []

    assert "submitted 1 run " in sweep(*slurm, *command(), out=OUT)
    assert sweep.started() == ["l1_size=32KB"]
    assert not sweep.held_processes()
    sweep(*command())
    assert sweep.tables(OUT) == sweep.tables()


def test_only_ctrl_c_cancels(sweep, cluster):
    command = ("--slurm", "-j", "1", *GPU, "--vary", "l1_size=8KB,16KB", *sweep.gated("*"))
    assert "sbatch failed" in sweep("--sbatch=--partition=none", *command, status=1)
    with sweep.start(*command) as process:
        wait_until(sweep.held_processes, "the first run")
        process.send_signal(signal.SIGHUP)
        sweep.finish(process, -signal.SIGHUP)
    assert (len(cluster.tasks("R")), len(cluster.tasks("PD"))) == (1, 1)
    assert sweep.column("status") == ["queued"] * 2

    with sweep.start(*command) as process:
        assert "2 to go" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        sweep.finish(process, -signal.SIGINT)
    assert cluster.tasks() == []
    assert not sweep.held_processes()
    assert sweep.column("status") == ["killed", "missing"]
