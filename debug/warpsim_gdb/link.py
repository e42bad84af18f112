"""Reads and writes the memory through which gdb and the simulator talk."""

from collections.abc import Iterator
from contextlib import contextmanager

import gdb

from .layout import SHADOWS, STAGE_ADDRESS, Link


def read(address: int, count: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, count)) if count else b""


def write(address: int, data: bytes) -> None:
    if data:
        gdb.selected_inferior().write_memory(address, data)


def is_readable(address: int) -> bool:
    try:
        read(address, 1)
    except gdb.error:
        return False
    return True


def exists() -> bool:
    """It does from the program's first CUDA call on."""
    return is_readable(STAGE_ADDRESS)


def address_of(field: str) -> int:
    return STAGE_ADDRESS + int(getattr(Link, field).offset)


def get(field: str) -> int:
    return int.from_bytes(read(address_of(field), 8), "little")


def put(field: str, value: int) -> None:
    write(address_of(field), value.to_bytes(8, "little"))


def text(field: str) -> str:
    data = read(address_of(field), getattr(Link, field).size)
    return data.partition(b"\0")[0].decode(errors="replace")


def evaluate(expression: str) -> gdb.Value:
    with gdb.with_parameter("language", "c"):
        return gdb.parse_and_eval(expression)


def set_register(name: str, value: int) -> None:
    gdb.newest_frame().select()
    evaluate(f"${name} = {value}")


def symbol(name: str) -> int:
    return int(evaluate(f"(unsigned long) &{name}"))


def is_at_device_thread() -> bool:
    return gdb.selected_thread() is not None and gdb.newest_frame().pc() in SHADOWS


def is_device_frame_selected() -> bool:
    return is_at_device_thread() and gdb.selected_frame().pc() in SHADOWS


class Driving:
    """Whether the stops that come are ones that the extension has caused."""

    depth = 0

    @classmethod
    @contextmanager
    def by_us(cls) -> Iterator[None]:
        cls.depth += 1
        try:
            yield
        finally:
            cls.depth -= 1


def request(command: str) -> str:
    """Runs a command of debug/commands.c, and gives its output."""
    write(address_of("request"), command.encode()[: Link.request.size - 1] + b"\0")
    with Driving.by_us(), gdb.with_parameter("scheduler-locking", "on"):
        evaluate(f"((void (*)(void)) {symbol('warpsim_debug_command')})()")
    reply = read(get("reply_address"), get("reply_bytes")).decode(errors="replace")
    if not get("is_done"):
        raise gdb.GdbError(reply)
    return reply


def after_call(event: object) -> None:
    """gdb 13 cannot write vector registers on a CPU with AMX. After a call it restores those that
    have changed, which debug/commands.c sees to, and those that it has not read since."""
    if isinstance(event, gdb.InferiorCallPostEvent) and gdb.selected_thread():
        gdb.newest_frame().read_register("xmm0").fetch_lazy()


def install() -> None:
    gdb.events.inferior_call.connect(after_call)
