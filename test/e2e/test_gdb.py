"""Drives real gdb. The forms of the output are those of cuda-gdb's manual."""

import ctypes
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from harness import BUILD, CACHE, HANG_SECONDS, PROGRAMS, ROOT, WARPSIM, marked_lines, passed

pytestmark = pytest.mark.plain_build

LINES = marked_lines("debugged", "LINE")
DEBUG = ("-g", "-G", "-O0", "--extended-lambda")
MARK = "=gdb= "
# To read the C library's symbols, and to index the simulator's, would take most of a session.
QUICK_SYMBOLS = (
    "debug-file-directory",
    f"index-cache directory {CACHE}/gdb",
    "index-cache enabled on",
)


def at(name):
    return f"debugged.cu:{LINES[name]}"


def arguments(script):
    commands = [line.strip() for line in script.strip().splitlines()]
    pairs = (("-ex", f"echo {MARK}{command}\\n", "-ex", command) for command in commands)
    start = ["-q", "-nx", "-batch", *(f"-iex=set {setting}" for setting in QUICK_SYMBOLS)]
    return [*start, *(word for pair in pairs for word in pair)]


class Transcript:
    """What each command printed. A command that is repeated gives its answers in turn."""

    def __init__(self, text):
        assert "Python Exception" not in text, text
        assert "Traceback" not in text, text
        assert "Cannot insert breakpoint" not in text, text
        self.text = text
        self.start, *parts = text.split(MARK)
        self.answers = [part.partition("\n")[::2] for part in parts]

    def __call__(self, command):
        while self.answers:
            asked, answer = self.answers.pop(0)
            if asked == command:
                return answer
        pytest.fail(f"no further `{command}` in:\n{self.text}")

    def value(self, expression):
        return re.sub(r"^\$\d+ = ", "", self(f"print {expression}").strip())

    def rows(self, command):
        return [line.split() for line in self(command).splitlines()]

    def line(self, command):
        """The mark of the source line at which it ends."""
        answer = self(command)
        marks = re.findall(r"// LINE (.*)", answer)
        assert marks, answer
        return marks[-1]


@contextmanager
def started(sim, *command, env=None):
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=sim.folder,
        env=sim.environment(env),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def debug(sim, script, *target, flags=(), env=None):
    with started(sim, WARPSIM, "gdb", *flags, *arguments(script), *target, env=env) as gdb:
        return Transcript(gdb.communicate(timeout=HANG_SECONDS)[0])


def read_pid(process):
    for line in process.stdout:
        if match := re.match(r"pid (\d+)", line):
            return int(match[1])
    pytest.fail("the program never said its pid")


def focus(block, thread, kernel=0):
    """Blocks go to the SMs in turn, so each of a few is the first on the SM of its number."""
    return (
        f"[Switching focus to CUDA kernel {kernel}, grid {kernel + 1}, block ({block},0,0), "
        f"thread ({thread},0,0), device 0, sm {block}, warp {thread // 32}, lane {thread % 32}]\n"
    )


def tour_result(i):
    """As debugged.cu computes it."""
    parity = (i ^ 1) ** 2 if i % 2 else 15
    return i + 10 + 6 + parity + 1000 + 3 + 102 + 0 + 40 + 1


RESULTS = f"results {tour_result(0)} {tour_result(15)} {tour_result(255)}\n"


@pytest.fixture
def program(cuda_any):
    return cuda_any.build("debugged", *DEBUG)


def load(module):
    """One of the extension's that needs no gdb."""
    spec = importlib.util.spec_from_file_location(module, ROOT / f"debug/warpsim_gdb/{module}.py")
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded


def assert_counters_are_as_alone(sim, program, *args):
    debugged = json.loads((sim.folder / "debugged.json").read_text())["launches"]
    alone = passed(sim.run(program, *args)).launches
    assert [each["counters"] for each in debugged] == [each["counters"] for each in alone]


