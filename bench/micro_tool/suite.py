"""The microbenchmarks of bench/micro/, and how to build and run them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from common.basics import ROOT, BenchError
from common.compiler import Compiler, output_of
from common.table import Bold

SOURCES = ROOT / "bench" / "micro"
MIB = 1024  # footprints are in KiB
BEYOND_CACHES = 1024 * MIB


class Point(NamedTuple):
    benchmark: str
    x: int = 1

    def __str__(self) -> str:
        return f"{self.benchmark}:{self.x}" if self.is_on_curve else self.benchmark

    @property
    def is_on_curve(self) -> bool:
        return len(BENCHMARKS[self.benchmark].recorded) > 1

    @property
    def unit(self) -> str:
        return BENCHMARKS[self.benchmark].unit


class Benchmark(NamedTuple):
    program: str
    unit: str
    recorded: tuple[int, ...] = (1,)
    """The values of x that a record holds, where the device allows."""


UNITS = ["fp32", "fp64", "fp16", "int_add", "int_mad", "shift", "sfu", "convert", "convert64"]
UNITS += ["shuffle", "tensor16", "tensor32"]
LOADS = ["shared_index", "l1_index", "readonly", "constant", "texture", "atomic"]
STREAMS = ["init", "read", "scale", "triad", "stencil3", "stencil5"]
WAYS = (1, 2, 8, 32)
FOOTPRINTS = (*(16 << doublings for doublings in range(15)), BEYOND_CACHES)
BENCHMARKS = {
    **{f"{unit}_latency": Benchmark("units", "cycles") for unit in [*UNITS, "sine"]},
    **{f"{unit}_throughput": Benchmark("units", "results/cycle/SM") for unit in UNITS},
    **{f"{load}_latency": Benchmark("access", "cycles") for load in LOADS},
    "shared_latency": Benchmark("access", "cycles", WAYS),
    "shared_bandwidth": Benchmark("access", "bytes/cycle/SM", WAYS),
    "shared_atomic_rate": Benchmark("access", "atomics/cycle/SM", WAYS),
    "barrier": Benchmark("access", "cycles", (32, 256, 1024)),
    "barrier_throughput": Benchmark("access", "threads/cycle/SM"),
    "chase": Benchmark("chase", "cycles", FOOTPRINTS),
    "copied_latency": Benchmark("chase", "cycles"),
    "l1_knee": Benchmark("chase", "KiB"),
    "l2_knee": Benchmark("chase", "KiB"),
    "cache_read": Benchmark("bandwidth", "GB/s", (16, MIB)),
    "sweep_read": Benchmark("bandwidth", "GB/s", (MIB // 2, BEYOND_CACHES)),
    "sweep_write": Benchmark("bandwidth", "GB/s", (MIB // 2, BEYOND_CACHES)),
    "atomic_rate": Benchmark("bandwidth", "atomics/ns", (1, 65536)),
    **{
        f"stream_{kind}": Benchmark("stream", "GB/s", (32, 128, 512, 1024, 1536, 2048))
        for kind in STREAMS
    },
    "sm_clock": Benchmark("device", "MHz"),
    "stream_launch": Benchmark("device", "us"),
    "graph_launch": Benchmark("device", "us"),
}
STREAM_BENCHMARKS = [name for name, entry in BENCHMARKS.items() if entry.program == "stream"]


def benchmarks_matching(patterns: Iterable[str]) -> set[str]:
    names = set()
    for pattern in patterns:
        if not (found := {name for name in BENCHMARKS if fnmatchcase(name, pattern)}):
            raise BenchError(f"no benchmark matches {pattern}; there are {' '.join(BENCHMARKS)}")
        names |= found
    return names


def build_program(name: str, nvcc: Compiler, flags: list[str]) -> Path:
    return nvcc.build(SOURCES / f"{name}.cu", SOURCES.glob("*.h"), ["-std=c++17", *flags])


@dataclass(frozen=True)
class Device:
    """The real GPU, or with `warpsim` a simulated one."""

    nvcc: Compiler
    effort: int
    jobs: int = 1
    warpsim: Path | None = None
    flags: tuple[str, ...] = ()

    def with_flags(self, *flags: str) -> "Device":
        return replace(self, flags=(*self.flags, *flags))

    def with_settings(self, settings: Iterable[str]) -> "Device":
        return self.with_flags(*(f"--set={setting}" for setting in settings))

    def run(self, name: str, *arguments: str) -> list[str]:
        if not self.warpsim:
            program = build_program(name, self.nvcc, ["-arch=native"])
            return output_of([str(program), *arguments]).splitlines()
        flags = [f"-arch={self.nvcc.architecture}", "-cudart=shared"]
        program = build_program(name, self.nvcc, flags)
        command = [str(self.warpsim), "run", "--threads=1", *self.flags, "--", str(program)]
        return output_of(
            [*command, *arguments], {**os.environ, "PTX_SIM_MODE_FUNC": "0"}
        ).splitlines()

    def properties(self) -> tuple[str, dict[str, int]]:
        """The name, and the numbers."""
        found = dict(line.split(" ", 1) for line in self.run("device", "properties"))
        return found.pop("name"), {name: int(value) for name, value in found.items()}

    def measure(self, points: Iterable[Point]) -> dict[Point, float]:
        """A stream's points share a warm-up. Any other has a process of its own, since it must not
        find its data left in L2."""
        runs = defaultdict(list)
        for point in dict.fromkeys(points):
            runs[point.benchmark if point.benchmark in STREAM_BENCHMARKS else point].append(point)

        def measure_run(run: list[Point]) -> list[tuple[Point, float]]:
            name, xs = run[0].benchmark, [str(point.x) for point in run]
            lines = self.run(BENCHMARKS[name].program, str(self.effort), name, *xs)
            return list(zip(run, map(float, lines), strict=True))

        with ThreadPoolExecutor(self.jobs) as pool:
            return dict(pair for run in pool.map(measure_run, runs.values()) for pair in run)


TOLERANCE = 0.1
ERROR_HEADING = ["Points", "Mean error", "Worst", f"Within {TOLERANCE:.0%}"]


def error_cell(error: float) -> str:
    return f"{error:+.1%}" if abs(error) <= TOLERANCE else Bold(f"{error:+.1%}")


def error_summary(errors: list[float]) -> list[str]:
    """The cells under ERROR_HEADING."""
    sizes = [abs(error) for error in errors]
    close = sum(size <= TOLERANCE for size in sizes)
    mean, worst = sum(sizes) / len(sizes), max(errors, key=abs)
    return [str(len(sizes)), f"{mean:.1%}", f"{worst:+.1%}", str(close)]
