"""How device code looks: its instructions, its backtraces, and pointers into its windows."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import gdb
import gdb.disassembler
from gdb.FrameDecorator import FrameDecorator

from . import link


class PtxDisassembler(gdb.disassembler.Disassembler):
    def __call__(
        self, info: gdb.disassembler.DisassembleInfo
    ) -> gdb.disassembler.DisassemblerResult | None:
        if info.address not in link.SHADOWS:
            return None
        slot = info.address - info.address % link.SLOT_BYTES
        offset = int.from_bytes(link.read(slot + link.SLOT_TEXT, 4), "little")
        text = gdb.Value(slot + offset).cast(gdb.lookup_type("char").pointer()).string()
        if link.exists() and slot == link.get("pc") and re.search(r"\d", link.text("operands")):
            text += f"  //{link.text('operands')}"
        return gdb.disassembler.DisassemblerResult(slot + link.SLOT_BYTES - info.address, text)


def is_kernel(frame: gdb.Frame) -> bool:
    older = frame.older()
    return frame.pc() in link.SHADOWS and older is not None and older.pc() not in link.SHADOWS


def is_ours(frame: gdb.Frame) -> bool:
    library = gdb.solib_name(frame.pc()) or ""
    return bool(re.search(r"/lib(cudart|warpsim\w*)\.so[.\d]*$", library))


def is_of_simulator(frame: gdb.Frame) -> bool:
    """The call that the program has made is not."""
    older = frame.older()
    return is_ours(frame) and older is not None and is_ours(older)


class DeviceFrame(FrameDecorator):
    def function(self) -> str:
        frame = self.inferior_frame()
        return f"{frame.name()}{link.text('shape') if is_kernel(frame) else ''}"

    def address(self) -> int | None:
        """Where gdb itself would print one."""
        frame = self.inferior_frame()
        newer = frame.newer()
        if newer and newer.type() == gdb.INLINE_FRAME:
            return None
        return None if not newer and frame.find_sal().pc == frame.pc() else frame.pc()


class DeviceFrameFilter:
    """A thread's backtrace ends at its kernel, unless the user has gone up to the host's frames."""

    name, priority, enabled = "cuda", 100, True

    def filter(self, iterator: Iterator[Any]) -> Iterator[Any]:
        if gdb.selected_frame().pc() not in link.SHADOWS:
            return (each for each in iterator if not is_of_simulator(each.inferior_frame()))
        on_device = itertools.takewhile(lambda f: f.inferior_frame().pc() in link.SHADOWS, iterator)
        return map(DeviceFrame, on_device)


class WindowPointer:
    def __init__(self, text: str) -> None:
        self.text = text

    def to_string(self) -> str:
        return self.text


def window_pointer(value: gdb.Value) -> WindowPointer | None:
    if value.type.strip_typedefs().code != gdb.TYPE_CODE_PTR or value.is_optimized_out:
        return None
    for space, start in link.WINDOWS.items():
        if 0 <= (offset := int(value) - start) < 2**32:
            return WindowPointer(f"(@{space} {value.type}) {offset:#x}")
    return None


def filter_frames(is_on_device: bool) -> None:
    """gdb prints all backtraces a little differently while it has any filter."""
    DeviceFrameFilter.enabled = is_on_device


def install() -> None:
    gdb.disassembler.register_disassembler(PtxDisassembler("ptx"))  # type: ignore[arg-type]
    gdb.frame_filters[DeviceFrameFilter.name] = DeviceFrameFilter()
    filter_frames(False)
    gdb.pretty_printers.append(window_pointer)