def test_stops_steps_and_reads_without_changing_a_counter(sim, program):
    script = f"""
        break tour if threadIdx.x == 15 && blockIdx.x == 2
        tbreak {at("after barrier")} if i == 143
        info breakpoints
        run
        print threadIdx
        print blockIdx.x * blockDim.x + gridDim.x + warpSize
        print p
        print square
        next
        next
        print square + 1
        continue
        info breakpoints
        print &array
        print array[0]@4
        print *(@shared int*)0x34
        print *(int*)$shared(0x34)
        print fixed
        print outer_shared
        print bias
        print weights
        next
        print *neighbour
        break my_class::my_method if threadIdx.x == 15 && blockIdx.x == 2
        continue
        print *this
        print base
        step
        backtrace
        frame 2
        info locals
        up
        frame 1
        up 9
        frame 3
        frame apply all -q print 1
        return
        frame 0
        finish
        finish
        next
        step
        step
        backtrace
        delete
        until {LINES["odd"]}
        info cuda lanes
        cuda lane 14
        next
        step
        finish
        advance {LINES["after store"]}
        print out[i]
        x/4i $pc-32
        info registers $R0 $R1 %r1
        stepi
        stepi 2
        nexti
        cuda host
        print host_only
        backtrace
        continue
    """
    out = debug(sim, script, "--args", program, flags=["--stats", "debugged.json"])
    listed = out("info breakpoints")
    assert re.search(rf"1\.\d +y .* in tour\(int\*, point, int\) at .*{at('first')}\n", listed)
    assert re.search(r"1\.\d +n .* in tour\(", listed), "the host's stub"
    hit = out("run")
    assert f"{focus(2, 15)}\nBreakpoint 1, tour<<<(4,1,1),(64,1,1)>>> (out=0x" in hit
    assert re.search(rf", p=\.\.\., n=1000\) at .*{at('first')}\n{LINES['first']}\t", hit)
    assert out.value("threadIdx") == "{x = 15, y = 0, z = 0}"
    assert out.value("blockIdx.x * blockDim.x + gridDim.x + warpSize") == "164"
    assert out.value("p") == "{x = 5, y = 0.5, z = 0.25}"
    assert out.value("square") == "<optimized out>"
    assert [out.line("next"), out.line("next")] == ["square", "store shared"]
    assert out.value("square + 1") == str(143**2 + 1)
    assert "Temporary breakpoint 2, tour<<<" in out("continue")
    assert " del " not in out("info breakpoints")
    # It follows 40 bytes of static shared memory, and is aligned to 16.
    assert out.value("&array") == "(@shared int (*)[0]) 0x30"
    assert out.value("array[0]@4") == "{16384, 16641, 16900, 17161}"
    assert out.value("*(@shared int*)0x34") == out.value("*(int*)$shared(0x34)") == "16641"
    assert out.value("fixed") == "{0, 1, 2, 3, 4, 5, 6, 7}"
    assert out.value("outer_shared") == "{40, 41}"
    assert (out.value("bias"), out.value("weights")) == ("3", "{1.5, 2.5}")
    assert out.value("*neighbour") == str(142**2)
    assert "Breakpoint 3, my_class::my_method (this=" in out("continue")
    assert (out.value("*this"), out.value("base")) == ("{base = 143}", "143")
    assert out("step").startswith("twice<int> (value=5) at ")
    frames = out("backtrace").splitlines()
    assert [re.search(r"(\S+) \(.*:(\d+)$", frame).groups() for frame in frames] == [
        ("twice<int>", str(LINES["twice"])),
        ("my_class::my_method", str(LINES["method"])),
        ("tour<<<(4,1,1),(64,1,1)>>>", str(LINES["call"])),
    ]
    assert out.line("frame 2") == "call"
    # Nothing reads `square` any more, so its register has long been another's.
    expected = {"i = 143", "square = 20449", "local = {1, 2, 2.5}", "object = {base = 143}"}
    assert expected <= set(out("info locals").splitlines())
    assert "Initial frame selected" in out("up")
    assert out.line("up 9") == "call"
    assert out("frame 3") == "No frame at level 3.\n"
    assert len(out.rows("frame apply all -q print 1")) == 3
    assert "cannot `jump` or `return`" in out("return")
    assert out("finish").endswith(" = 10\n")
    assert out("finish").endswith(" = 153\n")
    assert [out.line("next"), out.line("step"), out.line("step")] == ["loop", "body", "inlined"]
    assert out("backtrace").startswith("#0  successor (before=0) at ")
    assert out.line(f"until {LINES['odd']}") == "odd"
    states = [row[-4] for row in out.rows("info cuda lanes")[2:]]
    assert states == ["divergent", "active"] * 16
    assert out("cuda lane 14").startswith(focus(2, 14))
    out("finish")
    assert out.value("out[i]") == str(tour_result(142) - 1), "a store that is still pending"
    code = out("x/4i $pc-32").splitlines()
    assert re.search(r">:\tst\.u32 \[%rd\d+\], %r\d+$", code[1])
    pc = int(re.match(r"=> (0x\w+) <tour\(int\*, point, int\)\+\d+>:\t", code[2])[1], 16)
    registers = out.rows("info registers $R0 $R1 %r1")
    assert [row[0] for row in registers] == ["R0", "R1", "%r1"]
    assert registers[2][1:] == ["0x8e", "142"]
    stepped = [int(out(command).split()[0], 16) - pc for command in ("stepi", "stepi 2", "nexti")]
    assert stepped == [16, 48, 64]
    assert out.line("cuda host") == "copy"
    assert out.value("host_only") == "107"
    called = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+)", out("backtrace"), re.MULTILINE)
    assert (called[0], called[-2:], len(called)) == ("tour", ["cudaMemcpy", "main"], 3)
    assert RESULTS in out("continue")
    assert_counters_are_as_alone(sim, program)


