"""`set cuda` and `show cuda`. They are not gdb's parameters, which cannot print a usage."""

import re
from dataclasses import dataclass

import gdb

from . import link

MOST_CYCLE_DIGITS = 18


@dataclass
class Setting:
    values: str  # words between bars, or the name of a number
    value: str
    meaning: str

    def read(self, word: str) -> str | None:
        if self.values.isupper():
            return word if re.fullmatch(rf"[0-9]{{1,{MOST_CYCLE_DIGITS}}}", word) else None
        return completion_of(word, self.values.split("|"))


SETTINGS = {
    "break_on_launch": Setting(
        "none|application|system|all",
        "none",
        "Stops each kernel at its first line. No kernel is the system's.",
    ),
    "break_on_cycle": Setting(
        "CYCLE", "0", "Stops each timed launch that far from its start. 0 is for none."
    ),
    "coalescing": Setting("on|off", "on", "Lists a range of blocks or threads as one row."),
    "launch_blocking": Setting(
        "on|off", "off", "Makes each launch wait for its kernel, from the next `run` on."
    ),
}


def completion_of(word: str, choices: list[str]) -> str | None:
    found = [each for each in choices if each.startswith(word)]
    return found[0] if len(found) == 1 else None


def usage(names: list[str]) -> str:
    rows = (f"set cuda {n} {SETTINGS[n].values}\n           {SETTINGS[n].meaning}" for n in names)
    return "Usage: " + "\n       ".join(rows)


def tell_simulator() -> None:
    if link.exists():
        link.put("breaks_on_launch", SETTINGS["break_on_launch"].value in ("application", "all"))
        link.put("break_cycle", int(SETTINGS["break_on_cycle"].value))
        link.put("coalesces", SETTINGS["coalescing"].value == "on")


class Set(gdb.Command):
    __doc__ = f"Change a setting for debugging kernels.\n{usage(list(SETTINGS))}"

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = argument.split()
        if not words or not (name := completion_of(words[0], list(SETTINGS))):
            raise gdb.GdbError(usage(list(SETTINGS)))
        if len(words) != 2 or not (value := SETTINGS[name].read(words[1])):
            raise gdb.GdbError(usage([name]))
        SETTINGS[name].value = value
        if name == "launch_blocking":
            gdb.execute(f"set environment CUDA_LAUNCH_BLOCKING {int(value == 'on')}")
        tell_simulator()

    def complete(self, text: str, word: str | None) -> list[str]:
        name, is_whole, _ = text.partition(" ")
        values = SETTINGS[name].values.split("|") if name in SETTINGS else []
        choices = values if is_whole else list(SETTINGS)
        return [each for each in choices if each.islower() and each.startswith(word or "")]


class Show(gdb.Command):
    """Show the settings for debugging kernels.
    Usage: show cuda [NAME]"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        names = [name for name in SETTINGS if name.startswith(argument.strip())]
        if not names:
            raise gdb.GdbError(f"Usage: show cuda [{'|'.join(SETTINGS)}]")
        for name in names:
            gdb.write(f"cuda {name} is {SETTINGS[name].value}.\n")

    def complete(self, text: str, word: str | None) -> list[str]:
        return [name for name in SETTINGS if name.startswith(text)]


def install() -> None:
    Set("set cuda", gdb.COMMAND_SUPPORT)
    Show("show cuda", gdb.COMMAND_SUPPORT)
