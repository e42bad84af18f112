"""`cuda`, `info cuda` and `print`. The first two pass their work on to debug/commands.c."""

import inspect
import re

import gdb

from . import frames, layout, link, registers, stops, visits

NO_FOCUS = "Focus not set on any active CUDA kernel."
COORDINATES = ["kernel", "grid", "block", "thread", "device", "sm", "warp", "lane"]
LISTINGS = [
    *("devices", "sms", "warps", "lanes", "kernels", "blocks", "threads", "contexts"),
    *("launch trace", "launch children", "waits", "watchpoints"),
]


def usage_of(command: gdb.Command) -> gdb.GdbError:
    return gdb.GdbError(inspect.cleandoc(command.__doc__ or "").partition("\n")[2])


def select_showing_thread() -> None:
    """The host's thread that stands in for the focus, if the user has gone to another."""
    selected = gdb.selected_thread()
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        if link.is_at_device_thread():
            return
    selected.switch()
    raise gdb.GdbError(NO_FOCUS)


def move_focus(argument: str) -> None:
    has_focus = link.get("pc")
    if has_focus and not link.is_at_device_thread():
        select_showing_thread()
    registers.write_back()
    if reply := link.request(f"focus {argument}"):
        gdb.write(reply)
        return
    if not has_focus:
        visits.begin()
    link.write(link.get("sp"), link.read(link.get("stack_address"), link.get("stack_bytes")))
    link.set_register("sp", link.get("sp"))
    link.set_register("pc", link.get("pc"))
    if not stops.note_focus():
        gdb.write("CUDA focus unchanged.\n")
    header, line = stops.describe_frame()
    gdb.write(line or header)
    gdb.write(link.text("message"))


def watch(expression: str) -> None:
    value = gdb.parse_and_eval(with_spaces_resolved(expression))
    if value.address is None:
        raise gdb.GdbError(f"{expression} is not in global or shared memory.")
    reply = link.request(f"watch {int(value.address)} {value.type.sizeof} {expression}")
    stops.state.watched_types[int(reply.split()[2].rstrip(":"))] = value.address
    gdb.write(reply)


def show_host() -> None:
    stops.end_visit()
    frames.select_host()
    gdb.execute("frame")


class Cuda(gdb.Command):
    """See or move the CUDA focus, or watch device memory.
    Usage: cuda COORDINATE...        see the focus, as in `cuda kernel block thread`
           cuda COORDINATE VALUE...  move it, as in `cuda block 1 thread (3,0,0)`
           cuda cycle                see the cycle of the focus's SM
           cuda host                 select the host's frame that is waiting for the GPU
           cuda watch EXPRESSION     stop a thread that writes there, in global or shared memory
           cuda unwatch NUMBER
    The coordinates are kernel, grid, block, thread, device, sm, warp and lane."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        verb, _, rest = argument.strip().partition(" ")
        is_known = re.match("|".join([*COORDINATES, "(cycle|unwatch)$"]), verb)
        if not (is_known or (verb == "watch" and rest) or argument.strip() == "host"):
            raise usage_of(self)
        if not link.exists():
            raise gdb.GdbError(NO_FOCUS)
        try:
            if verb == "watch":
                watch(rest)
            elif verb == "host":
                show_host()
            elif verb in ("cycle", "unwatch"):
                gdb.write(link.request(f"{verb} {rest}"))
            else:
                move_focus(argument)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None

    def complete(self, text: str, word: str | None) -> list[str]:
        words = [*COORDINATES, "cycle", "host", "watch", "unwatch"]
        return [each for each in words if each.startswith(word or "")]


class InfoCuda(gdb.Command):
    """List what is on the GPUs.
    Usage: info cuda LIST [COORDINATE VALUE]...
    The lists are devices, sms, warps, lanes, kernels, blocks, threads, contexts, launch trace,
    launch children, waits (what each warp is waiting for) and watchpoints.
    The coordinates are kernel, grid, block, thread, device, sm, warp, lane and breakpoint.
    A value is a number, (x,y,z), current or all."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = argument.split()
        count = 2 if words[:1] == ["launch"] else 1
        names = [name for name in LISTINGS if name.startswith(" ".join(words[:count]))]
        if len(names) != 1:
            raise usage_of(self)
        if not link.exists():
            gdb.write(f"No CUDA {'kernels' if count == 2 else names[0]}.\n")
            return
        gdb.write(link.request(" ".join([names[0], *words[count:]])))

    def complete(self, text: str, word: str | None) -> list[str]:
        start = len(text) - len(word or "")
        return [name[start:] for name in LISTINGS if name.startswith(text)]


class Window(gdb.Function):
    """$shared(OFFSET), $local(OFFSET) and $parameter(OFFSET) give an address in that space."""

    def __init__(self, space: str) -> None:
        super().__init__(space)
        self.start = layout.WINDOWS[space]

    def invoke(self, *offsets: gdb.Value) -> gdb.Value:
        if len(offsets) != 1:
            raise gdb.GdbError(f"Usage: {self.__doc__}")
        address = self.start + int(offsets[0]) % 2**32
        return gdb.Value(address).cast(gdb.lookup_type("void").pointer())


def with_spaces_resolved(expression: str) -> str:
    """Turns `(@shared int *)0x20` into `(int *)$shared(0x20)`."""
    in_cast = r"(?:[^()]|\([^()]*\))*"

    def resolve(cast: re.Match[str]) -> str:
        outermost = re.findall(r"@(\w+)", cast["type"])[-1]
        plain = re.sub(r"@\w+", "", cast["type"])
        is_window = outermost in layout.WINDOWS
        return (
            f"({plain})${outermost}({cast['operand']})"
            if is_window
            else f"({plain}){cast['operand']}"
        )

    spaces = "shared|local|parameter|global|generic|constant"
    cast = rf"\((?P<type> *@(?:{spaces})\b{in_cast})\) *(?P<operand>[$\w]+|\({in_cast}\))"
    return re.sub(cast, resolve, expression)


class Print(gdb.Command):
    """Print the value of an expression.
    Usage: print [[OPTION]... --] [/FMT] [EXP]
    A cast may name a CUDA memory space, as in `print *(@shared int *)0x20`.
    The options are those of `set print`, as in `print -pretty -- x`. `help x` has the formats."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        count = gdb.history_count()
        try:
            gdb.execute(f"call {with_spaces_resolved(argument)}")
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        if gdb.history_count() == count:  # which is all that sets `call` apart
            gdb.write(f"${gdb.add_history(gdb.parse_and_eval('(void) 0'))} = void\n")


def install() -> None:
    Cuda("cuda", gdb.COMMAND_DATA)
    InfoCuda("info cuda", gdb.COMMAND_STATUS)
    Print("print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)
    for space in layout.WINDOWS:
        Window(space)