def test_lists_and_moves_the_focus(sim, program):
    script = f"""
        break {at("store global")}
        break {at("after barrier")} if blockIdx.x == 1
        disable 1
        run
        enable 1
        cuda block 1 thread 3
        cuda device sm warp lane block thread
        cuda kernel block thread
        cuda kernel
        cuda thread (15)
        print i
        cuda device 0 sm 2 warp 1 lane 3
        print threadIdx.x + 100 * blockIdx.x
        cuda block 9
        cuda kernel 0 block 1,0,0 thread 0
        info cuda devices
        info cuda sms
        info cuda warps
        info cuda lanes lane 2
        info cuda kernels
        info cuda blocks
        info cuda threads
        info cuda threads breakpoint all block 1 warp 0
        info cuda threads breakpoint 2 lane 1
        info cuda threads breakpoint 1
        info cuda contexts
        info cuda launch trace
        info cuda launch children
        set cuda coalescing off
        info cuda blocks
        info cuda threads block 3 thread 40
        info functions twice
        set demangle-style none
        info functions twice
        set demangle-style auto
        delete
        break int twice<int>(int)
        continue
        cuda
        cuda thread (1
        cuda thread 1 lane
        cuda watch
        info cuda
        info cuda warps sm
        info registers $nonsense
        print twice<int>(1)
        hbreak tour
        set cuda
        set cuda break_on_launch
        set cuda break_on_launch sometimes
        set cuda break_on_cycle -4
        show cuda coalescing
        delete
        continue
    """
    shim = sim.folder / "no_extended_state.so"
    passed(sim.execute("cc", "-shared", "-fPIC", "-o", shim, PROGRAMS / "no_extended_state.c"))
    out = debug(sim, script, "--args", program, env={"LD_PRELOAD": shim})
    assert "extended state" not in out.text
    assert out("cuda block 1 thread 3").startswith(f"{focus(1, 3)}{LINES['after barrier']}\t")
    assert (
        out("cuda device sm warp lane block thread")
        == "block (1,0,0), thread (3,0,0), device 0, sm 1, warp 0, lane 3\n"
    )
    assert out("cuda kernel block thread") == "kernel 0, block (1,0,0), thread (3,0,0)\n"
    assert out("cuda kernel") == "kernel 0\n"
    assert out("cuda thread (15)").startswith(focus(1, 15))
    assert out.value("i") == "79"
    assert out("cuda device 0 sm 2 warp 1 lane 3").startswith(focus(2, 35))
    assert out.value("threadIdx.x + 100 * blockIdx.x") == "235"
    assert "CUDA focus unchanged" in out("cuda block 9")
    assert out("cuda kernel 0 block 1,0,0 thread 0").startswith(focus(1, 0))
    *device, mask = out.rows("info cuda devices")[1]
    assert " ".join(device) == "* 0 01:00.0 A100 warpsim sm_80 108 64 32 255"
    assert int(mask, 16) == 0b1111
    warps = "0x0000000000000003"
    sms = [["Device", "0"], ["0", warps], ["*", "1", warps], ["2", warps], ["3", warps]]
    assert out.rows("info cuda sms")[1:] == sms
    _, group, first, second = out.rows("info cuda warps")
    assert group == ["Device", "0", "SM", "1"]
    assert " ".join(first[:4] + first[5:]) == "* 0 0xffffffff 0x00000000 0 (1,0,0) (0,0,0)"
    assert second[-1] == "(32,0,0)"
    lane = out.rows("info cuda lanes lane 2")[2]
    assert lane[:2] + lane[3:] == ["2", "active", "(2,0,0)", "None"]
    kernel = " ".join(out.rows("info cuda kernels")[1])
    assert re.fullmatch(
        r"\* 0 - 0 1 Active 0x0+f \(4,1,1\) \(64,1,1\) tour\(out=0x\w+, p=\.\.\., n=1000\)", kernel
    )
    assert " ".join(out.rows("info cuda blocks")[2]) == "* (0,0,0) (3,0,0) 4 running"
    assert sum(int(row[-4]) for row in out.rows("info cuda threads")[2:]) == 256
    assert len(out.rows("info cuda threads breakpoint all block 1 warp 0")) == 2 + 32
    rows = out.rows("info cuda threads breakpoint 2 lane 1")
    place = ["0", "1", "0", "1", "debugged.cu", str(LINES["after barrier"])]
    assert ["(1,0,0)", "(1,0,0)", *place] in [row[:2] + row[3:] for row in rows]
    assert out("info cuda threads breakpoint 1") == "No CUDA threads.\n"
    assert out.rows("info cuda contexts")[1][2:] == ["0", "active"]
    assert " ".join(out.rows("info cuda launch trace")[1][:6]) == "* 0 0 0 1 Active"
    assert out("info cuda launch children") == "No CUDA kernels.\n"
    assert out.rows("info cuda blocks")[5] == ["(3,0,0)", "running", "0", "3"]
    assert out.rows("info cuda threads block 3 thread 40")[2][3:7] == ["0", "3", "1", "8"]
    assert "int twice<int>(int);" in out("info functions twice")
    assert "_Z5twiceIiET_S0_" in out("info functions twice")
    assert out.line("continue") == "twice"
    for wrong in ("cuda", "cuda thread (1", "cuda thread 1 lane", "cuda watch"):
        assert "Usage: cuda COORDINATE" in out(wrong)
    for wrong in ("info cuda", "info cuda warps sm", "info registers $nonsense"):
        assert f"Usage: {' '.join(wrong.split()[:2])}" in out(wrong)
    assert "will be abandoned" in out("print twice<int>(1)")
    assert "only `break` and `tbreak` work" in out("hbreak tour")
    for wrong in ("", " break_on_launch", " break_on_launch sometimes", " break_on_cycle -4"):
        assert out(f"set cuda{wrong}").startswith(" ".join(["Usage: set cuda", *wrong.split()[:1]]))
    assert out("show cuda coalescing") == "cuda coalescing is off.\n"
    assert RESULTS in out("continue")


