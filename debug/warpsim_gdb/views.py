"""How device code looks: its instructions, and pointers into its windows."""

import re

import gdb
import gdb.disassembler

from . import layout, link


class PtxDisassembler(gdb.disassembler.Disassembler):
    def __call__(
        self, info: gdb.disassembler.DisassembleInfo
    ) -> gdb.disassembler.DisassemblerResult | None:
        if info.address not in layout.SHADOWS:
            return None
        slot = info.address - info.address % layout.SLOT_BYTES
        offset = int.from_bytes(link.read(slot + layout.SLOT_TEXT, 4), "little")
        text = gdb.Value(slot + offset).cast(gdb.lookup_type("char").pointer()).string()
        if link.exists() and slot == link.get("pc") and re.search(r"\d", link.text("operands")):
            text += f"  //{link.text('operands')}"
        return gdb.disassembler.DisassemblerResult(slot + layout.SLOT_BYTES - info.address, text)


class WindowPointer:
    def __init__(self, text: str) -> None:
        self.text = text

    def to_string(self) -> str:
        return self.text


def window_pointer(value: gdb.Value) -> WindowPointer | None:
    if value.type.strip_typedefs().code != gdb.TYPE_CODE_PTR or value.is_optimized_out:
        return None
    for space, start in layout.WINDOWS.items():
        if 0 <= (offset := int(value) - start) < 2**32:
            return WindowPointer(f"(@{space} {value.type}) {offset:#x}")
    return None


def install() -> None:
    gdb.disassembler.register_disassembler(PtxDisassembler("ptx"))  # type: ignore[arg-type]
    gdb.pretty_printers.append(window_pointer)
