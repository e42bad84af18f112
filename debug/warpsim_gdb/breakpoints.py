"""Keeps the user's breakpoints off kernels' host stubs, the simulator's own functions and code that
is not loaded yet, and tells the simulator where they are."""

import re
from contextlib import suppress

import gdb

from . import conditions, frames, layout, link, previews

INTERFACE_NAMES = r"(__)?cu(da)?[A-Z]|nvtx|warpsim_"

# By a breakpoint's number and a location's address.
seen: set[tuple[int, int]] = set()
held_back: set[tuple[int, int]] = set()
# Of the breakpoints on the device, where none has commands.
plain_addresses: set[int] = set()
is_refreshing = False


def function_at(address: int) -> tuple[str, str]:
    """Its name, as both compilers would spell it, and its section."""
    with gdb.with_parameter("print demangle", True):
        text = gdb.execute(f"info symbol {address}", to_string=True)
    match = re.match(r"(.*?)(?: \+ \d+)? in section (\S+)", text)
    return (re.sub(r"_INTERNAL_\w+::", "", match[1]), match[2]) if match else ("", "")


def is_stub(name: str, on_device: set[tuple[str, str]]) -> bool:
    """Where a template takes a device lambda, the host has a wrapper, and so another name."""
    kernels = [kernel for kernel, section in on_device if section == ".kernels"]
    if re.search(r"\b__nv_h?dl_wrapper_t<", name):
        return name.partition("<")[0] in (kernel.partition("<")[0] for kernel in kernels)
    return name in kernels


def spare_simulator(point: gdb.Breakpoint) -> None:
    """It has functions with names such as `step` and `spin`, and so may the program."""
    locations = point.locations
    ours = [each for each in locations if frames.is_ours(each.address or 0)]
    for location in ours if len(ours) < len(locations) else []:
        if location.enabled and not re.match(INTERFACE_NAMES, location.function or ""):
            location.enabled = False


def settle_locations(point: gdb.Breakpoint) -> None:
    locations = point.locations
    on_device = [each for each in locations if each.address in layout.SHADOWS]
    functions = None
    for location in locations if on_device else []:
        key = (point.number, location.address)
        is_new = key not in seen
        seen.add(key)
        if location.address not in layout.SHADOWS:
            if location.enabled:
                functions = functions or {function_at(each.address) for each in on_device}
                if is_stub(function_at(location.address)[0], functions):
                    location.enabled = False
        elif previews.is_absent(location.address):
            if location.enabled or is_new:
                held_back.add(key)
            if location.enabled:
                location.enabled = False
        elif (is_new or key in held_back) and not location.enabled:
            held_back.discard(key)
            with suppress(gdb.error):  # its condition is not valid there
                location.enabled = True


def tell_simulator(points: list[gdb.Breakpoint]) -> None:
    table = []
    for point in points:
        least, most = conditions.bounds(point.condition or "")
        table += [
            layout.UserBreakpoint(
                each.address, point.number, bool(point.condition), tuple(least), tuple(most)
            )
            for each in point.locations
            if point.enabled and each.enabled and each.address in layout.SHADOWS
        ]
    del table[layout.MOST_BREAKPOINTS :]
    commanded = {each.address for point in points if point.commands for each in point.locations}
    plain_addresses.clear()
    plain_addresses.update({each.address for each in table} - commanded)
    if link.exists():
        link.write(link.address_of("breakpoints"), b"".join(map(bytes, table)))
        link.put("breakpoint_count", len(table))


def refresh(deleted: gdb.Breakpoint | None = None) -> None:
    global is_refreshing
    if is_refreshing:  # turning a location on or off is itself a change
        return
    is_refreshing = True
    try:
        points = [
            point
            for point in gdb.breakpoints()
            if point is not deleted and point.visible and point.type == gdb.BP_BREAKPOINT
        ]
        for point in points:
            spare_simulator(point)
            settle_locations(point)
        tell_simulator(points)
    finally:
        is_refreshing = False


def install() -> None:
    gdb.events.breakpoint_created.connect(lambda _: refresh())
    gdb.events.breakpoint_modified.connect(lambda _: refresh())
    gdb.events.breakpoint_deleted.connect(refresh)