def test_a_kernel_stops_first_in_block_0_and_once_in_each_warp(sim, program):
    script = f"""
        break step
        tbreak {at("step queued")}
        run step
        info cuda kernels
        cuda thread
        continue
        info args
        info cuda threads
        cuda block 2 thread 1
        info args
        ignore 1 100
        continue
        info breakpoints
    """
    out = debug(sim, script, program, flags=["--stats", "debugged.json"])
    assert out.line("run step") == "step queued"
    assert re.search(r" Pending .* tiny<7>\(out=0x\w+\)\n", out("info cuda kernels"))
    assert "Kernels run when the host waits" in out("cuda thread")
    assert out("continue").startswith(f"{focus(0, 0)}\nBreakpoint 1, step<<<(4,1,1),(64,1,1)>>>")
    copied = ["p = {x = 5, y = 0.5, z = 0.25}", "addressed = 20", "changed = -3"]
    assert out("info args").splitlines()[1:] == copied
    assert out.rows("info cuda threads")[2][-1] == str(LINES["step"])
    assert out("info args").splitlines()[1:] == copied
    assert "results 24 24 24\n" in out("continue")
    assert "already hit 8 times" in out("info breakpoints")
    assert_counters_are_as_alone(sim, program, "step")


def test_arguments_are_there_at_a_kernels_first_stop(sim, program):
    script = """
        tbreak step
        break large
        break each
        run step
        set var addressed = 120
        set var changed = 997
        cuda block 2 thread 1
        set var p.x = 10005
        cuda block 0 thread 0
        print addressed + changed
        next
        print addressed + changed
        continue
        print r.cells[1]
        continue
        continue
    """
    out = debug(sim, script, program)
    assert out.value("addressed + changed") == out.value("addressed + changed") == "1117"
    assert out.line("continue") == "large"
    assert out.value("r.cells[1]") == "12"
    assert re.search(r"lambda.*<<<\(1,1,1\),\(32,1,1\)>>>.*\n.*LINE each", out("continue"))
    assert "results 1124 24 10024\n" in out("continue")


