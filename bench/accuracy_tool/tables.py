"""The results as tables, for a terminal, for Markdown and for a spreadsheet."""

import math
import statistics

from common.table import Table

from .compare import Result
from .rows import COUNTERS

RESULTS_VERSION = 1


def group_name(result: Result) -> str:
    """Only a set is averaged across origins and cards."""
    return result.row.set or f"{result.row.origin} {result.row.gpu}"


def by_group(results: list[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(group_name(result), []).append(result)
    return groups


def label(result: Result) -> str:
    row = result.row
    if row.scope == "program_sum":
        # Paths of data files are long, and tell no rows apart.
        return " ".join([row.program, *(word for word in row.arguments.split() if "/" not in word)])
    is_shared = sum(other.kernel == row.kernel for other in result.run.rows) > 1
    name = (row.symbol if is_shared else "") or row.kernel or row.symbol
    return f"{row.program}: {name}" + (f" #{row.launch_index}" if row.launch_index else "")


def time_table(results: list[Result]) -> Table:
    headings = ["Row", "Origin", "Measured", "Simulated", "Unit", "Error", "Notes"]
    lines = [
        [
            label(each),
            each.row.origin,
            f"{each.row.measured:,.0f}",
            "-" if each.simulated is None else f"{each.simulated:,.0f}",
            each.row.unit,
            "100%" if each.simulated is None else f"{each.error_percent:+.1f}%",
            "; ".join(each.notes),
        ]
        for each in results
    ]
    return Table("Time", headings, "<<>><><", lines)


def counter_tables(results: list[Result]) -> list[Table]:
    tables = []
    for name in COUNTERS:
        lines, errors = [], []
        for each in results:
            if name not in each.row.counters or name not in each.counters:
                continue
            measured, ours = each.row.counters[name], each.counters[name]
            if measured:
                errors.append((ours / measured - 1) * 100)
            error = f"{errors[-1]:+.1f}%" if measured else "-"
            lines.append([label(each), each.row.origin, f"{measured:,.0f}", f"{ours:,.0f}", error])
        for title, average in (("Mean", statistics.fmean), ("Median", statistics.median)):
            if errors:
                figure = f"{average([abs(error) for error in errors]):.1f}%"
                lines.append([f"{title} absolute error", "", "", "", figure])
        if lines:
            ours_heading = "Machine ops" if name == "warp_instructions" else "Simulated"
            headings = ["Row", "Origin", "Measured", ours_heading, "Error"]
            tables.append(Table(name, headings, "<<>>>", lines))
    return tables


def cycle_pairs(results: list[Result]) -> list[tuple[float, float]]:
    """Measured and simulated, of the rows that ran."""
    return [
        (each.row.measured * each.cycles_per_unit, each.simulated * each.cycles_per_unit)
        for each in results
        if each.simulated
    ]


def correlation(pairs: list[tuple[float, float]]) -> str:
    try:
        return f"{statistics.correlation([x for x, _ in pairs], [y for _, y in pairs]):.3f}"
    except statistics.StatisticsError:
        return "-"


def summary_line(name: str, results: list[Result]) -> list[str]:
    pairs = cycle_pairs(results)
    return [
        name,
        str(len(results)),
        str(len(results) - len(pairs)),
        f"{statistics.fmean(abs(each.error_percent) for each in results):.1f}%",
        correlation(pairs),
        correlation([(math.log(x), math.log(y)) for x, y in pairs]),
    ]


def summary_table(results: list[Result], also_without: str) -> Table:
    lines = []
    for name, group in by_group(results).items():
        lines.append(summary_line(name, group))
        rest = [each for each in group if each.row.program != also_without]
        if 0 < len(rest) < len(group):
            lines.append(summary_line(f"{name} without {also_without}", rest))
    headings = [
        "Rows",
        "Count",
        "Cannot run",
        "Mean absolute error",
        "Correlation",
        "Of logarithms",
    ]
    return Table("Summary", headings, "<>>>>>", lines)


def result_record(result: Result) -> dict[str, str | float | None]:
    row = result.row
    record: dict[str, str | float | None] = {
        "version": RESULTS_VERSION,
        "set": row.set,
        "origin": row.origin,
        "gpu": row.gpu,
        "suite": row.suite,
        "program": row.program,
        "arguments": row.arguments,
        "run_arguments": result.run.shortcut.arguments,
        "scope": row.scope,
        "kernel": row.kernel,
        "kernel_symbol": row.symbol,
        "launch_index": row.launch_index if row.scope == "launch" else None,
        "unit": row.unit,
        "measured": round(row.measured),
        "simulated": None if result.simulated is None else round(result.simulated),
        "error_percent": round(result.error_percent, 2),
    }
    for name in COUNTERS:
        for side, counters in (("measured", row.counters), ("simulated", result.counters)):
            record[f"{side}_{name}"] = round(counters[name]) if name in counters else None
    return record | {
        "notes": "; ".join(result.notes),
        "run": result.run.folder_name,
        "wall_seconds": round(result.wall_seconds, 1),
    }
