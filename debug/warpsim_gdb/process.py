"""Follows the debugged process, and joins it as its libraries are loaded."""

import os
from dataclasses import fields

import gdb

from . import (
    breakpoints,
    commands,
    frames,
    hooks,
    link,
    previews,
    registers,
    settings,
    stops,
    views,
    visits,
)
from .layout import Event, Hook

PARTS = (link, settings, commands, registers, views, frames, breakpoints, stops, visits, hooks)


class EventBreakpoint(gdb.Breakpoint):
    """Where the simulator calls on gdb."""

    def stop(self) -> bool:
        if link.get("event") != Event.MODULE:
            return True
        link.put("knows_module", link.get("module_address") in previews.loaded())
        settings.tell_simulator()
        breakpoints.refresh()
        return False


event_breakpoints: list[EventBreakpoint] = []


def join(objfile: gdb.Objfile) -> None:
    name = os.path.basename(objfile.filename or "")
    if name.startswith("libcudart.so"):
        try:
            stops.state.hook = link.symbol("warpsim_debugger")
        except gdb.error:
            return  # NVIDIA's, whose calls go to ours
        link.write(stops.state.hook + Hook.IS_WANTED, b"\1")
    elif name == "libwarpsim_debug.so":
        stops.state.event = link.symbol("warpsim_debug_event")
        stops.state.resume = link.symbol("warpsim_debug_resume")
        event_breakpoints.append(EventBreakpoint(f"*{stops.state.event}", internal=True))
        event_breakpoints[-1].silent = True
    else:
        previews.add(objfile.filename or "")


def forget_process() -> None:
    while event_breakpoints:
        event_breakpoints.pop().delete()
    for each in fields(stops.State):
        setattr(stops.state, each.name, getattr(stops.State(), each.name))
    registers.published.clear()
    frames.Filter.enabled = False
    breakpoints.refresh()


def on_new_thread(event: gdb.NewThreadEvent) -> None:
    thread = event.inferior_thread
    if len(thread.inferior.threads()) == 1:
        breakpoints.refresh()


def start() -> None:
    for module in PARTS:
        module.install()
    gdb.execute("set breakpoint pending on")  # for code that the program loads by itself
    gdb.execute("set print asm-demangle on")
    gdb.execute("set unwindonsignal on")  # a call of a device function faults
    gdb.events.new_objfile.connect(lambda event: join(event.new_objfile))
    gdb.events.new_thread.connect(on_new_thread)
    gdb.events.exited.connect(lambda _: forget_process())
    gdb.events.gdb_exiting.connect(lambda _: previews.folder.cleanup())
    for objfile in gdb.objfiles():
        join(objfile)
    if gdb.selected_inferior().pid == 0:
        return
    if not stops.state.hook:
        gdb.write("warpsim: this process has not loaded warpsim's libcudart\n", gdb.STDERR)
    settings.tell_simulator()
    breakpoints.refresh()
    stops.stop_at_kernel()