def check_that_writes_change_the_result(sim, program, *flags):
    script = f"""
        tbreak {at("twice")} if threadIdx.x == 15 && blockIdx.x == 0
        run
        set var value = 105
        set var array[14] = 20000
        frame 2
        set var local[1] = 5
        set var n = 3000000
        tbreak {at("after store")} if i == 15
        continue
        set var out[15] += 40000000
        continue
    """
    out = debug(sim, script, "--args", program, flags=flags)
    changes = 2 * (105 - 5) + (20000 - 14**2) + (5 - 2) + (3000000 - 1000) + 40000000
    out("continue")
    assert f" {tour_result(15) + changes} " in out("continue")


def test_writes_change_the_result(sim, program):
    check_that_writes_change_the_result(sim, program)


def test_writes_change_the_result_in_functional_mode(sim, cuda):
    check_that_writes_change_the_result(sim, cuda.build("debugged", *DEBUG), "--functional")


def test_stops_at_launches_cycles_and_watched_addresses(sim, program):
    cycle = passed(sim.run(program)).launches[0]["counters"]["cycles"] * 2 // 3
    script = f"""
        set cuda break_on_launch application
        run
        cuda block 1 thread 0
        cuda watch array[40]
        watch out[200]
        cuda watch n
        info cuda watchpoints
        continue
        continue
        cuda unwatch 2
        continue
        set cuda break_on_launch none
        next
        next
        tbreak on_both
        set cuda break_on_cycle {cycle}
        run
        continue
        cuda cycle
        set cuda break_on_cycle 0
        break on_both
        continue
    """
    out = debug(sim, script, "--args", program)
    assert f"{focus(0, 0)}tour<<<" in (first := out("run"))
    assert first.endswith("// LINE first\n")
    assert "not in global or shared memory" in out("cuda watch n")
    assert [row[-1] for row in out.rows("info cuda watchpoints")] == [
        "What",
        "array[40]",
        "out[200]",
    ]
    shared = out("continue")
    assert f"array[40]\n\nOld value = 0\nNew value = {104**2}\n{focus(1, 40)}" in shared
    assert "// LINE store shared" in shared
    assert f"New value = {tour_result(200) - 1}\n{focus(3, 8)}" in out("continue")
    assert f"{focus(0, 0, kernel=1)}tiny<7><<<(1,1,1),(32,1,1)>>> (out=" in out("continue")
    assert out.line("next") == "tiny end"
    assert "its kernel has ended]\n" in (ended := out("next"))
    assert ended.endswith("// LINE synchronize\n")
    assert "on_both (n=7)" in out("run"), "a function of both sides stops on both"
    reached = int(re.search(r"Stopped at cycle (\d+) of CUDA kernel 0", out("continue"))[1])
    assert cycle <= reached < cycle + 500
    assert out("cuda cycle") == f"cycle {reached}\n"
    assert "on_both (n=2)" in out("continue")


