"""The verdict of `warpsim stat`, on kernels with one bottleneck each."""

import re

import pytest
from harness import EXAMPLES, marked_lines, passed

FAULTS = {**marked_lines("bottlenecks", "FAULT"), "partial_warps": None, "short_blocks": None}
pytestmark = pytest.mark.plain_build


@pytest.fixture
def program(cuda):
    return cuda.build("bottlenecks", "-lineinfo")


@pytest.mark.parametrize("gpu", ["V100", "A100"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bottleneck_is_named_with_its_line_until_it_is_fixed(sim, program, fault, gpu):
    stats = passed(sim.run(program, fault, gpu=gpu, threads=1)).stats
    kernels = {kernel["name"]: kernel for kernel in stats["kernels"]}
    slow, fixed = kernels[f"{fault}<false>"], kernels[f"{fault}<true>"]
    line = slow["verdict"].get("place", {}).get("line")
    assert (slow["verdict"]["limit"], line) == (fault, FAULTS[fault])
    assert fixed["verdict"]["limit"] != fault
    assert fixed["counters"]["cycles"] < slow["counters"]["cycles"]


@pytest.mark.parametrize("fault", ["fp64", "fp64_conversions"])
def test_double_precision_is_named_on_a_gpu_that_has_little_of_it(sim, program, fault):
    slowest = passed(sim.run(program, fault, gpu="RTX3070", threads=1)).stats["kernels"][0]
    assert slowest["verdict"]["limit"] == fault


def test_dram_is_not_blamed_where_too_few_warps_leave_it_idle(sim, cuda):
    def kernel(registers):
        sets = [f"gpgpu_shader_registers={registers}"]
        return passed(sim.run(cuda.build("vector_add"), gpu="GTX480", sets=sets)).stats["kernels"][
            0
        ]

    few, many = kernel(8192), kernel(32768)
    assert few["counters"]["cycles"] > 1.3 * many["counters"]["cycles"]
    assert few["verdict"]["limit"] == "low_occupancy"
    assert many["verdict"]["limit"] == "dram_bandwidth"


def test_stat_ends_with_the_verdict_on_the_slowest_kernel(sim, program):
    done = passed(sim.warpsim("stat", "--", program, "bank_conflicts"))
    limit, wait, evidence, place = done.stderr.split("\n\n")[-1].splitlines()
    assert "bank_conflicts<false> is limited by bank conflicts" in limit
    assert wait.startswith("Its warps wait most for their turn at shared memory")
    assert "times the passes that they need" in evidence
    assert place.startswith(f"Look at bottlenecks.cu:{FAULTS['bank_conflicts']}: sum += tile")


def test_a_small_grid_is_judged_where_it_has_warps(sim, program):
    done = passed(sim.warpsim("stat", "--gpu", "V100", "--", program, "one_warp"))
    limit, _, evidence, _ = done.stderr.split("\n\n")[-1].splitlines()
    assert limit.endswith("bank conflicts in shared memory, and by having 1 block for 80 SMs.")
    # One warp has 1 of 320 schedulers, so no share of the whole GPU could reach 10%.
    assert re.search(r"busy \d\d% of the time", evidence)
    assert re.search(r" 0\.\d% +shared +\d\d\.\d%\n", done.stderr)
    assert re.search(r" \d\d\.\d% .* bottlenecks.cu:\d+: sum \+= tile", done.stderr)


def test_the_guide_takes_the_transpose_from_slow_to_fast(sim, cuda):
    padded = sim.folder / "padded.cu"
    source = (EXAMPLES / "transpose.cu").read_text()
    padded.write_text(source.replace("tile[TILE][TILE]", "tile[TILE][TILE + 1]"))
    steps = [
        ("transpose", "transpose_strided", "uncoalesced", 9),
        ("transpose", "transpose_tiled", "bank_conflicts", 18),
        (padded, "transpose_tiled", "dram_bandwidth", 15),
    ]
    cycles = []
    for source, name, limit, line in steps:
        program = cuda.build(source, "-lineinfo", f"-I{EXAMPLES}")
        kernel = passed(sim.run(program, 8, gpu="V100", flags=["--kernel", name])).stats["kernels"][
            0
        ]
        assert (kernel["verdict"]["limit"], kernel["verdict"]["place"]["line"]) == (limit, line)
        cycles.append(kernel["counters"]["cycles"])
    assert cycles == sorted(cycles, reverse=True)
