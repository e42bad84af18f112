"""A table, for a terminal or for Markdown."""

import re
from dataclasses import dataclass


class Bold(str):
    """A cell that stands out."""


@dataclass
class Table:
    title: str  # may be empty
    headings: list[str]
    alignments: str  # < or > for each column
    lines: list[list[str]]

    def as_text(self) -> str:
        lines = [self.headings, *self.lines]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        formats = [f"{side}{width}" for side, width in zip(self.alignments, widths, strict=True)]
        padded = ("  ".join(map(format, line, formats)).rstrip() for line in lines)
        return "\n".join([self.title, *padded])

    def as_markdown(self) -> str:
        rule = "|" + "".join("--:|" if side == ">" else "---|" for side in self.alignments)
        head, *body = (
            f"| {' | '.join(map(markdown_cell, line))} |" for line in [self.headings, *self.lines]
        )
        title = [f"### {self.title}", ""] if self.title else []
        return "\n".join([*title, head, rule, *body])


def markdown_cell(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
    return f"**{escaped}**" if isinstance(text, Bold) else escaped