def test_stops_at_the_guilty_thread(sim, program):
    # The first stop comes from a `continue` among a breakpoint's commands.
    commands = "commands\nsilent\ncuda lane 3\nprint 1000 + threadIdx.x\ncontinue\nend\n"
    (sim.folder / "commands").write_text(
        f"tbreak main\ncommands\ncontinue\nend\nbreak faulty if blockIdx.x == 0\n{commands}"
    )
    script = """
        source commands
        run fault
        print p
        info cuda lanes lane 5
        continue
        delete
        run assert
        backtrace
        continue
        run stuck
        info cuda waits
        continue
    """
    out = debug(sim, script, program)
    fault = out("run fault")
    assert re.findall(r"\$\d = (\d+)", fault) == ["1003", "1035"], "once for each warp"
    assert f"received signal CUDA_EXCEPTION_14, Warp Illegal Address.\n{focus(1, 5)}" in fault
    assert fault.endswith("// LINE fault\n")
    assert out.value("p") == "(int *) 0x0"
    assert out("info cuda lanes lane 5").endswith(" Warp Illegal Address\n")
    assert "status cudaErrorIllegalAddress" in out("continue")
    assert f"CUDA_EXCEPTION_12, Warp Assert.\n{focus(1, 6)}" in out("run assert")
    assert out("backtrace").endswith(f"{at('assert')}\n")
    assert "status cudaErrorAssert" in out("continue")
    assert "deadlock" in out("run stuck")
    waits = out("info cuda waits")
    assert re.search(rf" {LINES['stuck']} +barrier 1, which has 1 of 2 warps\n", waits)
    assert "barrier 2, which has 1 of 2 warps\n" in waits


def test_shows_a_running_kernel_while_the_host_is_stopped(sim, cuda):
    script = f"""
        break {at("one done")}
        run streams
        cuda kernel 0 block 1 thread 5
        backtrace
        next
        cuda host
        print host_only
        cuda block 1
        print blockIdx.x
        set var stop[0] = 1
        continue
    """
    out = debug(sim, script, cuda.build("debugged", *DEBUG))
    assert out("cuda kernel 0 block 1 thread 5").startswith(focus(1, 5))
    assert re.fullmatch(rf"#0 .*working<<<.*{at('work')}\n", out("backtrace"))
    assert "this thread cannot step" in out("next")
    assert out.line("cuda host") == "one done"
    assert (out.value("host_only"), out.value("blockIdx.x")) == ("107", "1")
    assert "one is done\nstatus cudaSuccess\n" in out("continue")


