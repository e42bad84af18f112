"""How each origin measured, and how to reach a first launch sooner: the two data files here."""

from dataclasses import dataclass
from pathlib import Path

from common.csv_files import read_table

CONDITIONS_FILE = Path(__file__).with_name("conditions.csv")
SHORTCUTS_FILE = Path(__file__).with_name("shortcuts.csv")


@dataclass(frozen=True)
class Conditions:
    config: str
    core_mhz: float | None  # None leaves the config's
    caches: str
    overrides: tuple[str, ...]


def read_conditions(path: Path) -> dict[tuple[str, str], Conditions]:
    """By origin and GPU."""
    return {
        (record["origin"], record["gpu"]): Conditions(
            record["config"],
            record.number("core_mhz"),
            record["caches"],
            tuple(record["overrides"].split()),
        )
        for record in read_table(path, ("origin", "gpu", "config", "caches"))
    }


@dataclass(frozen=True)
class Shortcut:
    arguments: str
    skips_untimed: bool = False


def read_shortcuts(path: Path) -> dict[tuple[str, str, str], Shortcut]:
    """By suite, program and the row's arguments."""
    shortcuts = {}
    for record in read_table(path, ("suite", "program", "arguments", "lowered")):
        if record["untimed"] not in ("", "skip"):
            raise record.error("untimed must be skip, or empty")
        shortcuts[record["suite"], record["program"], record["arguments"]] = Shortcut(
            record["lowered"] or record["arguments"], record["untimed"] == "skip"
        )
    return shortcuts
