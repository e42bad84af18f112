"""Measures of speed on one thread."""

from collections.abc import Iterable
from statistics import geometric_mean

from common.basics import SECTOR_BYTES
from common.table import Table

from .host import vector_paths
from .plan import Finding, Measure, Results, at_least, at_most, table, times
from .runs import Setup, Via


def whole_process(workload: str, via: Via = Via.SWAP, vector_path: str | None = None) -> Setup:
    return Setup(workload, 1, via, vector_path=vector_path, profiled=False)


def ns_per_instruction(results: Results, setup: Setup, part: str = "calls") -> float:
    return results.profiled(setup, f"{part}_cpu_ns") / results.count(setup, "ptx_warp_insts")


def functional_findings(subject: str, costs: dict[str, float], path: str) -> list[Finding]:
    allowance = {"avx512": 1, "avx2": 1.5}.get(path)
    figures = [(f"geometric mean of {len(costs)}", geometric_mean(costs.values()), 15)]
    if "nbody" in costs:
        figures.insert(0, ("nbody", costs["nbody"], 8))
    return [
        at_most(f"{subject}: {name}", ns, target_ns * allowance, "ns")
        if allowance
        else Finding(f"{subject}: {name}", f"{ns:.1f} ns")
        for name, ns, target_ns in figures
    ]


class Ratio(Measure):
    name = "ratio"

    def recorded_seconds(self) -> dict[str, float]:
        recorded = self.scope.recorded_seconds
        return {name: seconds for name in self.scope.workloads if (seconds := recorded[name])}

    def setups(self) -> Iterable[Setup]:
        for workload in self.recorded_seconds():
            yield whole_process(workload)
            if self.scope.has_peer:
                yield whole_process(workload, Via.PEER)

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        lines, ratios = [], {}
        for workload, peer_seconds in self.recorded_seconds().items():
            if self.scope.has_peer:
                peer_seconds = results.cpu_seconds(whole_process(workload, Via.PEER))
            seconds = results.cpu_seconds(whole_process(workload))
            ratio = ratios[workload] = peer_seconds / seconds
            lines.append([workload, f"{seconds:.3f}", f"{peer_seconds:.1f}", times(ratio)])
        title = "Against GPGPU-Sim, " + ("side by side" if self.scope.has_peer else "as recorded")
        least = min(ratios, key=ratios.__getitem__)
        return table(title, ["Workload", "warpsim CPU s", "GPGPU-Sim CPU s", "Ratio"], lines), [
            at_least(
                f"{title}: geometric mean of {len(ratios)}", geometric_mean(ratios.values()), 1000
            ),
            at_least(f"{title}: the least, {least}", ratios[least], 300),
        ]


class Sector(Measure):
    name = "sector"

    def setups(self) -> Iterable[Setup]:
        yield Setup("vector_add", self.scope.large_scale)

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        (setup,) = self.setups()
        bursts = sum(results.count(setup, f"dram_{way}_bursts") for way in ("read", "write"))
        sectors = bursts * results[setup][0].dram_burst_bytes // SECTOR_BYTES
        ns, kernel_ns = (
            results.profiled(setup, f"{part}_cpu_ns") / sectors for part in ("calls", "kernels")
        )
        title = f"Memory-bound timing at scale {setup.argument}"
        headings = ["Workload", "DRAM sectors", "ns a sector", "Of which in kernels"]
        line = [setup.program, f"{sectors:,}", f"{ns:.1f}", f"{kernel_ns:.1f}"]
        return table(title, headings, [line]), [at_most(f"{title}: a DRAM sector", ns, 250, "ns")]


class Functional(Measure):
    name = "functional"

    def setups(self) -> Iterable[Setup]:
        for workload in self.scope.workloads:
            yield Setup(workload, self.scope.large_scale, functional=True)

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        costs = {setup.program: ns_per_instruction(results, setup) for setup in self.setups()}
        lines = [
            [
                setup.program,
                f"{results.count(setup, 'ptx_warp_insts') / 1e6:.1f}",
                f"{costs[setup.program]:.1f}",
                f"{ns_per_instruction(results, setup, 'kernels'):.1f}",
            ]
            for setup in self.setups()
        ]
        title = f"Functional mode at scale {self.scope.large_scale}"
        headings = ["Workload", "Million PTX warp instructions", "ns each", "Of which in kernels"]
        findings = functional_findings("A functional instruction", costs, vector_paths()[0])
        return table(title, headings, lines), findings


class Paths(Measure):
    name = "paths"

    def pair(self, workload: str, path: str) -> tuple[Setup, Setup]:
        forced = None if path == vector_paths()[0] else path
        functional = Setup(workload, self.scope.large_scale, functional=True, vector_path=forced)
        return functional, whole_process(workload, vector_path=forced)

    def setups(self) -> Iterable[Setup]:
        for workload in self.scope.workloads:
            for path in vector_paths():
                yield from self.pair(workload, path)

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        paths, workloads = vector_paths(), self.scope.workloads
        costs: dict[str, dict[str, float]] = {path: {} for path in paths}
        seconds: dict[str, dict[str, float]] = {path: {} for path in paths}
        for workload in workloads:
            for path in paths:
                functional, timed = self.pair(workload, path)
                costs[path][workload] = ns_per_instruction(results, functional)
                seconds[path][workload] = results.cpu_seconds(timed)
        findings = []
        for path in paths[1:]:
            findings += functional_findings(f"A functional instruction, {path}", costs[path], path)
            slowdown = geometric_mean(seconds[path][w] / seconds[paths[0]][w] for w in workloads)
            findings.append(Finding(f"Timing mode, {path}: time over {paths[0]}", times(slowdown)))
        lines = [
            [
                workload,
                *(f"{costs[path][workload]:.1f}" for path in paths),
                *(f"{seconds[path][workload]:.3f}" for path in paths),
            ]
            for workload in workloads
        ]
        headings = [f"{what}, {path}" for what in ("Functional ns", "Timing s") for path in paths]
        return table("Vector paths", ["Workload", *headings], lines), findings


class Growth(Measure):
    name = "growth"

    def pair(self, workload: str) -> tuple[Setup, Setup]:
        return Setup(workload, 1), Setup(workload, self.scope.large_scale)

    def setups(self) -> Iterable[Setup]:
        for workload in self.scope.workloads:
            yield from self.pair(workload)

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        lines, excess = [], {}
        for workload in self.scope.workloads:
            pair = self.pair(workload)
            small, large = (results.profiled(setup, "calls_cpu_ns") / 1e9 for setup in pair)
            ops, sectors = (
                results.count(pair[1], counter) / results.count(pair[0], counter)
                for counter in ("machine_ops", "l2_sectors")
            )
            excess[workload] = large / small / max(ops, sectors)
            growths = map(times, (large / small, ops, sectors))
            lines.append([workload, f"{small:.3f}", f"{large:.3f}", *growths])
        scale, worst = self.scope.large_scale, max(excess, key=excess.__getitem__)
        headings = [
            "Workload",
            "s at scale 1",
            f"s at {scale}",
            "Time",
            "Machine ops",
            "L2 sectors",
        ]
        title = f"Growth from scale 1 to {scale}"
        subject = f"{title}, time over work"
        mean = geometric_mean(excess.values())
        return table(title, headings, lines), [
            Finding(f"{subject}: {name}", times(ratio), "1x or less", ratio <= 1)
            for name, ratio in [
                (f"geometric mean of {len(excess)}", mean),
                (f"the most, {worst}", excess[worst]),
            ]
        ]
