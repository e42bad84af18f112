"""Brings each stop to a whole PTX instruction of a thread, and reports it as cuda-gdb would.

gdb runs `hook-stop` before it prints a stop, and prints nothing if the hook resumes the program.
`gdb.execute`, and so any change of a setting, would run a breakpoint's commands at once. So a stop
at one that has commands is left for gdb to print.
"""

import re
import signal
from dataclasses import dataclass, field

import gdb

from . import breakpoints, frames, layout, link, registers, visits
from .layout import Event, Hook


@dataclass
class State:
    hook: int = 0  # addresses in the process, once it has those libraries
    event: int = 0
    resume: int = 0
    announced: str = ""
    label: str | None = ""  # such as "Breakpoint 1, ", of the latest stop; None if it is silent
    message: str = ""
    owes_report: bool = False
    watched_types: dict[int, gdb.Value] = field(default_factory=dict)  # pointers, by number


state = State()


def set_quiet(is_quiet: bool) -> None:
    gdb.set_parameter("suppress-cli-notifications", is_quiet)


def pc() -> int:
    return gdb.newest_frame().pc() if gdb.selected_thread() else 0


def run(command: str) -> None:
    set_quiet(True)
    try:
        gdb.execute(command)
    finally:
        set_quiet(False)


def end_instruction(steps_over_calls: bool) -> None:
    while pc() in layout.SHADOWS and pc() % layout.SLOT_BYTES:
        run(
            "nexti"
            if steps_over_calls and pc() % layout.SLOT_BYTES == layout.SLOT_CALL
            else "stepi"
        )


def take_steps(count: int) -> None:
    """`stepi` has gone into the call with which a slot begins."""
    gdb.newest_frame().select()
    run("finish")
    for left in reversed(range(count)):
        if pc() not in layout.SHADOWS or pc() % layout.SLOT_BYTES != layout.SLOT_GO_ON:
            return
        end_instruction(steps_over_calls=False)
        if left and state.label == "":
            run("nexti")


def describe_watch() -> str:
    pointer = state.watched_types.get(link.get("watch_number"))
    if pointer is None:
        return ""
    old = pointer.dereference()
    text = f"\nOld value = {old}\n"
    if link.get("has_new_value"):
        new = gdb.Value(link.read(link.address_of("new_value"), old.type.sizeof), old.type)
        text += f"New value = {new}\n"
    return text


def take_event() -> None:
    event = link.get("event")
    if event == Event.STOP:
        link.set_register("pc", link.get("pc"))
        state.message = link.text("message") + describe_watch()
        return
    if event == Event.KERNEL_END:
        gdb.write("[The CUDA thread in focus has exited, and its kernel has ended]\n")
        ours = frames.outermost_of_ours()
        caller = ours.older()
        # A thread of the runtime's own never returns to the program.
        if caller and "/libc.so" not in (gdb.solib_name(caller.pc()) or ""):
            ours.select()
            run("finish")
            if pc() == state.event:
                take_event()
            return
    frames.select_host()


def is_simulating() -> bool:
    return bool(state.hook) and any(link.read(state.hook + Hook.SIMULATING_COUNT, 4))


def interrupt_kernel() -> None:
    link.write(state.hook + Hook.WANTS_STOP, b"\1")
    run("continue")
    if state.hook:
        link.write(state.hook + Hook.WANTS_STOP, b"\0")


def settle(is_interrupted: bool) -> bool:
    """Gives whether it has resumed the program, or the stop is one that gdb would not report."""
    first_pc = pc()
    if is_interrupted:
        interrupt_kernel()
    if state.resume and 0 <= pc() - state.resume < layout.RESUME_NOPS:
        take_steps(pc() - state.resume + 1)
    end_instruction(steps_over_calls=True)
    is_event = bool(state.event) and pc() == state.event
    if is_event:
        take_event()
    return is_interrupted or is_event or pc() != first_pc


def note_focus() -> bool:
    """Gives whether it has changed, and then says so."""
    is_on_device = link.is_at_device_thread()
    frames.Filter.enabled = is_on_device
    registers.publish()
    focus = link.text("focus") if is_on_device else ""
    is_new, state.announced = focus != state.announced, focus
    if is_on_device:
        link.put("has_stopped", True)
    if focus and is_new:
        gdb.write(f"[Switching focus to CUDA {focus}]\n")
    return is_new


def end_visit() -> None:
    registers.write_back()
    if visits.give_back():
        link.request("leave")
        note_focus()


def describe_frame() -> tuple[str, str]:
    """The selected frame's function and arguments, and then its line if it has one."""
    with gdb.with_parameter("width", "unlimited"):
        text = gdb.execute("frame", to_string=True)
    header, _, line = re.sub(r"^#\d+ +", "", text).partition("\n")
    frame = gdb.selected_frame()
    if frames.is_kernel(frame):
        before, after = re.split(r" (?=\((?!anonymous ))", header, maxsplit=1)
        header = f"{before}{link.text('shape')} {after}"
    return header + "\n", line


def report() -> None:
    if not gdb.selected_thread():
        return
    message, state.message = state.message, ""
    gdb.write(message)
    is_elsewhere = note_focus() or bool(message) or not link.is_at_device_thread()
    if state.label is None:
        return
    header, line = describe_frame()
    if state.label or is_elsewhere or not line:
        gdb.write(f"\n{state.label}{header}{line}" if state.label else header + line)
    else:
        gdb.write(f"{pc():#018x}\t{line}" if header.startswith("0x") else line)
    gdb.execute("display")


def stop_signal() -> int:
    try:
        return int(gdb.parse_and_eval("$_siginfo")["si_signo"])
    except gdb.error:
        return signal.SIGTRAP


def before_stop() -> None:
    if link.Driving.depth or not state.hook or not gdb.selected_thread():
        return
    state.label = ""
    if stop_signal() not in (signal.SIGTRAP, signal.SIGINT):
        return  # resuming would deliver it
    with link.Driving.by_us():
        is_ours_to_report = settle(stop_signal() == signal.SIGINT and is_simulating())
    if is_ours_to_report:
        report()
    elif pc() in breakpoints.plain_addresses:
        # Which breakpoint it is, if any, is known only from the event that follows.
        state.owes_report = True
        set_quiet(True)
    else:
        note_focus()


def stop_at_kernel() -> None:
    """After attaching."""
    if is_simulating():
        with link.Driving.by_us():
            settle(is_interrupted=True)
        report()


def on_stop(event: gdb.StopEvent) -> None:
    hit = [each for each in getattr(event, "breakpoints", []) if each.visible]
    loud = [each for each in hit if not (each.silent or (each.commands or "").startswith("silent"))]
    if loud:
        state.label = (
            f"{'Temporary breakpoint' if loud[0].temporary else 'Breakpoint'} {loud[0].number}, "
        )
    else:
        state.label = None if hit else ""
    if state.owes_report:
        state.owes_report = False
        set_quiet(False)
        report()


def install() -> None:
    gdb.events.stop.connect(on_stop)