def test_lines_and_registers_of_optimised_code(sim, cuda_any):
    program = cuda_any.build("debugged", "-lineinfo")
    script = f"""
        break tour
        run
        delete
        break twice<int> if threadIdx.x == 3 && blockIdx.x == 1
        continue
        backtrace
        x/i $pc
        info registers
        finish
        delete
        next
        break {at("tiny")}
        continue
        print threadIdx.x
        continue
    """
    out = debug(sim, script, "--args", program, flags=["--stats", "debugged.json"])
    assert "Breakpoint 1, tour<<<(4,1,1),(64,1,1)>>> () at " in out("run")
    assert focus(1, 3) in out("continue")
    frames = out("backtrace").splitlines()
    assert frames[0].endswith(at("twice"))
    assert frames[1].endswith(at("method"))
    operand = re.search(r"// R\d+ <- (R\d+)", out("x/i $pc"))[1]
    assert [operand, "0x5", "5"] in out.rows("info registers")
    assert " in tour " in f" in {out('finish')}"
    assert re.match(r"\d+\t", out("next"))
    assert out.line("continue") == "tiny"
    assert out.value("threadIdx.x") == "0"
    assert "status cudaSuccess" in out("continue")
    assert_counters_are_as_alone(sim, program)


def test_code_that_the_program_loads_and_a_million_threads(sim, cuda):
    if cuda.version < (12, 8):
        pytest.skip("this runtime cannot load code")
    script = """
        break loaded
        run loaded
        x/2i $pc
        delete
        break tiny<7> if threadIdx.x == 127 && blockIdx.x == 8191 && $_calls++ >= 0
        set $_calls = 0
        run many
        print $_calls
        kill
    """
    out = debug(sim, script, cuda.build("debugged", "-lineinfo"), flags=["--functional"])
    assert "loaded<<<(1,1,1),(32,1,1)>>> ()" in out("run loaded")
    assert re.search(r"mov.u32 a, %tid.x.*\n.*\tret", out("x/2i $pc"))
    assert "block (8191,0,0), thread (127,0,0)" in out("run many")
    assert out.value("$_calls") == "1"


def test_kernels_that_launch_kernels(sim, cuda):
    script = f"""
        tbreak grandchild
        break {at("watcher")}
        break {at("runtime call")}
        run
        step
        continue
        info cuda launch trace
        continue
        info cuda launch children
        info cuda kernels
        kill
    """
    program = cuda.build("debugged", *DEBUG, "-rdc=true", "-cudart=shared")
    out = debug(sim, script, "--args", program, "family")
    assert out.line("step") == "parent", "and not the simulator's source"
    trace = out.rows("info cuda launch trace")[1:]
    assert [row[-1] for row in trace] == ["grandchild(c=5)", "child(b=3)", "parent(a=1)"]
    assert [int(row[-5]) < 0 for row in trace] == [True, True, False]
    children = out.rows("info cuda launch children")[1:]
    assert [row[-1] for row in children] == ["sleeper(b=9)", "child(b=10)"]
    kernels = {row[-1]: row for row in out.rows("info cuda kernels")}
    assert kernels["sleeper(b=9)"][1] == kernels["watcher(a=8)"][1], "its parent"
    assert kernels["child(b=10)"][4] == "Pending"


def test_interrupting_stops_in_the_kernel(sim, program):
    script = "run\nprint stop[2] > 0\nset var stop[0] = 1\ncontinue"
    with started(sim, WARPSIM, "gdb", *arguments(script), "--args", program, "endless") as gdb:
        os.kill(read_pid(gdb), signal.SIGINT)
        out = Transcript(gdb.communicate(timeout=HANG_SECONDS)[0])
    assert re.search(
        r"SIGINT, Interrupt.\n\[Switching focus to CUDA kernel 0.*\n.*working<<<", out.start
    )
    assert out.value("stop[2] > 0") == "true"
    assert "status cudaSuccess" in out("continue")


def check_attaching(sim, *command):
    script = "cuda block 1 thread 7\nbacktrace\nset var stop[0] = 1\ndetach"
    with started(sim, *command, "endless") as process:
        out = debug(sim, script, "--pid", read_pid(process))
        if "ptrace: Operation not permitted" in out.text:
            pytest.skip("this system lets no process attach to another")
        assert "[Switching focus to CUDA kernel 0, grid 1, " in out.start
        assert re.search(rf"working<<<.* at .*{at('work')}$", out("backtrace"))
        assert "status cudaSuccess" in process.communicate(timeout=HANG_SECONDS)[0]
        assert process.wait() == 0


