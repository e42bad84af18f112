"""`set cuda` and `show cuda`."""

import gdb

from . import link

USAGE = """\
Usage: set cuda break_on_launch none|application|system|all
       set cuda break_on_cycle CYCLE
       set cuda coalescing on|off
       set cuda launch_blocking on|off"""


class Prefix(gdb.Command):
    """Settings for debugging kernels."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        raise gdb.GdbError(USAGE)


class Setting(gdb.Parameter):
    def get_set_string(self) -> str:
        tell_simulator()
        return ""


class BreakOnLaunch(Setting):
    """With application or all, each kernel stops at its first line. No kernel is the system's."""

    set_doc = "Set whether every kernel stops as it starts."
    show_doc = "Show whether every kernel stops as it starts."


class BreakOnCycle(Setting):
    """Cycles count from the start of each timed launch. 0 is for none."""

    set_doc = "Set the cycle at which every kernel stops."
    show_doc = "Show the cycle at which every kernel stops."


class Coalescing(Setting):
    """If on, `info cuda blocks` and `info cuda threads` print a range as one row."""

    set_doc = "Set whether lists of blocks and threads are joined into ranges."
    show_doc = "Show whether lists of blocks and threads are joined into ranges."


class LaunchBlocking(gdb.Parameter):
    """From the next `run` on, as if by CUDA_LAUNCH_BLOCKING."""

    set_doc = "Set whether a launch waits for its kernel."
    show_doc = "Show whether a launch waits for its kernel."

    def get_set_string(self) -> str:
        gdb.execute(f"set environment CUDA_LAUNCH_BLOCKING {int(bool(self.value))}")
        return ""


def tell_simulator() -> None:
    if link.exists():
        link.put(
            "breaks_on_launch", gdb.parameter("cuda break_on_launch") in ("application", "all")
        )
        link.put("break_cycle", int(gdb.parameter("cuda break_on_cycle") or 0))
        link.put("coalesces", bool(gdb.parameter("cuda coalescing")))


def install() -> None:
    kind = gdb.COMMAND_SUPPORT
    for verb in ("set", "show"):
        Prefix(f"{verb} cuda", kind, gdb.COMPLETE_NONE, True)
    choices = ["none", "application", "system", "all"]
    BreakOnLaunch("cuda break_on_launch", kind, gdb.PARAM_ENUM, choices)
    BreakOnCycle("cuda break_on_cycle", kind, gdb.PARAM_ZUINTEGER)
    Coalescing("cuda coalescing", kind, gdb.PARAM_BOOLEAN).value = True
    LaunchBlocking("cuda launch_blocking", kind, gdb.PARAM_BOOLEAN)
