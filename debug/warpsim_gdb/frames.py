"""Hides the simulator's frames, which lie between a kernel's and the host's."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import gdb
from gdb.FrameDecorator import FrameDecorator

from . import link
from .layout import SHADOWS


def is_kernel(frame: gdb.Frame) -> bool:
    older = frame.older()
    return frame.pc() in SHADOWS and (older is None or older.pc() not in SHADOWS)


def is_ours(address: int) -> bool:
    return bool(re.search(r"/lib(cudart|warpsim\w*)\.so[.\d]*$", gdb.solib_name(address) or ""))


def is_of_simulator(frame: gdb.Frame) -> bool:
    """The call that the program has made is not."""
    older = frame.older()
    return is_ours(frame.pc()) and older is not None and is_ours(older.pc())


def innermost_first() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


def outermost_of_ours() -> gdb.Frame:
    """Its caller is the program."""
    Limit.lift()
    return [gdb.newest_frame(), *(each for each in innermost_first() if is_ours(each.pc()))][-1]


def select_host() -> None:
    ours = outermost_of_ours()
    caller = ours.older() if is_ours(ours.pc()) else None
    (caller or ours).select()


class Limit:
    """Ends the stack at the kernel. It cuts other threads' too, so it lasts for one command."""

    SETTING = "backtrace limit"
    users: int | None = None
    is_set = False

    @classmethod
    def set(cls) -> None:
        cls.lift()
        if link.is_device_frame_selected():
            on_device = itertools.takewhile(lambda each: each.pc() in SHADOWS, innermost_first())
            count = len(list(on_device))
            cls.users, cls.is_set = int(gdb.parameter(cls.SETTING) or 0) or None, True
            gdb.set_parameter(cls.SETTING, count)

    @classmethod
    def lift(cls) -> None:
        if cls.is_set:
            cls.is_set = False
            gdb.set_parameter(cls.SETTING, cls.users or "unlimited")


class ShownFrame(FrameDecorator):
    def function(self) -> str:
        frame = self.inferior_frame()
        return f"{frame.name() or '??'}{link.text('shape') if is_kernel(frame) else ''}"

    def address(self) -> int | None:
        """Where gdb itself would print one."""
        frame = self.inferior_frame()
        newer = frame.newer()
        if newer and newer.type() == gdb.INLINE_FRAME:
            return None
        return None if not newer and frame.find_sal().pc == frame.pc() else frame.pc()


class Filter:
    """A thread's backtrace ends at its kernel, unless the user has gone up to the host's frames.
    gdb prints all backtraces a little differently while any filter is enabled."""

    name, priority, enabled = "cuda", 100, False

    def filter(self, iterator: Iterator[Any]) -> Iterator[Any]:
        shown: Iterator[Any]
        if link.is_device_frame_selected():
            shown = itertools.takewhile(lambda f: f.inferior_frame().pc() in SHADOWS, iterator)
        else:
            shown = (each for each in iterator if not is_of_simulator(each.inferior_frame()))
        return map(ShownFrame, shown)


def install() -> None:
    gdb.frame_filters[Filter.name] = Filter()
    # `step` goes over the runtime's calls, as it does over NVIDIA's, which have no lines.
    for files in ("libcudart/*", "libcudart/*/*"):
        gdb.execute(f"skip -gfile {files}", to_string=True)
    # After a command that fails, gdb runs no hook.
    gdb.events.before_prompt.connect(lambda *_: Limit.lift())
    gdb.events.cont.connect(lambda _: Limit.lift())
