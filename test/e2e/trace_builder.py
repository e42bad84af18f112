"""Writes small traces as Accel-Sim's tracer does, and replays them."""

import lzma
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from harness import BUILD

ACCEL_SIM = BUILD / "bin" / "accel-sim.out"
ALL = 0xFFFFFFFF
GLOBAL = 0x7F0000000000
LOW_WINDOW, HIGH_WINDOW = 0x7F1001000000, 0x7F1003000000


@dataclass
class Op:
    """`text` is such as "R4 = FADD R2 R3". With no `pc` it follows the op before it."""

    text: str
    addresses: list[int] = field(default_factory=list)
    mask: int = ALL
    pc: int | None = None
    immediate: int = 0


def strided(first, stride, count=32):
    return [first + lane * stride for lane in range(count)]


def address_fields(addresses, mode):
    """The width is always 4, since it is not to be trusted."""
    if not addresses:
        return [0]
    deltas = [after - before for before, after in pairwise(addresses)]
    if mode == 0:
        return [4, 0, *(f"0x{address:016x}" for address in addresses)]
    if mode == 1 and len(set(deltas)) == 1:
        return [4, 1, hex(addresses[0]), deltas[0]]
    return [4, 2, hex(addresses[0]), *deltas]


@dataclass
class Kernel:
    """`blocks` has the ops of each warp, or None for a block that is left out. An EXIT is added."""

    blocks: list
    name: str = "k"
    version: str = "5"
    architecture: int = 70
    stream: int = 0
    mode: int = 1
    windows: tuple[int, int] = (HIGH_WINDOW, LOW_WINDOW)
    raw: bool = False
    xz: bool = False
    line_numbers: bool = False
    sm_ids: bool = False
    immediates: bool | None = None
    more_keys: tuple[str, ...] = ()

    @property
    def has_immediates(self):
        return self.version == "5" if self.immediates is None else self.immediates

    def header(self, number):
        warps = max(len(block) for block in self.blocks if block)
        keys = [
            f"kernel name = {self.name}",
            f"kernel id = {number}",
            f"grid dim = ({len(self.blocks)},1,1)",
            f"block dim = ({32 * warps},1,1)",
            "shmem = 8192",
            "nregs = 32",
            f"binary version = {self.architecture}",
            f"cuda stream id = {self.stream}",
            f"shmem base_addr = {self.windows[0]:#018x}",
            f"local mem base_addr = {self.windows[1]:#018x}",
            "nvbit version = 1.5.5",
            *[f"accelsim tracer version = {self.version}"] * bool(self.version),
            *["enable lineinfo = 1"] * self.line_numbers,
            *self.more_keys,
        ]
        comment = "#traces format = PC mask" + " immediate" * self.has_immediates
        return [*(f"-{key}" for key in keys), "", comment, ""]

    def warp_lines(self, block, warp, ops):
        has_ids = self.raw or self.version in ("", "1.2")
        ids = [block, 0, 0, warp] * has_ids + [17, 3] * self.sm_ids
        pc = -16
        for given in [*ops, "EXIT"] if ops else []:
            op = Op(given) if isinstance(given, str) else given
            pc = pc + 16 if op.pc is None else op.pc
            result, _, rest = op.text.rpartition(" = ")
            opcode, *sources = rest.split()
            fields = [
                *ids,
                *[100 + pc // 16] * self.line_numbers,
                f"{pc:04x} {op.mask:08x}",
                f"1 {result}" if result else 0,
                opcode,
                len(sources),
                *sources,
                *address_fields(op.addresses, self.mode),
                *[op.immediate] * self.has_immediates,
            ]
            yield "".join(f"{item} " for item in fields)

    def body(self):
        blocks = {
            number: [list(self.warp_lines(number, *warp)) for warp in enumerate(block)]
            for number, block in enumerate(self.blocks)
            if block
        }
        if self.raw:
            warps = [warp for block in blocks.values() for warp in block]
            return [line for turn in zip_longest(*reversed(warps)) for line in turn if line]
        lines = []
        for number, block in blocks.items():
            lines += ["#BEGIN_TB", "", f"thread block = {number},0,0", ""]
            for warp, own in enumerate(block):
                lines += [f"warp = {warp}", f"insts = {len(own)}", *own, ""]
            lines += ["#END_TB", ""]
        return lines

    def write(self, folder, number):
        name = f"kernel-{number}.trace" + "g" * (not self.raw) + ".xz" * self.xz
        text = "".join(f"{line}\n" for line in self.header(number) + self.body()).encode()
        (folder / name).write_bytes(lzma.compress(text, preset=0) if self.xz else text)
        return name


def one_warp(*ops, **settings):
    return Kernel([[list(ops)]], **settings)


def write_traces(sim, *entries, list_name="kernelslist.g"):
    """Each entry is a kernel, or a line for the list. Gives the folder."""
    folder = sim.folder / "traces"
    folder.mkdir(exist_ok=True)
    lines, count = [], 0
    for entry in entries:
        count += isinstance(entry, Kernel)
        lines.append(entry.write(folder, count) if isinstance(entry, Kernel) else entry)
    (folder / list_name).write_text("".join(f"{line}\n" for line in lines))
    return folder


def replay(sim, traces, *flags, sets=(), env=None):
    return sim.simulate("replay", flags, sets, [traces], env)


def counters_of(result):
    return [launch["counters"] for launch in result.launches]


def last_in_log(log, name):
    *_, last = (line for line in log.splitlines() if line.startswith(f"{name} = "))
    return int(last.split(" = ")[1])
