"""Measures of how fast traces are replayed and recorded."""

import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from common.basics import ROOT, BenchError
from common.table import Table

from .plan import Finding, Measure, Results, table
from .runs import Setup, Via

USUAL_SETS = ROOT.parent / "shared" / "data" / "traces"
LARGER_SET_INSTRUCTIONS = 100_000  # smaller ones time little but the start
REPLAY_TARGET_PER_SECOND = 2e6
RECORD_TARGET_PER_SECOND = 0.5e6


def find_sets(named: Path | None) -> list[Path]:
    sets = sorted({path.parent.resolve() for path in (named or USUAL_SETS).glob("*/kernelslist*")})
    if named and not sets:
        raise BenchError(f"no folder in {named} has a kernelslist.g or a kernelslist")
    return sets


def counting(program: str) -> Setup:
    return Setup(program, 1, Via.COUNT, profiled=False)


def instructions(results: Results, program: str) -> int:
    return results.count(counting(program), "ptx_warp_insts")


def rate_finding(subject: str, per_second: float, target: float | None) -> Finding:
    figure = f"{per_second / 1e6:.2f} M/s"
    if target is None:
        return Finding(subject, figure)
    return Finding(subject, figure, f"{target / 1e6:g} M/s or more", per_second >= target)


class TraceSpeed(Measure):
    """Warp instructions in a second of wall time, for the whole command with its usual threads."""

    via: ClassVar[Via]
    title: ClassVar[str]

    def programs(self) -> list[str]:
        return self.scope.workloads

    def timed(self, program: str) -> Setup:
        return Setup(program, 1, self.via, threads=None, profiled=False)

    def setups(self) -> Iterable[Setup]:
        return [make(program) for program in self.programs() for make in (counting, self.timed)]

    def rate(self, results: Results, program: str) -> float:
        return instructions(results, program) / results.wall_seconds(self.timed(program))

    def rate_table(self, results: Results) -> Table:
        lines = [
            [
                Path(program).name,
                f"{instructions(results, program):,}",
                f"{results.wall_seconds(self.timed(program)):.3f}",
                f"{results.cpu_seconds(self.timed(program)):.3f}",
                f"{self.rate(results, program) / 1e6:.2f}",
            ]
            for program in self.programs()
        ]
        return table(self.title, ["Traces", "Warp instructions", "Wall s", "CPU s", "M/s"], lines)

    def workload_findings(self, results: Results, target: float | None) -> list[Finding]:
        rates = {name: self.rate(results, name) for name in self.scope.workloads}
        slowest, mean = min(rates, key=rates.__getitem__), statistics.geometric_mean(rates.values())
        return [
            rate_finding(f"{self.title}: the workloads' geometric mean", mean, target),
            rate_finding(f"{self.title}: the slowest workload, {slowest}", rates[slowest], target),
        ]


class Replay(TraceSpeed):
    name, via, title = "replay", Via.REPLAY, "Replay"

    def programs(self) -> list[str]:
        return [*map(str, self.scope.trace_sets), *self.scope.workloads]

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        of_sets = [
            rate_finding(
                f"{self.title}: {path.name}",
                self.rate(results, str(path)),
                REPLAY_TARGET_PER_SECOND,
            )
            for path in self.scope.trace_sets
            if instructions(results, str(path)) >= LARGER_SET_INSTRUCTIONS
        ]
        return self.rate_table(results), of_sets + self.workload_findings(results, None)


class Record(TraceSpeed):
    name, via, title = "record", Via.RECORD, "Recording"

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        return self.rate_table(results), self.workload_findings(results, RECORD_TARGET_PER_SECOND)