def test_attaches_to_a_running_kernel(sim, program):
    check_attaching(sim, WARPSIM, "run", "--threads", "2", "--", program)


@pytest.mark.skipif(not shutil.which("mpirun"), reason="no mpirun")
def test_attaches_to_one_rank(sim, cuda):
    rank = ["-np", "1", WARPSIM, "run", "--", cuda.build("debugged", *DEBUG)]
    check_attaching(sim, "mpirun", *rank, "tour", ":", *rank)


def test_refuses_flags_that_cannot_apply(sim):
    assert "leave out --gpu" in sim.warpsim("gdb", "--gpu", "A100", "--pid", "0").stderr
    assert "leave out --threads" in sim.warpsim("gdb", "--threads=2").stderr
    assert "usage: warpsim gdb" in passed(sim.warpsim("gdb", "--help")).stdout


def test_python_and_c_agree_on_the_layout(sim):
    layout = load("layout")
    facts = {name: value for name, value in vars(layout).items() if isinstance(value, int)}
    facts |= {f"EVENT_{each.name}": each.value for each in layout.Event}
    facts |= {f"offsetof(struct debugger_hook, {e.name.lower()})": e.value for e in layout.Hook}
    facts |= {"SHADOWS_ADDRESS": layout.SHADOWS.start}
    facts |= {f"SHADOWS_ADDRESS + SHADOWS_BYTES < {layout.SHADOWS.stop}": 1}
    for space, name in (("shared", "SHARED"), ("local", "LOCAL"), ("parameter", "PARAM")):
        facts[f"WINDOW_ADDRESS(WINDOW_{name})"] = layout.WINDOWS[space]
    structs = {"link": layout.Link, "user_breakpoint": layout.UserBreakpoint}
    for name, struct in (structs | {"shown_register": layout.Register}).items():
        facts[f"sizeof(struct {name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            facts[f"offsetof(struct {name}, {field})"] = getattr(struct, field).offset
    (sim.folder / "layout.c").write_text(
        '#include "debug/layout.h"\n#include "libcudart/debugger.h"\n'
        + "".join(f'_Static_assert(({c}) == {value}, "{c}");\n' for c, value in facts.items())
    )
    folders = [f"-I{folder}" for folder in (ROOT, ROOT / "include", BUILD / "generated")]
    passed(sim.execute("cc", "-fsyntax-only", "-D_GNU_SOURCE", *folders, "layout.c"))


@pytest.mark.parametrize(
    "condition",
    [
        "threadIdx.x == 3",
        "(threadIdx.x >= 2) && (threadIdx.x < 5) && blockIdx.x > 1",
        "threadIdx.x == 3 || blockIdx.x == 1",
        "threadIdx.x == 3 && i == 0 || i == 1",
        "!(i && threadIdx.x == 3 && i)",
        "threadIdx.x == 3 + i",
        "i + threadIdx.x <= 3 && (i == 1 || blockIdx.x == 2)",
        "threadIdx.x == 1 == i",
    ],
)
def test_no_thread_that_meets_a_condition_is_passed_over(condition):
    least, most = load("conditions").bounds(condition)
    python = (
        condition.replace("&&", "and").replace("||", "or").replace("!", "not ").replace(".x", "")
    )
    python = python.replace("threadIdx == 1 ==", "(threadIdx == 1) ==")
    cases = [(thread, block, i) for thread in range(6) for block in range(4) for i in range(2)]
    admitted = {c for c in cases if least[0] <= c[0] <= most[0] and least[3] <= c[1] <= most[3]}
    met = {
        c for c in cases if eval(python, dict(zip(("threadIdx", "blockIdx", "i"), c, strict=True)))
    }
    assert met <= admitted
    if not re.search(r"\bi\b|\|", condition):
        assert met == admitted
