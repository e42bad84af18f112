"""Turns a record into a config: what the card reports, then one measurement for each parameter."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from common.basics import ROOT, BenchError
from common.compiler import output_of

from .record import Record
from .suite import BEYOND_CACHES, MIB, Device, Point

CLOSE_ENOUGH, FLAT_RESPONSE, MOST_TRIALS = 0.005, 0.02, 8
LEAST_HBM_BUS_BITS = 1024
MOST_NAME_BYTES = 63
REPORTED = {
    "gpgpu_compute_capability_major": "compute_major",
    "gpgpu_compute_capability_minor": "compute_minor",
    "gpgpu_n_clusters": "sms",
    "memory_size": "memory_bytes",
    "threads_per_sm": "threads_per_sm",
    "gpgpu_shader_cta": "blocks_per_sm",
    "gpgpu_shader_registers": "registers_per_sm",
    "gpgpu_shmem_size": "shared_bytes_per_sm",
    "gpgpu_shmem_per_block": "shared_bytes_per_block",
    "shared_reserved_size": "reserved_shared_bytes",
}
# The ops that share a benchmark's pipe and cost.
OPS = {
    "fp32": ["fp32_fma", "fp32_add", "fp32_mul"],
    "fp64": ["fp64_fma", "fp64_add", "fp64_mul", "fp64_minmax"],
    "fp16": ["fp16"],
    "int_add": ["int_add", "int_minmax"],
    "int_mad": ["int_mad", "int_mul"],
    "shift": ["logic"],
    "sfu": ["sfu"],
    "convert": ["convert"],
    "convert64": ["convert_64"],
    "shuffle": ["shuffle"],
    "tensor32": ["tensor"],
}


class Setting(NamedTuple):
    value: int | float | str
    source: str


class Knob(NamedTuple):
    """Options that take one value, and the point that rises in step with it."""

    options: list[str]
    point: Point
    reciprocal: bool = False
    """The point is a rate, and it is its reciprocal that rises."""
    least: int = 1
    most: int = 10000
    step: int = 1


class Base:
    """The built-in GPU that gives whatever a record cannot."""

    def __init__(self, simulator: Device, name: str) -> None:
        self.device = simulator.with_flags(f"--gpu={name}")
        printed = output_of([str(simulator.warpsim), "config", f"--gpu={name}"])
        self.options = dict(shlex.split(line, comments=True) for line in option_lines(printed))
        self.name = self.options["-gpu_name"]
        self.properties = self.device.properties()[1]

    def __getitem__(self, option: str) -> float:
        number, unit = re.findall(r"([\d.]+)(KB|MB|GB|)", self.options[f"-{option}"])[0]
        return float(number) * (1 << 10 * ["", "KB", "MB", "GB"].index(unit))

    @property
    def l1_way_kib(self) -> int:
        return max(round(self["l1_size"] / self["l1_ways"] / 1024), 1)


def option_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.startswith("-")]


def nearest_base(simulator: Device, card: dict[str, int]) -> Base:
    """By kind of memory, then by generation, then by size."""

    def distance(base: Base) -> tuple[int, ...]:
        ours = base.properties
        is_hbm = {each["memory_bus_bits"] >= LEAST_HBM_BUS_BITS for each in (ours, card)}
        keys = ["compute_major", "compute_minor", "sms", "memory_clock_khz"]
        return (len(is_hbm), *(abs(ours[key] - card[key]) for key in keys))

    names = sorted(path.parent.name for path in ROOT.glob("configs/*/gpgpusim.config"))
    return min((Base(simulator, name) for name in names), key=distance)


def whole_steps(value: float, step: float) -> int:
    return round(max(round(value / step), 1) * step)


def reported_settings(record: Record, base: Base) -> dict[str, Setting]:
    card = record.properties

    def scaled(option: str, name: str) -> float:
        return base[option] * card[name] / base.properties[name]

    name = " ".join(re.sub(r'[^ -~]|["#]', "_", record.name)[:MOST_NAME_BYTES].split())
    values: dict[str, int | float | str] = {"gpu_name": name or "Custom GPU"}
    values |= {option: card[key] for option, key in REPORTED.items()}
    channels = whole_steps(scaled("gpgpu_n_mem", "memory_bus_bits"), base["l2_partitions"])
    slices = channels * base["gpgpu_n_sub_partition_per_mchannel"]
    values["gpgpu_n_mem"] = channels
    values["dram_clock"] = round(scaled("dram_clock", "memory_clock_khz"), 1)
    set_bytes = base["l2_ways"] * base["l2_line_size"]
    values["l2_slice_size"] = whole_steps(card["l2_bytes"] / slices, set_bytes)
    if base["gpgpu_adaptive_cache_config"]:
        unified_bytes = base["l1_size"] + card["shared_bytes_per_sm"] - base["gpgpu_shmem_size"]
        values["gpgpu_unified_l1d_size"] = whole_steps(unified_bytes / 1024, base.l1_way_kib)
        smaller = [
            kib
            for kib in base.options["-gpgpu_shmem_option"].split(",")
            if int(kib) * 1024 < card["shared_bytes_per_sm"]
        ]
        values["gpgpu_shmem_option"] = ",".join(smaller) or "0"
    settings = {option: Setting(value, "reported") for option, value in values.items()}

    clock = Point("sm_clock")
    mhz = record.figures.get(clock, card["clock_khz"] / 1000)
    source = f"measured: {clock}" if clock in record.figures else "reported"
    settings["core_clock"] = Setting(round(mhz), source)
    for option in ["icnt_clock", "l2_clock"]:
        in_step = round(base[option] * mhz / base["core_clock"])
        settings[option] = Setting(in_step, "in proportion to the core's")
    return settings


def knobs(base: Base, card: dict[str, int]) -> Iterator[Knob]:
    """No knob moves the point of an earlier one by much."""
    for unit, ops in OPS.items():
        yield Knob([f"{op}_interval" for op in ops], Point(f"{unit}_throughput"), reciprocal=True)
        yield Knob([f"{op}_latency" for op in ops], Point(f"{unit}_latency"))
    yield Knob(["barrier_interval"], Point("barrier_throughput"), reciprocal=True)
    yield Knob(["barrier_latency"], Point("barrier", 32))
    yield Knob(["access_interval"], Point("shared_bandwidth", 1), reciprocal=True, most=4)
    yield Knob(["gpgpu_smem_latency"], Point("shared_latency", 1))
    yield Knob(["const_cache_latency"], Point("constant_latency"))
    yield Knob(["gpgpu_l1_latency"], Point("chase", 16))
    yield Knob(["texture_latency"], Point("texture_latency"))
    yield Knob(["gpgpu_l2_rop_latency"], Point("chase", MIB // 2), least=2)
    if base["gpgpu_adaptive_cache_config"]:
        way = base.l1_way_kib
        least = (card["shared_bytes_per_sm"] // 1024 // way + 1) * way
        yield Knob(["gpgpu_unified_l1d_size"], Point("l1_knee"), least=least, most=MIB, step=way)
    yield Knob(["l2_clock"], Point("sweep_read", MIB // 2), least=100)
    yield Knob(["l2_atomic_interval"], Point("atomic_rate", 1), reciprocal=True)
    if base["l2_partitions"] == 2:
        yield Knob(["l2_link_latency"], Point("copied_latency"), least=2)
    yield Knob(["dram_latency"], Point("chase", BEYOND_CACHES), least=0)
    yield Knob(["atomic_latency"], Point("atomic_latency"), least=0)
    yield Knob(["block_turnaround"], Point("stream_init", 32), reciprocal=True)
    yield Knob(["graph_launch_latency"], Point("graph_launch"), most=1000000)
    yield Knob(["launch_gap"], Point("stream_launch"), least=0, most=1000000)


def solve(device: Device, knob: Knob, start: int, target: float) -> int:
    """By secants. Of equally good values the earliest stands, so a flat response moves nothing."""
    ratios: dict[int, float] = {}
    value = last = start
    while value not in ratios and len(ratios) < MOST_TRIALS:
        turned = device.with_settings(f"{option}={value}" for option in knob.options)
        if not (figure := turned.measure([knob.point])[knob.point]) > 0:
            raise BenchError(f"{knob.point} is {figure} with -{knob.options[0]} {value}")
        ratios[value] = ratio = (figure / target) ** (-1 if knob.reciprocal else 1)
        if abs(ratio - 1) <= CLOSE_ENOUGH:
            break
        slope = (ratio - ratios[last]) / (value - last) if value != last else 0
        # Where something else sets the figure, the slope is near 0 and says nothing.
        is_flat = slope * max(value, knob.step) < FLAT_RESPONSE
        guess = max(value, knob.step) / ratio if is_flat else value + (1 - ratio) / slope
        last = value
        value = min(max(round(guess / knob.step) * knob.step, knob.least), knob.most)
    return min(ratios, key=lambda tried: round(abs(ratios[tried] - 1) / CLOSE_ENOUGH))


def fit(record: Record, base: Base) -> dict[str, Setting]:
    settings = reported_settings(record, base)
    for knob in knobs(base, record.properties):
        if knob.point not in record.figures:
            continue
        first = knob.options[0]
        start = int(settings[first].value if first in settings else base[first])
        device = base.device.with_settings(
            f"{name}={each.value}" for name, each in settings.items()
        )
        value = solve(device, knob, start, record.figures[knob.point])
        settings |= dict.fromkeys(knob.options, Setting(value, f"measured: {knob.point}"))
    return settings


def config_text(base: Base, settings: dict[str, Setting]) -> str:
    lines = [
        f"# Calibrated by bench/micro.py. The {base.name}'s config comes first, and the lines at",
        "# the end replace its values with the card's own.",
        "",
        (ROOT / "configs" / base.name / "gpgpusim.config").read_text(),
        "# From the record",
    ]
    for name, (value, source) in settings.items():
        option = f'-{name} "{value}"' if name == "gpu_name" else f"-{name} {value}"
        lines.append(f"{option:<43} # {source}")
    return "\n".join(lines) + "\n"
