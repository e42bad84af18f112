"""Finds a row's launches in a run's JSON, and sets their figures against the measured ones."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common.basics import SECTOR_BYTES, dram_burst_bytes

from .rows import Row
from .runs import Outcome, Run

STATS_VERSION = 1
NS_PER_US = 1000

Json = dict[str, Any]


@dataclass
class Result:
    row: Row
    run: Run
    wall_seconds: float
    simulated: float | None = None  # in the row's unit; None if it could not run
    cycles_per_unit: float = 1
    counters: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def error_percent(self) -> float:
        return 100 if self.simulated is None else (self.simulated / self.row.measured - 1) * 100


class UnansweredError(Exception):
    """The run has no figure for a row."""


def launches_of_kernel(row: Row, run: Run, launches: list[Json], outcome: Outcome) -> list[Json]:
    if f"--kernel={row.symbol}" in outcome.command:
        # Under -rdc, a static kernel's symbol has a prefix.
        return [each for each in launches if each["kernel"].endswith(row.symbol)]
    mangled = f"{len(row.kernel)}{row.kernel}"
    found = [each for each in launches if each["kernel"] == row.kernel or mangled in each["kernel"]]
    namesakes = {other.symbol for other in run.rows if other.kernel == row.kernel}
    if len(namesakes) > 1 or len({each["kernel"] for each in found}) > 1:
        raise UnansweredError("several kernels have this name, and none has the row's symbol")
    return found


def launches_of_row(row: Row, run: Run, launches: list[Json], outcome: Outcome) -> list[Json]:
    found = [each for each in launches if each["mode"] == "timing"]
    found.sort(key=lambda each: (each["process"], each["call_number"]))
    if row.scope != "program_sum":
        found = launches_of_kernel(row, run, found, outcome)
    if row.scope == "launch":
        found = found[row.launch_index : row.launch_index + 1]
    # A failure later on spoils no single launch. Nor does it spoil a whole run if all that is
    # missing is the file of expected results.
    is_whole = row.scope == "launch" or (row.checks_against_file and len(found) == row.launches)
    if outcome.failure and not is_whole:
        raise UnansweredError(outcome.failure)
    if not found or any(each["end"] != "completed" for each in found):
        raise UnansweredError(outcome.failure or "the program completed no such launch")
    return found


def hardware_counters(ours: dict[str, float], config: Json) -> dict[str, float]:
    """Ours in the terms of kernels.csv. The profiler counts a read of data on its way as a hit."""

    def reads(level: str, clients: tuple[str, ...], outcomes: tuple[str, ...]) -> float:
        return sum(
            ours.get(f"{level}_{each}_read_{end}", 0) for each in clients for end in outcomes
        )

    hits, misses = ("hit", "pending_hit"), ("miss", "sector_miss")
    burst_bytes = dram_burst_bytes(config)
    read_bytes = ours.get("dram_read_bursts", 0) * burst_bytes
    write_bytes = ours.get("dram_write_bursts", 0) * burst_bytes
    return {
        "warp_instructions": ours["machine_ops"],
        "l1_read_hit_sectors": reads("l1", ("global",), hits),
        "l1_read_miss_sectors": reads("l1", ("global",), misses),
        "l2_read_hit_sectors": reads("l2", ("global", "local"), hits),
        "l2_read_miss_sectors": reads("l2", ("global", "local"), misses),
        "dram_read_sectors": read_bytes / SECTOR_BYTES,
        "dram_write_sectors": write_bytes / SECTOR_BYTES,
        "dram_bytes": read_bytes + write_bytes,
    }


def differences(row: Row, launches: list[Json]) -> list[str]:
    """Signs that the program is not the one that was measured."""
    notes = []
    if row.scope != "launch" and row.launches not in (None, len(launches)):
        notes.append(f"{len(launches)} launches, not {row.launches}")
    for name, measured in (("grid", row.grid), ("block", row.block)):
        if measured not in ("", ours := "x".join(map(str, launches[0][name]))):
            notes.append(f"{name} {ours}, not {measured}")
    return notes


def fill_in(result: Result, stats: Json, outcome: Outcome) -> None:
    row = result.row
    launches = launches_of_row(row, result.run, stats["launches"], outcome)
    divisor = len(launches) if row.scope == "kernel_mean" else 1
    ours = {
        name: sum(each["counters"][name] for each in launches) / divisor
        for name in launches[0]["counters"]
    }
    if row.unit == "ns":
        result.cycles_per_unit = stats["config"]["core_clock"] / NS_PER_US
    result.simulated = ours["cycles"] / result.cycles_per_unit
    result.counters = hardware_counters(ours, stats["config"])
    result.notes += differences(row, launches)
    if outcome.failure:
        result.notes.append(f"after the row's launches: {outcome.failure}")


def read_stats(path: Path, outcome: Outcome) -> Json:
    if not outcome.command:
        raise UnansweredError(outcome.failure)
    try:
        stats: Json = json.loads(path.read_text())
    except (OSError, ValueError) as error:
        raise UnansweredError(outcome.failure or "stats.json cannot be read") from error
    if stats["version"] != STATS_VERSION:
        raise UnansweredError(f"stats.json is of version {stats['version']}, not {STATS_VERSION}")
    return stats


def compare(run: Run, outcome: Outcome, folder: Path) -> list[Result]:
    results = [Result(row, run, outcome.wall_seconds) for row in run.rows]
    for result in results:
        if run.shortcut.arguments != result.row.arguments:
            result.notes.append(f"repeats lowered: run with {run.shortcut.arguments}")
        if run.shortcut.skips_untimed:
            result.notes.append("the launches in between were skipped")
        try:
            fill_in(result, read_stats(folder / "stats.json", outcome), outcome)
        except UnansweredError as error:
            result.notes.append(f"cannot run: {error}")
    return results
