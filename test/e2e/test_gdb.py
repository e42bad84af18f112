"""Stepping, reading, writing and listing in real gdb."""

import re

import pytest
from gdb_driver import (
    DEBUG,
    LINES,
    RESULTS,
    assert_counters_are_as_alone,
    at,
    debug,
    focus,
    tour_result,
)
from harness import PROGRAMS, passed

pytestmark = pytest.mark.plain_build


def test_stops_steps_and_reads_without_changing_a_counter(sim, debugged):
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
    out = debug(sim, script, "--args", debugged, flags=["--stats", "debugged.json"])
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
    assert_counters_are_as_alone(sim, debugged)


def test_lists_and_moves_the_focus(sim, debugged):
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
    out = debug(sim, script, "--args", debugged, env={"LD_PRELOAD": shim})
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


def check_that_writes_change_the_result(sim, debugged, *flags):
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
    out = debug(sim, script, "--args", debugged, flags=flags)
    changes = 2 * (105 - 5) + (20000 - 14**2) + (5 - 2) + (3000000 - 1000) + 40000000
    out("continue")
    assert f" {tour_result(15) + changes} " in out("continue")


def test_writes_change_the_result(sim, debugged):
    check_that_writes_change_the_result(sim, debugged)


def test_writes_change_the_result_in_functional_mode(sim, cuda):
    check_that_writes_change_the_result(sim, cuda.build("debugged", *DEBUG), "--functional")


def test_lines_and_registers_of_optimised_code(sim, cuda_any):
    debugged = cuda_any.build("debugged", "-lineinfo")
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
    out = debug(sim, script, "--args", debugged, flags=["--stats", "debugged.json"])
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
    assert_counters_are_as_alone(sim, debugged)
