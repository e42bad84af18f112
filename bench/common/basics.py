"""Where things are, and how a tool fails."""

from argparse import ArgumentTypeError
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECTOR_BYTES = 32


class BenchError(Exception):
    """Ends the tool with its message, and no traceback."""


def positive(text: str) -> int:
    """A type for argparse."""
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def find_warpsim(build: Path) -> Path:
    if not (warpsim := build.resolve() / "bin" / "warpsim").is_file():
        raise BenchError(f"{build} holds no build of warpsim; run `make`")
    return warpsim


def dram_burst_bytes(config: dict[str, int]) -> int:
    """Given the `config` of a stats file."""
    bus_bytes = config["gpgpu_n_mem_per_ctrlr"] * config["gpgpu_dram_buswidth"]
    return bus_bytes * config["gpgpu_dram_burst_length"]
