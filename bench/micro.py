#!/usr/bin/env python3
"""Runs the microbenchmarks on a real or a simulated GPU: see docs/calibration.md."""

import argparse
import os
import sys
from pathlib import Path

from common.basics import ROOT, BenchError, find_warpsim, positive
from common.compiler import find_compiler
from micro_tool import fitting, published
from micro_tool.record import read_record, record_table, take_record, write_record
from micro_tool.suite import TOLERANCE, Device, benchmarks_matching

REAL_CARD_EFFORT = 32


def simulator(options: argparse.Namespace) -> Device:
    warpsim = find_warpsim(options.build)
    return Device(find_compiler(options.nvcc), options.effort or 1, options.jobs, warpsim)


def check_writable(path: Path) -> None:
    """Before minutes of work."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise BenchError(f"cannot write {path}")


def record(options: argparse.Namespace) -> int:
    check_writable(options.output)
    wanted = benchmarks_matching(options.benchmark or ["*"])
    if options.gpu or options.config or options.set:
        flags = [f"--gpu={options.gpu}"] if options.gpu else []
        flags += [f"--config={path}" for path in options.config]
        device = simulator(options).with_flags(*flags).with_settings(options.set)
    elif "libwarpsim" in os.environ.get("LD_PRELOAD", ""):
        raise BenchError("warpsim hides the real GPU: run warpsim_deactivate, or give --gpu")
    else:
        device = Device(find_compiler(options.nvcc), options.effort or REAL_CARD_EFFORT)
    taken = take_record(device, wanted)
    write_record(taken, device, options.output)
    print(f"{options.output}: {len(taken.figures)} measurements of {taken.name}")
    return 0


def fit(options: argparse.Namespace) -> int:
    card = read_record(options.record)
    check_writable(options.output)
    if options.output.exists() and options.output.samefile(options.record):
        raise BenchError("the config would replace the record")
    wanted = benchmarks_matching(options.benchmark or ["*"])
    card.figures = {point: v for point, v in card.figures.items() if point.benchmark in wanted}
    if not card.figures:
        raise BenchError(f"{options.record} has no measurement among those chosen")
    device = simulator(options)
    if options.base:
        base = fitting.Base(device, options.base)
    else:
        base = fitting.nearest_base(device, card.properties)
    options.output.write_text(fitting.config_text(base, fitting.fit(card, base)))
    print(f"{options.output}: the {base.name}'s config, calibrated\n", flush=True)
    simulated = device.with_flags(f"--config={options.output}").measure(card.figures)
    print(record_table(card, simulated))
    return 0


def check(options: argparse.Namespace) -> int:
    known = published.following_gpus()
    if unknown := set(options.gpu) - set(known):
        raise BenchError(f"{min(unknown)} follows no figures; these do: {' '.join(known)}")
    device, wanted = simulator(options), benchmarks_matching(options.benchmark or ["*"])
    comparisons = [
        comparison
        for gpu in options.gpu or known
        for comparison in published.compare(device, gpu, wanted, options.points, options.set)
    ]
    if not comparisons:
        raise BenchError("no published figure is among those chosen")
    misses = [each for each in comparisons if not abs(each.error) <= TOLERANCE]
    if listed := misses if options.misses else comparisons:
        print(published.point_table(listed), end="\n\n")
    print(published.summary_table(comparisons))
    return 1 if misses else 0


def parse_options() -> argparse.Namespace:
    common = argparse.ArgumentParser(add_help=False)
    add = common.add_argument
    add("--build", type=Path, default=ROOT / "build", help="warpsim's build folder")
    add("--nvcc", default="nvcc", help="the compiler")
    add("--effort", type=positive, help=f"default: 1 simulated, {REAL_CARD_EFFORT} on a real GPU")
    cores = len(os.sched_getaffinity(0))
    add("--jobs", type=positive, default=cores, help="simulations at once; default: one a core")
    add("-b", "--benchmark", action="append", metavar="GLOB", help="only these; default: all")

    setting = argparse.ArgumentParser(add_help=False, parents=[common])
    add = setting.add_argument
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an option of warpsim")

    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")

    add = commands.add_parser("record", parents=[setting], help="measure a GPU").add_argument
    add("output", type=Path, help="the record to write")
    add("--gpu", help="simulate this built-in GPU")
    add("--config", action="append", default=[], metavar="FILE", help="simulate this config")

    about = "turn a record into a config"
    add = commands.add_parser("fit", parents=[common], help=about).add_argument
    add("record", type=Path)
    add("output", type=Path, help="the config to write")
    add("--base", metavar="GPU", help="the built-in GPU to start from; default: the nearest")

    about = "compare built-in GPUs with published figures"
    add = commands.add_parser("check", parents=[setting], help=about).add_argument
    add("--gpu", action="append", default=[], help="only this one; default: all")
    add("--points", choices=["quick", "full", "all"], default="full", help="default: full")
    add("--misses", action="store_true", help="list only the points that are too far off")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        return {"record": record, "fit": fit, "check": check}[options.command](options)
    except (BenchError, OSError) as error:
        print(f"micro: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
