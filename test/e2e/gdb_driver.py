"""Drives real gdb. The forms of the output are those of cuda-gdb's manual."""

import json
import re
import subprocess

import pytest
from harness import CACHE, HANG_SECONDS, WARPSIM, marked_lines, passed

LINES = marked_lines("debugged", "LINE")
DEBUG = ("-g", "-G", "-O0", "--extended-lambda")
MARK = "=gdb= "
# To read the C library's symbols, and to index the simulator's, would take most of a session.
QUICK_SYMBOLS = (
    "debug-file-directory",
    f"index-cache directory {CACHE}/gdb",
    "index-cache enabled on",
)


def at(name):
    return f"debugged.cu:{LINES[name]}"


def arguments(script):
    commands = [line.strip() for line in script.strip().splitlines()]
    pairs = (("-ex", f"echo {MARK}{command}\\n", "-ex", command) for command in commands)
    start = ["-q", "-nx", "-batch", *(f"-iex=set {setting}" for setting in QUICK_SYMBOLS)]
    return [*start, *(word for pair in pairs for word in pair)]


class Transcript:
    """What each command printed. A command that is repeated gives its answers in turn."""

    def __init__(self, text):
        assert "Python Exception" not in text, text
        assert "Traceback" not in text, text
        assert "Cannot insert breakpoint" not in text, text
        self.text = text
        self.start, *parts = text.split(MARK)
        self.answers = [part.partition("\n")[::2] for part in parts]

    def __call__(self, command):
        while self.answers:
            asked, answer = self.answers.pop(0)
            if asked == command:
                return answer
        pytest.fail(f"no further `{command}` in:\n{self.text}")

    def value(self, expression):
        return re.sub(r"^\$\d+ = ", "", self(f"print {expression}").strip())

    def rows(self, command):
        return [line.split() for line in self(command).splitlines()]

    def line(self, command):
        """The mark of the source line at which it ends."""
        answer = self(command)
        marks = re.findall(r"// LINE (.*)", answer)
        assert marks, answer
        return marks[-1]


def started(sim, *command, env=None):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return sim.start(*command, env=env, **streams)


def debug(sim, script, *target, flags=(), env=None):
    with started(sim, WARPSIM, "gdb", *flags, *arguments(script), *target, env=env) as gdb:
        return Transcript(gdb.communicate(timeout=HANG_SECONDS)[0])


def focus(block, thread, kernel=0):
    """Blocks go to the SMs in turn, so each of a few is the first on the SM of its number."""
    return (
        f"[Switching focus to CUDA kernel {kernel}, grid {kernel + 1}, block ({block},0,0), "
        f"thread ({thread},0,0), device 0, sm {block}, warp {thread // 32}, lane {thread % 32}]\n"
    )


def tour_result(i):
    """As debugged.cu computes it."""
    parity = (i ^ 1) ** 2 if i % 2 else 15
    return i + 10 + 6 + parity + 1000 + 3 + 102 + 0 + 40 + 1


RESULTS = f"results {tour_result(0)} {tour_result(15)} {tour_result(255)}\n"


def assert_counters_are_as_alone(sim, program, *args):
    debugged = json.loads((sim.folder / "debugged.json").read_text())["launches"]
    alone = passed(sim.run(program, *args)).launches
    assert [each["counters"] for each in debugged] == [each["counters"] for each in alone]
