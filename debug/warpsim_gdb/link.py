"""The memory through which gdb and the simulator talk, as in debug/layout.h."""

import ctypes
import enum
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char, c_uint32, c_uint64

import gdb

WINDOWS = {"shared": 0x170 << 32, "local": 0x171 << 32, "parameter": 0x172 << 32}
STAGE_ADDRESS = 0x173 << 32
SHADOWS = range(0x180 << 32, 0x200 << 32)
SLOT_GO_ON, SLOT_TEXT, SLOT_CALL, SLOT_BYTES = 2, 8, 14, 16
MOST_BREAKPOINTS = MOST_REGISTERS = 4096


class Event(enum.IntEnum):
    MODULE = 0
    STEP = 1
    BREAKPOINT = 2
    STOP = 3
    HOST_STOP = 4
    KERNEL_END = 5


class Hook(enum.IntEnum):
    """The bytes of libcudart/debugger.h's struct."""

    IS_WANTED = 0
    WANTS_STOP = 1
    IS_SIMULATING = 2


class UserBreakpoint(ctypes.Structure):
    _fields_ = (
        ("address", c_uint64),
        ("number", c_uint32),
        ("is_conditional", c_uint32),
        ("least", c_uint32 * 6),
        ("most", c_uint32 * 6),
    )


class Register(ctypes.Structure):
    _fields_ = (("name", c_char * 24), ("value", c_uint64), ("bytes", c_uint64))


def words(names: str) -> list[tuple[str, type[c_uint64]]]:
    return [(name, c_uint64) for name in names.split()]


class Link(ctypes.Structure):
    _fields_ = (
        *words("breaks_on_launch break_cycle coalesces has_stopped knows_module breakpoint_count"),
        ("breakpoints", UserBreakpoint * MOST_BREAKPOINTS),
        ("request", c_char * 1024),
        *words("event module_address reply_address reply_bytes pc sp stack_address stack_bytes"),
        *words("watch_number has_new_value"),
        ("new_value", c_char * 256),
        ("focus", c_char * 256),
        ("shape", c_char * 128),
        ("operands", c_char * 256),
        ("message", c_char * 4096),
        *words("register_count"),
        ("registers", Register * MOST_REGISTERS),
    )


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


def symbol(name: str) -> int:
    return int(evaluate(f"(unsigned long) &{name}"))


def is_at_device_thread() -> bool:
    return gdb.selected_thread() is not None and gdb.newest_frame().pc() in SHADOWS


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
        is_done = evaluate(f"((int (*)(void)) {symbol('warpsim_debug_command')})()")
    reply = read(get("reply_address"), get("reply_bytes")).decode(errors="replace")
    if not is_done:
        raise gdb.GdbError(reply)
    return reply
