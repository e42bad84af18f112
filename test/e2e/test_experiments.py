"""Edits to gpgpusim.config, under the plain library swap, act as an architect expects."""

import re

import pytest
from harness import SHARED

PEER_CONFIGS = SHARED / "data" / "gpgpusim-configs"
PEER_FOLDERS = [
    *("GTX480_3.2.2", "SM2_GTX480", "SM3_KEPLER_TITAN", "SM6_TITANX", "SM75_RTX2060"),
    *("SM75_RTX2060_S", "SM7_GV100", "SM7_QV100", "SM7_TITANV", "SM80_A100", "SM86_RTX3070"),
    *("SM90_H100", "SM90_H100_2024draft", "SM90_H200"),
]
BREAK = "GPGPU-Sim: ** break due to reaching the maximum cycles (or instructions) **\n"


def values(result, name):
    found = re.findall(rf"^\t?{re.escape(name)} = +([\d.]+)", result.log, re.MULTILINE)
    return [float(value) for value in found]


def last(result, name):
    return values(result, name)[-1]


def on_gtx480(sim, program, *sets):
    result = sim.swap(program, gpu="GTX480", sets=sets)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Test PASSED" in result.stdout
    return result


@pytest.mark.plain_build
def test_twice_the_sms_nearly_halve_nbody(sim, cuda):
    nbody = cuda.build("nbody")
    before, after = on_gtx480(sim, nbody), on_gtx480(sim, nbody, "gpgpu_num_shaders=30")
    assert 0.48 < last(after, "gpu_tot_sim_cycle") / last(before, "gpu_tot_sim_cycle") < 0.62


@pytest.mark.plain_build
def test_fewer_registers_lower_stencils_occupancy_and_slow_it(sim, cuda):
    stencil = cuda.build("stencil")
    before, after = on_gtx480(sim, stencil), on_gtx480(sim, stencil, "gpgpu_shader_registers=8192")
    assert "limited by: regs\n" in after.log
    assert last(after, "gpu_tot_occupancy") < last(before, "gpu_tot_occupancy") / 2
    assert last(after, "gpu_tot_sim_cycle") > last(before, "gpu_tot_sim_cycle")


@pytest.mark.plain_build
def test_a_larger_l1_hits_more_on_spmv(sim, cuda):
    spmv = cuda.build("spmv")
    small, large = (on_gtx480(sim, spmv, f"gpgpu_cache:dl1={size}") for size in ("16KB", "32KB"))
    assert last(large, "l1_cache_hit_rate") > last(small, "l1_cache_hit_rate")


@pytest.mark.skipif(not PEER_CONFIGS.exists(), reason="GPGPU-Sim's configs are not at hand")
@pytest.mark.parametrize("folder", PEER_FOLDERS)
def test_gpgpu_sims_own_configs_run_unchanged(sim, cuda, folder):
    result = sim.swap(cuda.build("reduce"), gpu=PEER_CONFIGS / folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Test PASSED" in result.stdout
    assert "from ./gpgpusim.config" in result.log
    assert re.search(r"are ignored:( -\S+)+\n", result.log)
    assert not re.search("passed|[Ff]ailed|FAILED", result.log)
    assert last(result, "gpu_tot_sim_cycle") > 0


def assert_stopped_by_a_limit(result):
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.endswith(BREAK + "GPGPU-Sim: *** exit detected ***\n")
    assert "Test " not in result.stdout


def test_max_cycle_ends_the_run(sim, cuda):
    result = sim.swap(cuda.build("nbody"), gpu="GTX480", sets=["gpgpu_max_cycle=20000"])
    assert_stopped_by_a_limit(result)
    assert last(result, "gpu_tot_sim_cycle") == pytest.approx(20000, rel=0.02)


def test_max_cycle_counts_over_all_launches(sim, cuda):
    program = cuda.build("launches")
    totals = values(sim.swap(program, 3, gpu="GTX480"), "gpu_tot_sim_cycle")
    result = sim.swap(program, 9, gpu="GTX480", sets=[f"gpgpu_max_cycle={totals[1] + 1:.0f}"])
    assert_stopped_by_a_limit(result)
    assert values(result, "kernel_launch_uid") == [1, 2, 3]


@pytest.mark.parametrize("functional", [False, True], ids=["timing", "functional"])
def test_max_insn_ends_the_run(sim, cuda, functional):
    limit = 5_000_000
    sets = [f"gpgpu_max_insn={limit}"]
    result = sim.run(cuda.build("nbody"), gpu="GTX480", sets=sets, functional=functional)
    assert result.returncode == 1
    assert BREAK in result.log
    assert "cut the run short" in result.stderr
    assert result.launches[-1]["end"] == "limit"
    assert limit <= result.total("ptx_thread_insts") < limit * 1.2


@pytest.mark.parametrize("flush", [0, 1])
def test_flush_l1_cache_empties_it_between_launches(sim, cuda, flush):
    sets = ["gpgpu_num_shaders=1", f"gpgpu_flush_l1_cache={flush}"]
    result = sim.swap(cuda.build("launches"), 2, gpu="GTX480", sets=sets)
    first, both = values(result, "Total_core_cache_stats_breakdown[GLOBAL_ACC_R][HIT]")
    assert first == 0
    assert (both == 0) == bool(flush)
