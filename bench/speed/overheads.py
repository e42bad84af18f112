"""Measures of what warpsim costs beside the kernels: start-up, launches and memory."""

from collections.abc import Iterable

from common.table import Table

from .plan import Finding, Measure, Results, at_most, table
from .programs import LAUNCHES
from .runs import Setup, Via

BYTES_PER_MB = 1e6
FLAT_MB = 4.2  # two huge pages, the steps in which the GPU's memory and the model's grow


def launches(count: int, via: Via) -> Setup:
    return Setup(LAUNCHES, count, via, threads=None, profiled=False)


class Start(Measure):
    name = "start"

    def setups(self) -> Iterable[Setup]:
        return [launches(0, via) for via in (Via.SWAP, Via.RUN)]

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        title, lines, findings = "One empty kernel, start to exit", [], []
        for setup in self.setups():
            wall_ms, cpu_ms = results.wall_seconds(setup) * 1e3, results.cpu_seconds(setup) * 1e3
            lines.append([setup.via.value, f"{wall_ms:.1f}", f"{cpu_ms:.1f}"])
            findings.append(at_most(f"{title}: {setup.via.value}", wall_ms, 20, "ms"))
        return table(title, ["Under", "Wall ms", "CPU ms"], lines), findings


class Launch(Measure):
    name = "launch"

    def pairs(self) -> list[tuple[Setup, Setup]]:
        count = self.scope.launch_count // 10
        return [(launches(0, via), launches(count, via)) for via in (Via.SWAP, Via.RUN)]

    def setups(self) -> Iterable[Setup]:
        return [setup for pair in self.pairs() for setup in pair]

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        title, lines, findings = "Each further small launch", [], []
        for none, many in self.pairs():
            wall_us, cpu_us = (
                (seconds(many) - seconds(none)) / many.argument * 1e6
                for seconds in (results.wall_seconds, results.cpu_seconds)
            )
            lines.append([many.via.value, f"{wall_us:.1f}", f"{cpu_us:.1f}"])
            findings.append(at_most(f"{title}: {many.via.value}", wall_us, 50, "us"))
        return table(title, ["Under", "Wall us", "CPU us"], lines), findings


def without_gpu(program: str, argument: int) -> Setup:
    """Makes the program's allocations and copies, with no model and no kernel."""
    return Setup(program, argument, Via.RUN, functional=True, skips_launches=True)


def flat(subject: str, growth_mb: float) -> Finding:
    return Finding(
        subject, f"{growth_mb:.1f} MB", f"flat: {FLAT_MB} MB or less", growth_mb <= FLAT_MB
    )


class Memory(Measure):
    name = "memory"

    def pairs(self) -> dict[str, tuple[Setup, Setup]]:
        few, many = (
            Setup(LAUNCHES, self.scope.launch_count // part, Via.QUIET_SWAP) for part in (10, 1)
        )
        scale = self.scope.large_scale
        return {
            f"{few.argument:,} and {many.argument:,} launches": (few, many),
            **{
                f"{name} at scales 1 and {scale}": (Setup(name, 1), Setup(name, scale))
                for name in self.scope.workloads
            },
        }

    def setups(self) -> Iterable[Setup]:
        yield without_gpu(LAUNCHES, 0)
        for pair in self.pairs().values():
            yield from pair
            yield from (without_gpu(s.program, s.argument) for s in pair if s.program != LAUNCHES)

    def beyond_data_mb(self, results: Results, setup: Setup) -> float:
        def peak_mb(of: Setup) -> float:
            return results.profiled(of, "peak_resident_bytes") / BYTES_PER_MB

        if setup.program == LAUNCHES:
            return peak_mb(setup)
        with_data = without_gpu(setup.program, setup.argument)
        return peak_mb(setup) - (peak_mb(with_data) - peak_mb(without_gpu(LAUNCHES, 0)))

    def report(self, results: Results) -> tuple[Table, list[Finding]]:
        sizes = {
            name: [self.beyond_data_mb(results, setup) for setup in pair]
            for name, pair in self.pairs().items()
        }
        growth = {name: large - small for name, (small, large) in sizes.items()}
        of_launches, *workloads = sizes
        largest = max(sizes, key=lambda name: max(sizes[name]))
        steepest = max(workloads, key=growth.__getitem__)
        title = "Memory beyond the program's data"
        lines = [[name, *(f"{mb:.1f}" for mb in pair)] for name, pair in sizes.items()]
        return table(title, ["Runs", "MB, smaller run", "MB, larger run"], lines), [
            at_most(f"{title}: the most, {largest}", max(sizes[largest]), 100, "MB"),
            flat(f"Its growth between {of_launches}", growth[of_launches]),
            flat(f"Its growth with scale: the most, {steepest}", growth[steepest]),
        ]
