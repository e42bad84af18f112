#!/usr/bin/env python3
"""A real Slurm of one node, on loopback, with a config, ports and a MUNGE key of its own.

    test/e2e/slurm_cluster.py COMMAND [ARGS]

starts one, runs the command with Slurm's tools set up for it, and stops it. `bash` is a fine
command. test/run unpacks the programs into build/slurm.
"""

import getpass
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[2] / "build" / "slurm" / "usr"
PATIENCE_SECONDS = 60
ADDRESS = "127.0.0.1"
# What would point Slurm's tools at another cluster, or change what they do.
SETTINGS = ("SLURM_", "SBATCH_", "SQUEUE_", "SCANCEL_", "SINFO_")

# Slurm listens on every address, or on that of the host's name, so its daemons are told this name.
HOST_NAME_SOURCE = b"""
#include <stdio.h>
int gethostname(char *name, size_t bytes) { return snprintf(name, bytes, "localhost") < 0; }
"""

CONFIG = """
ClusterName=warpsim
SlurmctldHost=localhost({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MaxArraySize={max_array_size}
NodeName=localhost NodeAddr={address} CPUs={cpus} RealMemory=1000000
PartitionName=batch Nodes=localhost Default=YES
"""


def daemon_path(name: str) -> str:
    """Some releases of Debian add -wlm to the name."""
    return str(min(PROGRAMS.glob(f"sbin/{name}*")))


def why_not() -> str | None:
    if not (PROGRAMS / "bin/sbatch").exists():
        return "no Slurm in build/slurm: test/run unpacks Debian's"
    return None


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)


def free_ports() -> list[int]:
    with socket.socket() as first, socket.socket() as second:
        for each in first, second:
            each.bind((ADDRESS, 0))
        return [first.getsockname()[1], second.getsockname()[1]]


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ports = free_ports()
        self.variables = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{PROGRAMS / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }
        self.preload = {"LD_PRELOAD": str(folder / "host_name.so")}
        self.daemons: list[subprocess.Popen[bytes]] = []

    def environment(self, base: dict[str, str] | None = None) -> dict[str, str]:
        given = os.environ if base is None else base
        return {**{k: v for k, v in given.items() if not k.startswith(SETTINGS)}, **self.variables}

    def ask(self, *command: str) -> str:
        return subprocess.check_output(command, env=self.environment(), text=True)

    def tasks(self, states: str = "PD,R,CG") -> list[str]:
        return self.ask("squeue", "-h", "--array", "-o", "%i", "-t", states).split()

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        def check() -> object:
            assert all(each.poll() is None for each in self.daemons), self.log()
            return condition()

        wait_until(check, what)

    def log(self) -> str:
        return (self.folder / "daemons.log").read_text()

    def start_daemon(self, stack: ExitStack, name: str, *arguments: str) -> None:
        """It is out of reach of Ctrl-C, and ends with this process whatever happens."""
        command = ["setpriv", "--pdeathsig", "TERM", daemon_path(name), *arguments]
        with open(self.folder / "daemons.log", "a") as log:
            daemon = subprocess.Popen(
                command,
                env={**self.environment(), **self.preload},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        stack.enter_context(daemon)
        stack.callback(daemon.kill)  # there is no state to save
        self.daemons.append(daemon)

    def rename_host(self) -> None:
        """The loader only warns of a library that it cannot preload, so its effect is checked."""
        build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", self.preload["LD_PRELOAD"]]
        subprocess.run(build, input=HOST_NAME_SOURCE, check=True)
        name = subprocess.check_output(["hostname"], env={**os.environ, **self.preload}, text=True)
        assert name == "localhost\n", "Slurm would listen beyond loopback"
        assert socket.gethostbyname("localhost") == ADDRESS

    def start(self, stack: ExitStack) -> None:
        folder = self.folder
        self.rename_host()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.start_daemon(stack, "munged", "-F", f"--socket={folder}/munge.socket", *files)
        self.wait_until((folder / "munge.socket").exists, "MUNGE")
        self.start_daemon(stack, "slurmctld", "-D", "-c")
        self.wait_until(lambda: "Running as primary controller" in self.log(), "the controller")
        self.start_daemon(stack, "slurmd", "-D", "-N", "localhost", "-d", daemon_path("slurmstepd"))
        self.wait_until(lambda: self.ask("sinfo", "-h", "-o", "%t").strip() == "idle", "the node")
        stack.callback(self.drain)

    def drain(self) -> None:
        if self.tasks():
            self.ask("scancel", "--partition=batch")
            self.wait_until(lambda: not self.tasks(), "the jobs to end")


@contextmanager
def slurm_cluster(cpus: int, max_array_size: int = 1001) -> Iterator[Cluster]:
    with ExitStack() as stack:
        # MUNGE wants its socket where all may look, and a socket's path is short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp")))
        folder.chmod(0o711)
        cluster = Cluster(folder)
        (folder / "slurm.conf").write_text(
            CONFIG.format(
                address=ADDRESS,
                ports=cluster.ports,
                user=getpass.getuser(),
                folder=folder,
                cpus=cpus,
                max_array_size=max_array_size,
            )
        )
        cluster.start(stack)
        yield cluster


def main() -> int | str:
    if reason := (why_not() if sys.argv[1:] else __doc__):
        return reason
    with slurm_cluster(len(os.sched_getaffinity(0))) as cluster:
        signal.signal(signal.SIGINT, lambda *_: None)  # it is the command's
        return subprocess.call(sys.argv[1:], env=cluster.environment())


if __name__ == "__main__":
    sys.exit(main())
