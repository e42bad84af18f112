"""Measures warpsim's speed and memory against its targets, as docs/performance.md describes."""

import argparse
import sys
from pathlib import Path

from common.basics import ROOT, BenchError, find_warpsim
from common.compiler import find_compiler
from common.table import Table
from speed.checking import Check
from speed.host import core_count, cpu_field, vector_paths
from speed.one_thread import Functional, Growth, Paths, Ratio, Sector
from speed.overheads import Launch, Memory, Start
from speed.plan import Finding, Measure, Results, Scope, schedule
from speed.programs import read_baseline
from speed.runs import GPU, Peer, Runner
from speed.threads import Crowding, Projection, TwoThreads
from speed.traces import Record, Replay, find_sets

MEASURES: dict[str, type[Measure]] = {
    measure.name: measure
    for measure in (
        *(Ratio, Sector, Functional, Paths, TwoThreads, Projection, Crowding),
        *(Start, Launch, Memory, Growth, Replay, Record, Check),
    )
}


def parse_options(workloads: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"measures ({', '.join(MEASURES)}) and workloads ({', '.join(workloads)}); "
        "all of a kind if none is named",
    )
    add("--build", type=Path, default=ROOT / "build", help="the build folder")
    add("--nvcc", default="nvcc", help="the compiler; the baseline's is 12.4")
    add("--runs", type=int, default=3, help="of which the median is taken; default 3")
    add("--scale", type=int, default=10, help="of the large runs; default 10")
    add("--launches", type=int, default=100_000, help="of the longest series; default 100000")
    add("--traces", type=Path, metavar="FOLDER", help="of real sets; default ../shared/data/traces")
    add("--peer", type=Path, metavar="FOLDER", help="GPGPU-Sim's libraries, to run side by side")
    add("--peer-config", type=Path, metavar="FOLDER", help="its config, such as SM7_QV100")
    options = parser.parse_intermixed_args()
    for name in options.names:
        if name not in MEASURES and name not in workloads:
            parser.error(f"{name} is not one of: {' '.join([*MEASURES, *workloads])}")
    for flag, least in {"runs": 1, "scale": 1, "launches": 10}.items():
        if getattr(options, flag) < least:
            parser.error(f"--{flag} must be at least {least}")
    if bool(options.peer) != bool(options.peer_config):
        parser.error("--peer and --peer-config go together")
    return options


def chosen(names: list[str], among: list[str]) -> list[str]:
    return [name for name in among if name in names] or among


def make_runner(options: argparse.Namespace) -> Runner:
    find_warpsim(options.build)
    runner = Runner(options.build.resolve(), find_compiler(options.nvcc), None)
    if options.peer:
        runner.peer = Peer(options.peer.resolve(), options.peer_config.resolve())
        runner.peer.check(runner.nvcc)
    return runner


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def collect(runner: Runner, measures: list[Measure], runs: int) -> Results:
    order = schedule((setup for measure in measures for setup in measure.setups()), runs)
    for setup in order:  # so that no run follows hard on the compiler
        show_progress(f"preparing {setup.program}")
        runner.prepare(setup)
    results = Results()
    for number, setup in enumerate(order, 1):
        show_progress(f"run {number} of {len(order)}: {setup.program} under {setup.via.value}")
        results.setdefault(setup, []).append(runner.run(setup))
    return results


def summary(findings: list[Finding]) -> Table:
    verdicts = {True: "yes", False: "no", None: ""}
    lines = [[f.subject, f.figure, f.target, verdicts[f.is_met]] for f in findings]
    return Table("Targets", ["Measure", "Figure", "Target", "Met"], "<><<", lines)


def main() -> None:
    baseline = read_baseline()
    options = parse_options(list(baseline))
    runner = make_runner(options)
    workloads = chosen(options.names, list(baseline))
    sets = find_sets(options.traces)
    scope = Scope(workloads, baseline, bool(runner.peer), options.scale, options.launches, sets)
    measures = [MEASURES[name](scope) for name in chosen(options.names, list(MEASURES))]
    measures = [measure for measure in measures if list(measure.setups())]
    if not measures:
        raise BenchError(f"there is no ratio, since GPGPU-Sim cannot run {' or '.join(workloads)}")
    print(
        f"{cpu_field('model name')}, {core_count()} cores, {vector_paths()[0]}. The {GPU} config; "
        f"nvcc {runner.nvcc.release} for {runner.nvcc.architecture}; medians of {options.runs}.",
        flush=True,
    )
    try:
        results = collect(runner, measures, options.runs)
    finally:
        show_progress("")
    tables, findings = zip(*(measure.report(results) for measure in measures), strict=True)
    for table in (*tables, summary([finding for some in findings for finding in some])):
        print(f"\n{table.as_markdown()}")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
