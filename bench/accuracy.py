#!/usr/bin/env python3
"""Compares warpsim with measurements of programs on real GPUs, as bench/README.md describes."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from accuracy_tool import conditions, tables
from accuracy_tool.compare import Result, compare
from accuracy_tool.plot import write_plot
from accuracy_tool.rows import read_rows
from accuracy_tool.runs import Run, Runner, plan_runs
from common.basics import ROOT, BenchError, find_warpsim, positive
from common.csv_files import write_table

BUILD = ROOT / "build"
FILTERS = ("set", "origin", "gpu", "program")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="measurements, in the form of kernels.csv")
    parser.add_argument("programs", type=Path, help="a folder that holds SUITE/PROGRAM")

    add = parser.add_argument_group("which rows (each may be repeated)").add_argument
    for column in FILTERS:
        add(f"--{column}", action="append", default=[], help=f"only those of this {column}")
    add("--skip", action="append", default=[], metavar="PROGRAM[:KERNEL]", help="not these")

    add = parser.add_argument_group("running").add_argument
    add("--build", type=Path, default=BUILD, help="warpsim's build folder")
    add("--conditions", type=Path, default=conditions.CONDITIONS_FILE, help="of each origin")
    add("--shortcuts", type=Path, default=conditions.SHORTCUTS_FILE, help="to first launches")
    add("--override", action="append", default=[], metavar="NAME=VALUE", help="a config option")
    add("--jobs", type=positive, default=1, help="runs at once (default: 1)")
    add("--threads", type=positive, default=1, help="host threads of a run (default: 1)")
    add("--timeout", type=positive, default=1800, help="seconds for a run (default: 1800)")
    add("--reuse", action="store_true", help="keep earlier runs that had the same command")

    add = parser.add_argument_group("results").add_argument
    add("--output", type=Path, default=BUILD / "accuracy", help="default: build/accuracy")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--also-without", default="gaussian", metavar="PROGRAM", help="default: gaussian")
    return parser.parse_args()


def run_all(runner: Runner, runs: list[Run], jobs: int) -> list[Result]:
    def answer(run: Run) -> list[Result]:
        outcome = runner.execute(run)
        results = compare(run, outcome, runner.folder(run))
        errors = " ".join(
            "-" if each.simulated is None else f"{each.error_percent:+.1f}%" for each in results
        )
        line = f"{run.folder_name}: {outcome.wall_seconds:.1f} s, {errors} {outcome.failure}"
        sys.stderr.write(f"{line.rstrip()}\n")
        return results

    with ThreadPoolExecutor(jobs) as pool:
        return [result for results in pool.map(answer, runs) for result in results]


def report(results: list[Result], options: argparse.Namespace) -> None:
    shown = [
        tables.time_table(results),
        *tables.counter_tables(results),
        tables.summary_table(results, options.also_without),
    ]
    write_table(options.output / "results.csv", map(tables.result_record, results))
    write_plot(options.output / "plot.svg", results)
    print("\n\n".join(each.as_markdown() if options.markdown else each.as_text() for each in shown))


def main() -> None:
    options = parse_arguments()
    warpsim = find_warpsim(options.build)
    if not options.programs.is_dir():
        raise BenchError(f"{options.programs} is not a folder")
    rows = read_rows(options.rows, {name: vars(options)[name] for name in FILTERS}, options.skip)
    if not rows:
        raise BenchError(f"no row of {options.rows} passes the filters")
    runs = plan_runs(
        rows,
        conditions.read_conditions(options.conditions),
        conditions.read_shortcuts(options.shortcuts),
    )
    options.output.mkdir(parents=True, exist_ok=True)
    runner = Runner(
        warpsim=warpsim,
        programs=options.programs.resolve(),
        output=options.output,
        overrides=options.override,
        threads=options.threads,
        timeout_seconds=options.timeout,
        reuses=options.reuse,
    )
    report(run_all(runner, runs, options.jobs), options)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"accuracy: {error}")
    except KeyboardInterrupt:
        sys.exit("accuracy: interrupted; --reuse goes on from here")
