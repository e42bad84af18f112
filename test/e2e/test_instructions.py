"""The meaning of each instruction: programs/isa_*.cu check themselves against host code."""

import re
from pathlib import Path

import pytest

PROGRAMS = ["isa_integer", "isa_float", "isa_memory", "isa_control", "isa_cooperation", "isa_wmma"]
# PTX alone, and unoptimised host code, are much quicker to build.
FLAGS = ["-O0", "-gencode=arch=compute_80,code=compute_80"]
CPU_FLAG = {"avx512": "avx512f", "avx2": "avx2", "plain": "sse2"}

each_program = pytest.mark.parametrize("program", PROGRAMS)


def assert_all_right(result):
    report = result.stdout + result.stderr
    assert result.returncode == 0, report
    assert re.fullmatch(r"[1-9]\d* checks, 0 wrong\n", result.stdout), report


@each_program
@pytest.mark.parametrize("mode", ["timing", "functional"])
@pytest.mark.parametrize("path", CPU_FLAG)
def test_each_mode_and_vector_path(cuda, sim, program, mode, path):
    if CPU_FLAG[path] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this CPU lacks {path}")
    binary = cuda.build(program, *FLAGS)
    assert_all_right(sim.run(binary, functional=mode == "functional", env={"WARPSIM_SIMD": path}))


@each_program
def test_debug_build(cuda, sim, program):
    assert_all_right(sim.run(cuda.build(program, *FLAGS, "-G")))
