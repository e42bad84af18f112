#!/usr/bin/env python3
"""Writes the reference pages from the code's tables. Run `make` first."""

import csv
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOTE = "`docs/generate.py` writes this page from"
MAJORS = (12, 13)


def rows(table: str, macros: list[str], *flags: str) -> Iterator[tuple[Path, str, list[str]]]:
    """Gives the file, the macro and the first two arguments of each row."""
    defines = [
        f"-D{macro}(a, ...)=ROW __FILE__ @ is_{macro} @ a @ __VA_ARGS__ END" for macro in macros
    ]
    command = ["cc", "-E", "-P", "-I.", "-xc", *defines, *flags, table]
    text = subprocess.check_output(command, cwd=ROOT, text=True)
    for row in re.findall(r"\bROW (.*?) END\b", text, re.DOTALL):
        file, macro, first, rest = (part.strip() for part in row.replace('" "', "").split("@"))
        arguments = [first, rest if rest.startswith('"') else rest.split(",")[0]]
        if macro == "is_DIRECT":  # its result type comes first
            arguments.reverse()
        yield ROOT / file.strip('"'), macro.removeprefix("is_"), [a.strip('"') for a in arguments]


def title_of(file: Path) -> str:
    return re.split(r"[.]|, which", file.read_text().removeprefix("// "), maxsplit=1)[0]


def table_of(heading: list[str], lines: list[list[str]]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in line] for line in lines]
    return "".join(
        f"| {' | '.join(line)} |\n" for line in [heading, ["---"] * len(heading), *cells]
    )


def instructions() -> str:
    forms: dict[Path, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    missing = []
    for file, macro, (pattern, second) in rows("ptx/instructions.def", ["OP", "BUILD", "MISSING"]):
        opcode, _, modifiers = pattern.partition(" ")
        if macro == "MISSING":
            missing.append([f"`{pattern}`", second])
        else:
            forms[file][opcode].append(f"`{modifiers}`" if modifiers else "none")
    page = (
        f"# PTX instructions\n\n{NOTE} `ptx/instructions.def`. In a form, `a|b` is a choice of\n"
        "modifier and `a?` is optional. [ptx.md](ptx.md) says where results differ from a GPU's.\n"
        "\n## Not supported\n\nThese parse, and fail by name at the launch that needs them.\n\n"
    ) + table_of(["Instruction", "Feature"], missing)
    for file, opcodes in forms.items():
        lines = [[f"`{opcode}`", "<br>".join(each)] for opcode, each in opcodes.items()]
        page += f"\n## {title_of(file)}\n\n" + table_of(["Opcode", "Forms that run"], lines)
    return page


def functions() -> str:
    status: dict[Path, dict[str, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    macros = ["CALL", "QUERY", "STREAM_CALL", "DIRECT", "MISSING"]
    for major in MAJORS:
        for file, macro, (name, _) in rows("libcudart/exports.def", macros, f"-DWITH_CUDA_{major}"):
            if not name.startswith("__") and not name.endswith(("_ptsz", "_ptds")):
                status[file][name][major] = "missing" if macro == "MISSING" else "works"
    page = (
        f"# Runtime functions\n\n{NOTE} `libcudart/exports.def` and\n"
        "`libcudart/device_runtime/calls.def`. A missing function names itself on stderr and\n"
        "returns `cudaErrorNotSupported`. A blank is a name that the version does not have.\n"
        "[runtime.md](runtime.md) says how the calls behave.\n"
    )
    for file, names in status.items():
        lines = [[f"`{name}`", *(names[name].get(m, "") for m in MAJORS)] for name in sorted(names)]
        heading = ["Function", *(f"CUDA {major}" for major in MAJORS)]
        page += f"\n## {title_of(file)}\n\n" + table_of(heading, lines)
    calls = rows("libcudart/device_runtime/calls.def", ["DEVICE_CALL", "DEVICE_VALUE"])
    in_kernels = sorted(["printf", "assert", *(name for _, _, (name, _) in calls)])
    page += "\n## In kernels\n\n"
    page += "These work. A kernel that calls any other fails by name at its launch.\n\n"
    return page + "".join(f"- `{name}`\n" for name in in_kernels if not name.startswith("__"))


def warpsim(*arguments: str) -> str:
    return subprocess.check_output([ROOT / "build/bin/warpsim", *arguments], text=True)


def options() -> str:
    page = (
        f"# Options\n\n{NOTE} `warpsim config --gpu A100`, the default GPU.\n"
        "[configuration.md](configuration.md) says how options are set, and which interact.\n"
    )
    for group in warpsim("config", "--gpu", "A100").split("\n## ")[1:]:
        found = re.findall(r"^(-\S+) (.*?) +# (?:\[(.*?)\] )?(.*)", group, re.MULTILINE)
        lines = [[f"`{name}`", value.replace(",", ", "), *rest] for name, value, *rest in found]
        page += f"\n## {group.splitlines()[0]}\n\n"
        page += table_of(["Option", "A100", "Unit", "Meaning"], lines)
    return page


def counters() -> str:
    listing = warpsim("counters", "--csv")
    groups: dict[str, list[list[str]]] = defaultdict(list)
    for row in csv.DictReader(listing.splitlines()):
        others = [
            re.sub(r"(\w+__[\w.]+|PAPI_\w+)", r"`\1`", row[tool])
            for tool in ("nsight_compute", "papi")
        ]
        title = f"{row['kind'].capitalize()}s of each {row['scope']}"
        groups[title].append([f"`{row['name']}`", row["unit"], row["meaning"], *others])
    page = (
        f"# Counters\n\n{NOTE} `warpsim counters --csv`. `warpsim counters PATTERN` searches it.\n"
        "What an SM has, a launch has too, and what a launch has, a region has too.\n"
        "A program can [read any counter](api.md), but no rate.\n\n"
        "The last two columns give the nearest metric of Nsight Compute, as named for the A100,\n"
        "and the nearest of PAPI's presets for CPUs. They are not the same measurement: a stall\n"
        "here is an issue slot, and Nsight Compute counts every warp that waits.\n"
    )
    for title, lines in groups.items():
        heading = ["Name", "Unit", "Meaning", "Nsight Compute", "PAPI"]
        page += f"\n## {title}\n\n" + table_of(heading, lines)
    return page


def main() -> int:
    """With --check, changes nothing and fails if a page is out of date."""
    stale = False
    for write in instructions, functions, options, counters:
        name, text = f"{write.__name__}.md", write()
        page = ROOT / "docs" / name
        if sys.argv[1:] != ["--check"]:
            page.write_text(text)
        elif page.read_text() != text:
            print(f"docs/{name} is out of date: run docs/generate.py", file=sys.stderr)
            stale = True
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
