"""The measurements: rows in the form of kernels.csv."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from common.basics import BenchError
from common.csv_files import Record, read_table

SCOPES = ("program_sum", "kernel_mean", "launch")
COUNTERS = (
    "warp_instructions",
    "l1_read_hit_sectors",
    "l1_read_miss_sectors",
    "l2_read_hit_sectors",
    "l2_read_miss_sectors",
    "dram_read_sectors",
    "dram_write_sectors",
    "dram_bytes",
)


@dataclass(frozen=True, eq=False)
class Row:
    set: str
    origin: str
    gpu: str
    suite: str
    program: str
    arguments: str
    checks_against_file: bool
    scope: str
    kernel: str
    symbol: str
    launch_index: int
    launches: int | None
    grid: str
    block: str
    unit: str  # of `measured`: "cycles" or "ns"
    measured: float
    counters: dict[str, float]


def parse_row(record: Record) -> Row:
    cycles = record.number("cycles")
    measured = cycles or record.number("duration_ns")
    if not measured:
        raise record.error("cycles or duration_ns must be above 0")
    if record["scope"] not in SCOPES:
        raise record.error(f"scope must be one of {', '.join(SCOPES)}")
    if record["scope"] != "program_sum" and not (record["kernel"] or record["kernel_symbol"]):
        raise record.error("this scope needs a kernel or a kernel_symbol")
    for column in ("suite", "program"):
        if record[column] in ("", ".", "..") or "/" in record[column]:
            raise record.error(f"{column} must be a name, and not a path")
    try:
        shlex.split(record["arguments"])
    except ValueError as error:
        raise record.error(f"arguments: {error}") from error
    return Row(
        set=record["set"],
        origin=record["origin"],
        gpu=record["gpu"],
        suite=record["suite"],
        program=record["program"],
        arguments=record["arguments"],
        checks_against_file=record["needs_input_files"] == "check_only",
        scope=record["scope"],
        kernel=record["kernel"],
        symbol=record["kernel_symbol"],
        launch_index=int(record.number("launch_index") or 0),
        launches=int(record.number("launches") or 0) or None,
        grid=record["grid"],
        block=record["block"],
        unit="cycles" if cycles else "ns",
        measured=measured,
        counters={name: count for name in COUNTERS if (count := record.number(name)) is not None},
    )


def skip_names(record: Record) -> set[str]:
    return {record["program"], f"{record['program']}:{record['kernel']}"}


def warn_of_absent(path: Path, flag: str, given: list[str], present: set[str]) -> None:
    """A mistyped filter would quietly change the means."""
    for value in sorted(set(given) - present):
        print(f"accuracy: --{flag} {value} fits no row of {path}", file=sys.stderr)


def read_rows(path: Path, wanted: dict[str, list[str]], skipped: list[str]) -> list[Row]:
    """`wanted` has the values that a column may have; `skipped`, PROGRAM or PROGRAM:KERNEL."""
    records = list(read_table(path, ("origin", "gpu", "suite", "program", "scope")))
    if not records:
        raise BenchError(f"{path} has no rows")
    for column, values in wanted.items():
        warn_of_absent(path, column, values, {record[column] for record in records})
    warn_of_absent(path, "skip", skipped, {name for each in records for name in skip_names(each)})
    return [
        parse_row(record)
        for record in records
        if all(record[column] in values for column, values in wanted.items() if values)
        and skip_names(record).isdisjoint(skipped)
    ]
