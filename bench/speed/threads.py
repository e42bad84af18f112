"""Measures of speed on several threads."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import geometric_mean, mean

from common.basics import BenchError
from common.table import Table

from .host import core_count
from .plan import Finding, Measure, Results, at_least, table, times
from .runs import Setup, Via

PROJECTED_CORES = (16, 64)
MOST_THREADS = 256


def check_same_counters(results: Results, setups: Iterable[Setup]) -> None:
    first, *others = setups
    for setup in (first, *others):
        if any(run.launches != results[first][0].launches for run in results[setup]):
            raise BenchError(
                f"the counters of {setup.program} {setup.argument} differ between a run on "
                f"{first.threads} and one on {setup.threads} threads"
            )


class TwoThreads(Measure):
    name = "threads"

    def pair(self, workload: str, functional: bool) -> tuple[Setup, Setup]:
        one = Setup(workload, self.scope.large_scale, functional=functional)
        return one, replace(one, threads=2)

    def setups(self) -> Iterable[Setup]:
        for workload in self.scope.workloads:
            yield from (*self.pair(workload, False), *self.pair(workload, True))

    def gains(self, results: Results, workload: str, functional: bool) -> list[float]:
        one, two = self.pair(workload, functional)
        return [
            *(
                results.profiled(one, name) / results.profiled(two, name)
                for name in ("kernels_wall_ns", "calls_wall_ns")
            ),
            results.wall_seconds(one) / results.wall_seconds(two),
        ]

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        gains = {}
        for workload in self.scope.workloads:
            check_same_counters(results, self.pair(workload, False))
            gains[workload] = self.gains(results, workload, False)
            gains[workload] += self.gains(results, workload, True)
        means = [geometric_mean(column) for column in zip(*gains.values(), strict=True)]
        headings = [
            f"{mode}: {part}"
            for mode in ("Timing", "Functional")
            for part in ("kernels", "warpsim", "process")
        ]
        lines = [[name, *map(times, row)] for name, row in [*gains.items(), ("mean", means)]]
        title = f"Two threads against one at scale {self.scope.large_scale}"
        return table(title, ["Workload", *headings], lines), [
            at_least(f"{title}: timing, with identical counters", means[1], 1.6),
            at_least(f"{title}: functional", means[4], 1.8),
        ]


@dataclass
class Windows:
    """How the time in kernels divides, when one thread runs the shares of `cores` threads."""

    serial_share: float
    imbalance: float  # the longest share over the mean one
    speed_up: float

    @staticmethod
    def of(profile: dict[str, int], cores: int) -> "Windows":
        total_ns, shared_ns = profile["kernels_cpu_ns"], profile["all_shares_ns"]
        serial_ns, longest_ns = total_ns - shared_ns, profile["longest_shares_ns"]
        imbalance = longest_ns * cores / shared_ns if shared_ns else 1
        return Windows(serial_ns / total_ns, imbalance, total_ns / (serial_ns + longest_ns))


class Projection(Measure):
    name = "projection"

    def setup(self, workload: str, cores: int) -> Setup:
        return Setup(workload, self.scope.large_scale, threads=cores, times_shares=True)

    def setups(self) -> Iterable[Setup]:
        for workload in self.scope.workloads:
            yield from (self.setup(workload, cores) for cores in PROJECTED_CORES)

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        lines = {workload: [workload] for workload in self.scope.workloads}
        headings, findings = ["Workload"], []
        for workload in lines:
            check_same_counters(results, (self.setup(workload, n) for n in PROJECTED_CORES))
        for cores in PROJECTED_CORES:
            column = [Windows.of(results[self.setup(w, cores)][0].profile, cores) for w in lines]
            for line, windows in zip(lines.values(), column, strict=True):
                line.append(f"{windows.serial_share:.1%}")
                line += [times(windows.imbalance), times(windows.speed_up)]
            headings += [f"{cores}: {what}" for what in ("serial", "imbalance", "speed-up")]
            findings.append(
                Finding(
                    f"Projected for {cores} cores, with "
                    f"{mean(windows.serial_share for windows in column):.1%} serial",
                    times(geometric_mean(windows.speed_up for windows in column)),
                )
            )
        title = f"Projection of timing mode at scale {self.scope.large_scale}"
        return table(title, headings, list(lines.values())), findings


class Crowding(Measure):
    name = "crowding"

    def pairs(self, workload: str) -> dict[str, tuple[Setup, Setup]]:
        """In each, the second has too many threads."""
        cores, excess = (min(factor * core_count(), MOST_THREADS) for factor in (1, 8))
        fitting = Setup(workload, 1, Via.SWAP, threads=cores, profiled=False)
        batch = replace(fitting, threads=1, copies=cores)
        return {
            f"{excess} threads over {cores}": (fitting, replace(fitting, threads=excess)),
            f"{cores} processes at once, default threads over 1": (
                batch,
                replace(batch, threads=None),
            ),
        }

    def setups(self) -> Iterable[Setup]:
        for workload in self.scope.workloads:
            for pair in self.pairs(workload).values():
                yield from pair

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        slowdowns = {
            workload: {
                case: results.wall_seconds(crowded) / results.wall_seconds(fitting)
                for case, (fitting, crowded) in self.pairs(workload).items()
            }
            for workload in self.scope.workloads
        }
        cases = list(slowdowns[self.scope.workloads[0]])
        lines = [[workload, *map(times, row.values())] for workload, row in slowdowns.items()]
        return table("More threads than cores: wall time", ["Workload", *cases], lines), [
            Finding(
                f"Wall time of {case}",
                times(geometric_mean(row[case] for row in slowdowns.values())),
            )
            for case in cases
        ]
