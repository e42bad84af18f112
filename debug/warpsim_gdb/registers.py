"""$R0, $P0 and `info registers`. debug/registers.c says what they are."""

import ctypes
import re

import gdb

from . import layout, link

REGISTER_BYTES = ctypes.sizeof(layout.Register)

# The convenience variables that are set: where each is in the table, and the value that it got.
published: dict[str, tuple[int, int]] = {}


def table() -> list[layout.Register]:
    count = link.get("register_count")
    data = link.read(link.address_of("registers"), count * REGISTER_BYTES)
    return list((layout.Register * count).from_buffer_copy(data))


def publish() -> None:
    for name in published:
        gdb.set_convenience_variable(name, None)
    published.clear()
    for index, register in enumerate(table() if link.is_at_device_thread() else []):
        if re.fullmatch(r"[RP]\d+", name := register.name.decode()):
            value = gdb.Value(register.value).cast(gdb.lookup_type("int"))
            gdb.set_convenience_variable(name, value)
            published[name] = (index, int(value))


def write_back() -> None:
    """Passes on what `set $R0 = 1` has done."""
    for name, (index, original) in list(published.items()):
        value = gdb.convenience_variable(name)
        if value is not None and int(value) != original and link.exists():
            at = (
                link.address_of("registers") + index * REGISTER_BYTES + layout.Register.value.offset
            )
            link.write(at, (int(value) % 2**32).to_bytes(8, "little"))
            published[name] = (index, int(value))


def print_register(name: str, value: int) -> None:
    gdb.write(f"{name:<15}{value:<#19x} {value}\n")


class InfoRegisters(gdb.Command):
    """List registers and their contents.
    Usage: info registers [NAME]...
    At a CUDA thread, a name is $pc, the simulator's $R0 or $P0, or with -G a PTX register such as
    %rd5. `info registers system` lists the predicates. On the host, it is a register or a group."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not link.is_device_frame_selected():
            try:
                gdb.execute(f"info all-registers {argument or 'general'}")
            except gdb.error as error:
                raise gdb.GdbError(str(error)) from None
            return
        write_back()
        values = {"pc": link.get("pc")} | {each.name.decode(): each.value for each in table()}
        for word in argument.split() or [name for name in values if name[0] != "P"]:
            name = word.removeprefix("$")
            if word == "system":
                predicates = [each for each in values if each[0] == "P"]
                for predicate in predicates:
                    print_register(predicate, values[predicate])
                if not predicates:
                    gdb.write("This kernel has no predicates.\n")
            elif known := next((each for each in (name, f"%{name}") if each in values), None):
                print_register(known, values[known])
            elif re.fullmatch(r"%\w+|R\d+", name):
                gdb.write(f"{name:<15}<optimized out>\n")
            else:
                raise gdb.GdbError(
                    f"Invalid register `{name}'\nUsage: info registers [$R0 | %r1]..."
                )


def install() -> None:
    InfoRegisters("info registers", gdb.COMMAND_STATUS)
    gdb.events.cont.connect(lambda _: write_back())
