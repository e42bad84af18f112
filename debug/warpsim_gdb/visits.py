"""Shows a resident CUDA thread while the host is stopped in its own code, by lending it the host
thread's pc and stack pointer. They must be given back before anything runs."""

from dataclasses import dataclass

import gdb

from . import link


@dataclass
class Visit:
    thread: gdb.InferiorThread
    pc: int
    sp: int


current: Visit | None = None


def begin() -> None:
    global current
    frame = gdb.newest_frame()
    current = Visit(gdb.selected_thread(), frame.pc(), int(frame.read_register("sp")))


def give_back() -> bool:
    """Gives whether there was a visit. The simulator takes its thread back before its next step."""
    global current
    visit, current = current, None
    if not visit or not visit.thread.is_valid():
        return False
    selected = gdb.selected_thread()
    visit.thread.switch()
    link.set_register("sp", visit.sp)
    link.set_register("pc", visit.pc)
    selected.switch()
    return True


def refuse_steps() -> None:
    if current and current.thread.is_valid():
        raise gdb.GdbError(
            "The host is stopped, so this thread cannot step. Set a breakpoint in the kernel and "
            "`continue`, or go back with `cuda host`."
        )


def install() -> None:
    # For a front end, whose commands have no hooks, and for the detaching that quitting does.
    gdb.events.cont.connect(lambda _: give_back())
    gdb.events.gdb_exiting.connect(lambda _: give_back())
