"""A record: one device's properties, and what the microbenchmarks measured on it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from common.basics import BenchError
from common.table import Table

from .suite import (
    BENCHMARKS,
    ERROR_HEADING,
    STREAM_BENCHMARKS,
    Device,
    Point,
    error_cell,
    error_summary,
)

FORMAT, VERSION = "warpsim-micro-record", 1
PROPERTIES = [
    *("compute_major", "compute_minor", "sms", "clock_khz", "memory_bytes", "memory_clock_khz"),
    *("memory_bus_bits", "l2_bytes", "threads_per_sm", "blocks_per_sm", "registers_per_sm"),
    *("shared_bytes_per_sm", "shared_bytes_per_block", "reserved_shared_bytes"),
]
MAY_BE_ZERO = {"compute_minor", "reserved_shared_bytes"}


@dataclass
class Record:
    name: str
    properties: dict[str, int]
    figures: dict[Point, float]


def take_record(device: Device, wanted: set[str]) -> Record:
    name, properties = device.properties()

    def fits(point: Point) -> bool:
        return point.benchmark not in STREAM_BENCHMARKS or point.x <= properties["threads_per_sm"]

    points = [Point(name, x) for name, entry in BENCHMARKS.items() for x in entry.recorded]
    points = [point for point in points if point.benchmark in wanted and fits(point)]
    return Record(name, properties, device.measure(points))


def write_record(record: Record, device: Device, path: Path) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": record.name,
        "simulated": device.warpsim is not None,
        "nvcc": device.nvcc.release,
        "effort": device.effort,
        "properties": record.properties,
        "measurements": [
            {"benchmark": point.benchmark, "x": point.x, "value": value, "unit": point.unit}
            for point, value in record.figures.items()
        ],
    }
    path.write_text(json.dumps(document, indent=1) + "\n")


def read_record(path: Path) -> Record:
    try:
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError("it is not a record of microbenchmarks")
        if document["version"] != VERSION:
            raise ValueError(f"it has version {document['version']}, and this reads {VERSION}")
        properties = {name: int(document["properties"][name]) for name in PROPERTIES}
        for name, number in properties.items():
            if number < (name not in MAY_BE_ZERO):
                raise ValueError(f"{name} is {number}; give the figure from the card's data sheet")
        figures = {}
        for entry in document["measurements"]:
            if entry["benchmark"] not in BENCHMARKS:
                raise ValueError(f"there is no benchmark {entry['benchmark']}")
            point, value = Point(entry["benchmark"], int(entry["x"])), float(entry["value"])
            if not 0 < value < math.inf:
                raise ValueError(f"{point} is {value}; remove it, or record again on an idle GPU")
            figures[point] = value
        return Record(str(document["name"]), properties, figures)
    except json.JSONDecodeError as error:
        raise BenchError(f"{path}: it is not JSON, as a record is: {error}") from None
    except KeyError as error:
        raise BenchError(f"{path}: it has no {error}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise BenchError(f"{path}: {error}") from None


def record_table(record: Record, simulated: dict[Point, float]) -> str:
    errors = {point: simulated[point] / value - 1 for point, value in record.figures.items()}
    rows = [
        [
            str(point),
            point.unit,
            f"{record.figures[point]:.5g}",
            f"{simulated[point]:.5g}",
            error_cell(error),
        ]
        for point, error in errors.items()
    ]
    points = Table("", ["Point", "Unit", "Recorded", "Simulated", "Error"], "<<>>>", rows)
    summary = Table("", ERROR_HEADING, ">>>>", [error_summary([*errors.values()])])
    return f"{points.as_markdown()}\n\n{summary.as_markdown()}"
