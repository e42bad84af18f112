"""Interrupting a running kernel, and attaching to one, in real gdb."""

import os
import re
import signal

import pytest
from gdb_driver import DEBUG, Transcript, arguments, at, debug, started
from harness import HANG_SECONDS, WARPSIM, needs, passed

pytestmark = pytest.mark.plain_build


def read_pid(process):
    for line in process.stdout:
        if match := re.match(r"pid (\d+)", line):
            return int(match[1])
    pytest.fail("the program never said its pid")


def test_interrupting_stops_in_the_kernel(sim, debugged):
    script = "run\nprint stop[2] > 0\nset var stop[0] = 1\ncontinue"
    with started(sim, WARPSIM, "gdb", *arguments(script), "--args", debugged, "endless") as gdb:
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


def test_attaches_to_a_running_kernel(sim, debugged):
    check_attaching(sim, WARPSIM, "run", "--threads", "2", "--", debugged)


@needs("mpirun")
def test_attaches_to_one_rank(sim, cuda):
    rank = ["-np", "1", WARPSIM, "run", "--", cuda.build("debugged", *DEBUG)]
    check_attaching(sim, "mpirun", *rank, "tour", ":", *rank)


def test_refuses_flags_that_cannot_apply(sim):
    assert "leave out --gpu" in sim.warpsim("gdb", "--gpu", "A100", "--pid", "0").stderr
    assert "leave out --threads" in sim.warpsim("gdb", "--threads=2").stderr
    assert "usage: warpsim gdb" in passed(sim.warpsim("gdb", "--help")).stdout
