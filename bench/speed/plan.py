"""What a measure is, and the order in which their runs are made."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from common.table import Table

from .runs import Run, Setup


@dataclass
class Scope:
    workloads: list[str]
    recorded_seconds: dict[str, float | None]  # GPGPU-Sim's
    has_peer: bool
    large_scale: int
    launch_count: int
    trace_sets: list[Path] = field(default_factory=list)


class Results(dict[Setup, list[Run]]):
    def median(self, setup: Setup, figure: Callable[[Run], float]) -> float:
        return statistics.median(map(figure, self[setup]))

    def profiled(self, setup: Setup, name: str) -> float:
        return self.median(setup, lambda run: run.profile[name])

    def cpu_seconds(self, setup: Setup) -> float:
        return self.median(setup, lambda run: run.cpu_seconds)

    def wall_seconds(self, setup: Setup) -> float:
        return self.median(setup, lambda run: run.wall_seconds)

    def count(self, setup: Setup, counter: str) -> int:
        return self[setup][0].counters[counter]


@dataclass
class Finding:
    """A line of the summary."""

    subject: str
    figure: str
    target: str = ""
    is_met: bool | None = None


def at_most(subject: str, figure: float, limit: float, unit: str) -> Finding:
    return Finding(subject, f"{figure:,.1f} {unit}", f"{limit:g} {unit} or less", figure <= limit)


def at_least(subject: str, ratio: float, limit: float) -> Finding:
    return Finding(subject, times(ratio), f"{limit:,g}x or more", ratio >= limit)


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.2f}x"


def table(title: str, headings: list[str], lines: list[list[str]]) -> Table:
    return Table(title, headings, "<" + ">" * (len(headings) - 1), lines)


@dataclass
class Measure(ABC):
    name: ClassVar[str]
    scope: Scope

    @abstractmethod
    def setups(self) -> Iterable[Setup]:
        """The runs that it needs. Measures share those that are equal."""

    @abstractmethod
    def report(self, results: Results) -> tuple[Table, list[Finding]]: ...


def schedule(setups: Iterable[Setup], runs: int) -> list[Setup]:
    """A program's setups take turns, so that a slow spell of the machine falls on all of them."""
    by_program: dict[str, list[Setup]] = {}
    for setup in dict.fromkeys(setups):
        by_program.setdefault(setup.program, []).append(setup)
    return [
        setup
        for group in by_program.values()
        for turn in range(runs)
        for setup in group
        if not setup.runs_once or turn == runs // 2
    ]
