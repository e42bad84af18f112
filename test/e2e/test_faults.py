"""A kernel that goes wrong is stopped and explained; one that is only unusual runs."""

import re

import pytest
from harness import PROGRAMS

SOURCE = (PROGRAMS / "faults.cu").read_text().splitlines()
MODES = pytest.mark.parametrize("functional", [False, True], ids=["timing", "functional"])
THE_THREAD = "block (2,0,0), thread (37,0,0)"


@pytest.fixture(scope="module")
def faults(cuda):
    return cuda.build("faults", "-lineinfo")


def line_of(mark):
    (number,) = (n for n, line in enumerate(SOURCE, 1) if line.endswith(f"// line: {mark}"))
    return f"faults.cu:{number},"


def message_of(result, status):
    """The program's exit status is what its own memory holds, which no kernel may change."""
    assert result.returncode == 0
    assert f"cudaError{status}\n" in result.stdout
    assert result.stderr.count("warpsim:") == 1
    return result.stderr


@MODES
@pytest.mark.parametrize(
    ("case", "status", "line", "words"),
    [
        ("host", "IllegalAddress", "store", ["kernel store_at,", THE_THREAD, "4-byte store at 0x"]),
        ("null", "IllegalAddress", "store", [THE_THREAD, "at 0x0,"]),
        ("freed", "IllegalAddress", "store", [THE_THREAD, "freed"]),
        ("misaligned", "MisalignedAddress", "store", [THE_THREAD, "multiple of 4"]),
        ("host_load", "IllegalAddress", "load", ["load_at", "ld.global"]),
        ("host_atomic", "IllegalAddress", None, ["add_at", "4-byte atomic"]),
        ("shared", "IllegalAddress", "shared", ["shared address 0x400000"]),
        ("local", "IllegalAddress", "local", ["local address 0x400000", "64 bytes"]),
        ("recursion", "HardwareStackError", "recursion", ["stack overflow"]),
        ("call", "IllegalInstruction", "call", ["no function"]),
    ],
)
def test_a_fault_names_its_kernel_thread_address_and_line(
    sim, faults, functional, case, status, line, words
):
    message = message_of(sim.swap(faults, case, gpu="GTX480", functional=functional), status)
    for word in [*words, *([line_of(line)] if line else [])]:
        assert word in message


@MODES
@pytest.mark.parametrize(
    ("case", "line", "pattern", "count"),
    [
        ("barrier", "barrier", r"warp \d .* waits at barrier \d, which has 1 of its 2 warps", 2),
        ("mask", None, r"lanes 0x000000ff: waits for lanes 0xffffff00\n.*bar\.warp\.sync", 1),
        ("spin", "spin", r"block \(\d,0,0\) warp 0 lanes 0x00000001: spins", 6),
        *(
            (case, None, r"warp \d lanes", 4)
            for case in ("block_wait", "counting_wait", "storing_wait")
        ),
        ("lock", None, r"block \(\d,0,0\) warp 0 .* spins", 4),
        ("too_many_blocks", "meet", r"and 56 more warps\n.*8 fit on each of 15 SMs", 1),
    ],
)
def test_a_deadlock_lists_each_warp_and_what_it_waits_for(
    sim, faults, functional, case, line, pattern, count
):
    message = message_of(
        sim.swap(faults, case, gpu="GTX480", functional=functional), "LaunchTimeout"
    )
    assert "deadlock detected" in message
    assert len(re.findall(pattern, message)) == count
    assert not line or line_of(line) in message


@MODES
@pytest.mark.parametrize(
    "case",
    [
        "overrun",
        "shared_overrun",
        "all_blocks",
        "slow_producer",
        "fence_wait",
        pytest.param("repeated_call", marks=pytest.mark.plain_build),
        "late_wmma",
    ],
)
def test_what_a_gpu_puts_up_with_runs(sim, faults, functional, case):
    result = sim.swap(faults, case, gpu="GTX480", functional=functional)
    assert (result.returncode, result.stderr) == (0, "")
    assert "cudaSuccess\n" in result.stdout


@pytest.mark.parametrize("scheduler", ["gto", "lrr", "old", "two_level_active:2:0:1"])
def test_no_scheduler_starves_the_warp_that_the_others_wait_for(sim, faults, scheduler):
    sets = [f"gpgpu_scheduler={scheduler}", "gpgpu_num_sched_per_core=1"]
    assert "cudaSuccess\n" in sim.swap(faults, "youngest_warp", gpu="V100", sets=sets).stdout


@pytest.mark.threads
def test_a_fault_is_reported_alike_on_any_number_of_threads(sim, faults):
    runs = [sim.run(faults, "too_many_blocks", gpu="GTX480", threads=n) for n in (1, 3)]
    assert runs[0].launches == runs[1].launches
    assert runs[0].launches[0]["end"] != "completed"


@MODES
def test_each_lane_that_fails_an_assertion_has_a_line(sim, faults, functional):
    result = sim.swap(faults, "assert", gpu="GTX480", functional=functional)
    assert re.findall(r"thread: \[(\d+),0,0\] Assertion", result.stderr) == ["29", "30", "31"]
