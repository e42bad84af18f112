"""Reads and writes CSV files as spreadsheets save and open them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .basics import BenchError


@dataclass
class Record:
    """A line of a table. A column that the file lacks reads as an empty cell."""

    place: str
    cells: dict[str, str]
    has_decimal_commas: bool

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, problem: str) -> BenchError:
        return BenchError(f"{self.place}: {problem}")

    def number(self, column: str) -> float | None:
        if not (text := self[column]):
            return None
        if self.has_decimal_commas:
            if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
                raise self.error(f"the point in {column} {text} may mark thousands or decimals")
            text = text.replace(",", ".")
        try:
            if 0 <= (value := float(text)) < math.inf:
                return value
        except ValueError:
            pass
        raise self.error(f"{column} must be a number that is not negative, not {self[column]!r}")


def read_table(path: Path, required: Sequence[str]) -> Iterator[Record]:
    """Skips blank lines, and comments that start with #. `Launch Index` is `launch_index`.

    Where the comma is the decimal mark, spreadsheets put semicolons between cells. Some put tabs.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            texts = ["\n" if line.startswith("#") else line for line in file]
        delimiter = max(",;\t", key=next(filter(str.strip, texts), "").count)
        reader = csv.reader(texts, delimiter=delimiter)
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except (UnicodeDecodeError, csv.Error) as error:
        raise BenchError(f"{path} is not CSV in UTF-8: {error}") from error
    lines = [(number, cells) for number, cells in lines if any(cells)]
    header = ["_".join(cell.lower().split()) for cell in lines[0][1]] if lines else []
    if missing := [column for column in required if column not in header]:
        raise BenchError(f"{path} needs columns named {', '.join(missing)}")
    for number, cells in lines[1:]:
        if len(cells) > len(header):
            raise BenchError(f"{path}:{number}: there are more cells than columns")
        yield Record(f"{path}:{number}", dict(zip(header, cells, strict=False)), delimiter == ";")


def write_table(path: Path, records: Iterable[dict[str, str | float | None]]) -> None:
    """A spreadsheet would take text such as `-s 16` for a formula, so that gets an apostrophe."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for index, record in enumerate(records):
            if index == 0:
                writer.writerow(record)
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell
                for cell in record.values()
            )
