"""When a kernel stops in real gdb, and in which thread."""

import re

import pytest
from gdb_driver import DEBUG, LINES, assert_counters_are_as_alone, at, debug, focus, tour_result
from harness import passed

pytestmark = pytest.mark.plain_build


def test_a_kernel_stops_first_in_block_0_and_once_in_each_warp(sim, debugged):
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
    out = debug(sim, script, debugged, flags=["--stats", "debugged.json"])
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
    assert_counters_are_as_alone(sim, debugged, "step")


def test_arguments_are_there_at_a_kernels_first_stop(sim, debugged):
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
    out = debug(sim, script, debugged)
    assert out.value("addressed + changed") == out.value("addressed + changed") == "1117"
    assert out.line("continue") == "large"
    assert out.value("r.cells[1]") == "12"
    assert re.search(r"lambda.*<<<\(1,1,1\),\(32,1,1\)>>>.*\n.*LINE each", out("continue"))
    assert "results 1124 24 10024\n" in out("continue")


def test_stops_at_launches_cycles_and_watched_addresses(sim, debugged):
    cycle = passed(sim.run(debugged)).launches[0]["counters"]["cycles"] * 2 // 3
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
    out = debug(sim, script, "--args", debugged)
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


def test_stops_at_the_guilty_thread(sim, debugged):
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
    out = debug(sim, script, debugged)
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
    debugged = cuda.build("debugged", *DEBUG, "-rdc=true", "-cudart=shared")
    out = debug(sim, script, "--args", debugged, "family")
    assert out.line("step") == "parent", "and not the simulator's source"
    trace = out.rows("info cuda launch trace")[1:]
    assert [row[-1] for row in trace] == ["grandchild(c=5)", "child(b=3)", "parent(a=1)"]
    assert [int(row[-5]) < 0 for row in trace] == [True, True, False]
    children = out.rows("info cuda launch children")[1:]
    assert [row[-1] for row in children] == ["sleeper(b=9)", "child(b=10)"]
    kernels = {row[-1]: row for row in out.rows("info cuda kernels")}
    assert kernels["sleeper(b=9)"][1] == kernels["watcher(a=8)"][1], "its parent"
    assert kernels["child(b=10)"][4] == "Pending"
