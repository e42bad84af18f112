"""What runs before or after gdb's own commands."""

import re

import gdb

from . import frames, layout, link, stops, visits

STEP_COMMANDS = ("step", "next", "stepi", "nexti", "finish", "until", "advance")
FRAME_COMMANDS = (
    "{}up",
    "{}up-silently",
    "{}frame",
    "{}select-frame",
    "frame {}level",
    "frame apply {}all",
)


def refuse_at_device_thread() -> None:
    """gdb would move only the shadow, and the thread would go on from where it was."""
    if link.is_at_device_thread():
        raise gdb.GdbError("A CUDA thread cannot `jump` or `return`.")


def after_watch() -> None:
    """gdb's own watchpoint would stop in the simulator, and not at a thread."""
    if not link.is_device_frame_selected():
        return
    point = max(gdb.breakpoints(), key=lambda each: each.number)
    number, condition = point.number, point.condition
    expression = (point.expression or "").removeprefix("-location ")
    point.delete()
    gdb.write(f"Watchpoint {number} gives way to `cuda watch {expression}`.\n")
    if condition:
        raise gdb.GdbError("That takes no condition, so there is no watchpoint.")
    try:
        gdb.execute(f"cuda watch {expression}")
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from None


def refuse_on_device() -> None:
    """The simulator cannot see a hardware breakpoint, and gdb does not tell Python of a dprintf."""
    listed = gdb.execute("info breakpoints $bpnum", to_string=True)
    if any(int(address, 16) in layout.SHADOWS for address in re.findall(r" 0x\w{16} ", listed)):
        gdb.execute("delete $bpnum")
        raise gdb.GdbError("Deleted, since in device code only `break` and `tbreak` work.")


def after_demangle_style() -> None:
    """The style alone does nothing to the names that gdb has read already."""
    gdb.set_parameter("print demangle", gdb.parameter("demangle-style") != "none")


HOOKS = {
    "hook-stop": stops.before_stop,
    **{name.format("hook-"): frames.Limit.set for name in FRAME_COMMANDS},
    **{name.format("hookpost-"): frames.Limit.lift for name in FRAME_COMMANDS},
    "hook-backtrace": frames.Limit.lift,
    **{f"hook-{name}": visits.refuse_steps for name in STEP_COMMANDS},
    **{f"hook-{name}": stops.end_visit for name in ("continue", "signal", "detach")},
    "hook-jump": refuse_at_device_thread,
    "hook-return": refuse_at_device_thread,
    "hookpost-watch": after_watch,
    **{f"hookpost-{name}": refuse_on_device for name in ("dprintf", "hbreak", "thbreak")},
    "set hookpost-demangle-style": after_demangle_style,
}


class Hook(gdb.Command):
    """Run warpsim's part of a hook, as your own definition of that hook must.
    Usage: maintenance cuda-hook NAME, such as hook-stop"""

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument not in HOOKS:
            raise gdb.GdbError(f"Usage: maintenance cuda-hook {'|'.join(HOOKS)}")
        HOOKS[argument]()


def install() -> None:
    Hook("maintenance cuda-hook", gdb.COMMAND_MAINTENANCE)
    for name in HOOKS:
        gdb.execute(f"define {name}\nmaintenance cuda-hook {name}\nend")
