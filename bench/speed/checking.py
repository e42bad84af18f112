"""What `warpsim check` costs, over functional mode on one thread."""

from collections.abc import Iterable

from common.table import Table

from .plan import Finding, Measure, Results, table, times
from .runs import Setup, Via

LIMIT = 5


class Check(Measure):
    name = "check"

    def pair(self, workload: str) -> tuple[Setup, Setup]:
        scale = self.scope.large_scale
        return Setup(workload, scale, Via.RUN, True), Setup(workload, scale, Via.CHECK, True)

    def setups(self) -> Iterable[Setup]:
        return (setup for workload in self.scope.workloads for setup in self.pair(workload))

    def ratios(self, results: Results, workload: str) -> tuple[float, float]:
        plain, checked = self.pair(workload)
        peak = "peak_resident_bytes"
        return (
            results.cpu_seconds(checked) / results.cpu_seconds(plain),
            results.profiled(checked, peak) / results.profiled(plain, peak),
        )

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        ratios = {name: self.ratios(results, name) for name in self.scope.workloads}
        findings = []
        for column, cost in enumerate(("time", "memory")):
            ratio, name = max((pair[column], name) for name, pair in ratios.items())
            subject = f"Checking's {cost} over functional mode's: the most, {name}"
            findings.append(Finding(subject, times(ratio), f"{LIMIT}x or less", ratio <= LIMIT))
        lines = [[name, *map(times, pair)] for name, pair in ratios.items()]
        headings = ["Workload", "CPU time", "Peak memory"]
        return table("warpsim check, over functional mode", headings, lines), findings
