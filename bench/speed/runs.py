"""Runs a program on warpsim or on GPGPU-Sim, and collects what it cost."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from common.basics import ROOT, BenchError, dram_burst_bytes
from common.compiler import Compiler

from .programs import build_program

GPU = "V100"
PROFILE_VERSION = 1
# GPGPU-Sim finds no PTX without these, which its setup_environment sets.
PEER_VARIABLES = {
    "CUOBJDUMP_SIM_FILE": "jj",
    "PTX_SIM_USE_PTX_FILE": "1.ptx",
    "PTX_SIM_KERNELFILE": "_1.ptx",
}
LAST_LINES = 5  # of a failed run's output


class Via(Enum):
    SWAP = "the plain swap"  # as GPGPU-Sim is run, with its log going to a file
    QUIET_SWAP = "the plain swap, with the log discarded"
    RUN = "warpsim run"
    STATS = "warpsim run --stats"
    CHECK = "warpsim check"
    PEER = "GPGPU-Sim"
    RECORD = "warpsim trace"
    REPLAY = "warpsim replay"
    COUNT = "warpsim replay --functional --stats"


READS_TRACES = (Via.REPLAY, Via.COUNT)


@dataclass(frozen=True)
class Setup:
    program: str  # a workload; or, for READS_TRACES, that or the full path of a set
    argument: int
    via: Via = Via.STATS
    functional: bool = False
    threads: int | None = 1  # None leaves the choice to warpsim
    vector_path: str | None = None
    profiled: bool = True
    times_shares: bool = False
    skips_launches: bool = False
    copies: int = 1  # processes at once

    @property
    def runs_once(self) -> bool:
        """These are too long to repeat, or give a size and not a time."""
        is_once = self.via in (Via.PEER, Via.QUIET_SWAP, Via.COUNT)
        return is_once or self.times_shares or self.skips_launches


@dataclass
class Run:
    wall_seconds: float
    cpu_seconds: float
    profile: dict[str, int] = field(default_factory=dict)
    launches: list[dict[str, int]] = field(default_factory=list)  # the counters of each
    dram_burst_bytes: int = 0

    @property
    def counters(self) -> Counter[str]:
        return sum(map(Counter, self.launches), Counter())


@dataclass(frozen=True)
class Peer:
    libraries: Path
    config: Path  # a folder

    def check(self, nvcc: Compiler) -> None:
        library = f"libcudart.so.{nvcc.release.split('.')[0]}"
        if not (self.libraries / library).exists():
            raise BenchError(
                f"{self.libraries} has no {library}, which programs from nvcc {nvcc.release} load; "
                "give --nvcc the compiler that GPGPU-Sim was built for"
            )
        if not (self.config / "gpgpusim.config").exists():
            raise BenchError(f"{self.config} has no gpgpusim.config")


@dataclass
class Runner:
    build: Path
    nvcc: Compiler
    peer: Peer | None
    recordings: dict[tuple[str, int], Path] = field(default_factory=dict)

    @property
    def warpsim(self) -> str:
        return str(self.build / "bin" / "warpsim")

    def prepare(self, setup: Setup) -> Path:
        """Gives the program or the traces that it runs, which it makes if need be."""
        if setup.via not in READS_TRACES:
            return build_program(setup.program, self.nvcc)
        if Path(setup.program).is_absolute():
            return Path(setup.program)
        key = setup.program, setup.argument
        if key not in self.recordings:
            self.recordings[key] = self.record(Setup(*key, Via.RECORD, profiled=False))
        return self.recordings[key]

    def record(self, setup: Setup) -> Path:
        folder = self.build / "bench" / "recordings" / f"{setup.program}-{setup.argument}"
        folder.mkdir(parents=True, exist_ok=True)
        self.run_in(folder, setup)
        return folder / "traces"

    def command(self, setup: Setup) -> list[str]:
        if setup.via in READS_TRACES:
            flags = ["--functional", "--stats", "stats.json"] if setup.via is Via.COUNT else []
            return [self.warpsim, "replay", *flags, str(self.prepare(setup))]
        command = [str(self.prepare(setup)), str(setup.argument)]
        if setup.via is Via.RECORD:
            return [self.warpsim, "trace", "--gpu", GPU, "--force", "-o", "traces", "--", *command]
        if setup.via is Via.CHECK:  # bfs races
            return [self.warpsim, "check", "--gpu", GPU, "--accept", "race:bfs", "--", *command]
        if setup.via not in (Via.RUN, Via.STATS):
            return command
        flags = ["--gpu", GPU]
        if setup.via is Via.STATS:
            flags += ["--stats", "stats.json"]
        if setup.skips_launches:
            flags += ["--profiler-range", "--skip-untimed"]  # no program opens such a range
        return [self.warpsim, "run", *flags, "--", *command]

    def environment(self, setup: Setup) -> dict[str, str]:
        settings = ("LD_PRELOAD", "WARPSIM_", "PTX_SIM_")
        variables = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
        variables["PTX_SIM_MODE_FUNC"] = str(int(setup.functional))
        if self.peer and setup.via is Via.PEER:
            # It finds cuobjdump and ptxas there.
            variables.setdefault("CUDA_INSTALL_PATH", str(self.nvcc.path.parents[1]))
            return {**variables, **PEER_VARIABLES, "LD_LIBRARY_PATH": str(self.peer.libraries)}
        return {
            **variables,
            "LD_LIBRARY_PATH": str(self.build / "lib"),
            "WARPSIM_THREADS": str(setup.threads or ""),
            "WARPSIM_PROFILE": "profile.json" if setup.profiled else "",
            "WARPSIM_PROFILE_SHARES": str(int(setup.times_shares)),
            **({"WARPSIM_SIMD": setup.vector_path} if setup.vector_path else {}),
        }

    def run(self, setup: Setup) -> Run:
        config = self.peer.config if self.peer and setup.via is Via.PEER else ROOT / "configs" / GPU
        with tempfile.TemporaryDirectory(prefix="warpsim-bench-") as name:
            if setup.via not in READS_TRACES:  # traces choose their own GPU
                for file in filter(Path.is_file, config.iterdir()):
                    shutil.copyfile(file, Path(name) / file.name)
            return self.run_in(Path(name), setup)

    def run_in(self, folder: Path, setup: Setup) -> Run:
        run, succeeded = self.execute(setup, folder)
        check_output(setup, (folder / "output").read_text(errors="replace"), succeeded)
        read_reports(setup, folder, run)
        return run

    def execute(self, setup: Setup, folder: Path) -> tuple[Run, bool]:
        command, environment = self.command(setup), self.environment(setup)
        with open(folder / "output", "w") as output:
            stdout = subprocess.DEVNULL if setup.via is Via.QUIET_SWAP else output.fileno()
            start = time.perf_counter()
            processes = [
                subprocess.Popen(command, cwd=folder, env=environment, stdout=stdout, stderr=output)
                for _ in range(setup.copies)
            ]
            ends = [os.wait4(process.pid, 0) for process in processes]
            wall_seconds = time.perf_counter() - start
        cpu_seconds = sum(usage.ru_utime + usage.ru_stime for _, _, usage in ends)
        return Run(wall_seconds, cpu_seconds), not any(status for _, status, _ in ends)


def check_output(setup: Setup, output: str, succeeded: bool) -> None:
    if setup.skips_launches:
        passed = "Test PASSED" in output or "Test FAILED" in output
    elif setup.via in READS_TRACES:
        passed = succeeded
    else:  # GPGPU-Sim exits with 0 on some errors
        passed = succeeded and (setup.via is Via.QUIET_SWAP or "Test PASSED" in output)
    if not passed:
        ending = "".join(f"\n  {line}" for line in output.splitlines()[-LAST_LINES:])
        raise BenchError(
            f"{setup.program} {setup.argument} did not pass under {setup.via.value}:{ending}"
        )


def read_reports(setup: Setup, folder: Path, run: Run) -> None:
    if setup.profiled:
        run.profile = json.loads((folder / "profile.json").read_text())
        if run.profile["version"] != PROFILE_VERSION:
            raise BenchError("the build is of another version than this tool; run `make`")
    if setup.via in (Via.STATS, Via.COUNT):
        stats = json.loads((folder / "stats.json").read_text())
        run.launches = [launch["counters"] for launch in stats["launches"]]
        run.dram_burst_bytes = dram_burst_bytes(stats["config"])
