"""Compares the built-in GPUs with the published figures that they follow."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from common.basics import BenchError
from common.csv_files import Record, read_table
from common.table import Table

from .suite import (
    BEYOND_CACHES,
    ERROR_HEADING,
    MIB,
    SOURCES,
    STREAM_BENCHMARKS,
    Device,
    Point,
    benchmarks_matching,
    error_cell,
    error_summary,
)

Curve = dict[int, float]

FOOTPRINT_BENCHMARKS = {"chase", "cache_read", "sweep_read", "sweep_write"}
KNEE_SPAN, KNEE_RISE = 1.25, 1.15
FULL_SPAN, FULL_RISE = 4, 1.08
# The quick selection has the published points nearest to these, and all of other benchmarks.
QUICK: dict[str, list[int]] = {
    **{name: [] for name in STREAM_BENCHMARKS},
    "chase": [16, MIB, BEYOND_CACHES],
    "cache_read": [64],
    "sweep_read": [8 * MIB],
    "sweep_write": [],
    "stream_read": [128, 512],
    "stream_scale": [512],
    "stream_triad": [2048],
}


class Source(NamedTuple):
    origin: str
    card: str
    overrides: tuple[str, ...]


class Comparison(NamedTuple):
    gpu: str
    source: Source
    point: Point
    published: float
    simulated: float

    @property
    def error(self) -> float:
        return self.simulated / self.published - 1


def read_follows() -> Iterator[Record]:
    return read_table(SOURCES / "follows.csv", ("gpus", "origin", "card", "benchmarks"))


def published_curves(source: Source) -> dict[str, Curve]:
    curves: dict[str, Curve] = defaultdict(dict)
    path = SOURCES / "published" / f"{source.origin}.csv"
    for row in read_table(path, ("card", "benchmark", "x", "value")):
        if row["card"] == source.card:
            curves[row["benchmark"]][int(row["x"])] = float(row["value"])
    if not curves:
        raise BenchError(f"{source.origin} has no figures for {source.card}")
    return curves


def following_gpus() -> list[str]:
    return list(dict.fromkeys(gpu for row in read_follows() for gpu in row["gpus"].split()))


def is_at_knee(curve: Curve, x: int) -> bool:
    nearby = [value for at, value in curve.items() if x / KNEE_SPAN <= at <= x * KNEE_SPAN]
    return max(nearby) > KNEE_RISE * min(nearby)


def select(benchmark: str, curve: Curve, selection: str) -> list[int]:
    xs = sorted(curve)
    if benchmark in FOOTPRINT_BENCHMARKS:
        xs = [x for x in xs if not is_at_knee(curve, x)]
    if selection == "quick" and benchmark in QUICK:
        nearest = {min(xs, key=lambda x: abs(math.log(x / near))) for near in QUICK[benchmark]}
        return sorted(nearest)
    if selection == "full" and benchmark in FOOTPRINT_BENCHMARKS:
        kept = xs[:1]
        for x, following in zip(xs[1:], [*xs[2:], math.inf], strict=False):
            low, high = sorted([curve[x], curve[kept[-1]]])
            ends_plateau = following > KNEE_SPAN**2 * x and x >= KNEE_SPAN * kept[-1]
            if x >= FULL_SPAN * kept[-1] or high > FULL_RISE * low or ends_plateau:
                kept.append(x)
        return kept
    return xs


def followed_figures(
    gpu: str, wanted: set[str], selection: str
) -> Iterator[tuple[Source, dict[Point, float]]]:
    """A point belongs to the first of the GPU's rows that has it."""
    taken: set[Point] = set()
    for row in read_follows():
        if gpu not in row["gpus"].split():
            continue
        source = Source(row["origin"], row["card"], tuple(row["overrides"].split()))
        names = wanted & benchmarks_matching(row["benchmarks"].split())
        curves = {name: curve for name, curve in published_curves(source).items() if name in names}
        figures = {
            Point(name, x): curve[x]
            for name, curve in curves.items()
            for x in select(name, curve, selection)
            if Point(name, x) not in taken
        }
        taken |= {Point(name, x) for name, curve in curves.items() for x in curve}
        yield source, figures


def compare(
    simulator: Device, gpu: str, wanted: set[str], selection: str, settings: list[str]
) -> Iterator[Comparison]:
    for source, figures in followed_figures(gpu, wanted, selection):
        device = simulator.with_flags(f"--gpu={gpu}").with_settings([*source.overrides, *settings])
        for point, simulated in device.measure(figures).items():
            yield Comparison(gpu, source, point, figures[point], simulated)


def point_table(comparisons: list[Comparison]) -> str:
    heading = ["GPU", "Point", "Follows", "Unit", "Published", "Simulated", "Error"]
    rows = []
    for each in comparisons:
        follows = f"{each.source.origin} {each.source.card}"
        figures = [f"{each.published:.5g}", f"{each.simulated:.5g}", error_cell(each.error)]
        rows.append([each.gpu, str(each.point), follows, each.point.unit, *figures])
    return Table("", heading, "<<<<>>>", rows).as_markdown()


def summary_table(comparisons: list[Comparison]) -> str:
    errors = defaultdict(list)
    for each in comparisons:
        name = each.point.benchmark
        group = "stream" if name in STREAM_BENCHMARKS else name
        if name not in FOOTPRINT_BENCHMARKS and group == name:
            group = "single figures"
        errors[each.gpu, group, f"{each.source.origin} {each.source.card}"].append(each.error)
    errors["All", "", ""] = [each.error for each in comparisons]
    rows = [[*key, *error_summary(values)] for key, values in errors.items()]
    heading = ["GPU", "Benchmarks", "Follows", *ERROR_HEADING]
    return Table("", heading, "<<<>>>>", rows).as_markdown()
