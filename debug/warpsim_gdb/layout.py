"""What gdb finds in the process, as in debug/layout.h. A test holds the two together."""

import ctypes
import enum
from ctypes import c_char, c_uint32, c_uint64

WINDOWS = {"shared": 0x170 << 32, "local": 0x171 << 32, "parameter": 0x172 << 32}
STAGE_ADDRESS = 0x173 << 32
SHADOWS = range(0x180 << 32, 0x200 << 32)
SLOT_GO_ON, SLOT_TEXT, SLOT_CALL, SLOT_BYTES = 2, 8, 14, 16
RESUME_NOPS = 1024
MOST_BREAKPOINTS = MOST_REGISTERS = 4096


class Event(enum.IntEnum):
    MODULE = 0
    STEP = 1
    BREAKPOINT = 2
    STOP = 3
    HOST_STOP = 4
    KERNEL_END = 5


class Hook(enum.IntEnum):
    """The offsets in libcudart/debugger.h's struct."""

    IS_WANTED = 0
    WANTS_STOP = 1
    SIMULATING_COUNT = 4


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
        *words("event module_address reply_address reply_bytes is_done"),
        *words("pc sp stack_address stack_bytes watch_number has_new_value"),
        ("new_value", c_char * 256),
        ("focus", c_char * 256),
        ("shape", c_char * 128),
        ("operands", c_char * 256),
        ("message", c_char * 4096),
        *words("register_count"),
        ("registers", Register * MOST_REGISTERS),
    )
