"""A config's figures show in what a program measures, and no config changes its answer."""

import json
import re

import pytest
from harness import SHARED
from test_instructions import FLAGS

PEER_CONFIGS = SHARED / "data" / "gpgpusim-configs"
needs_peer_configs = pytest.mark.skipif(
    not PEER_CONFIGS.exists(), reason="GPGPU-Sim's configs are not at hand"
)


def probe(sim, cuda, gpu, *sets):
    result = sim.swap(cuda.build("probes"), gpu=gpu, sets=["gpgpu_flush_l2_cache=1", *sets])
    assert (result.returncode, result.stderr) == (0, "")
    return {name: float(n) for name, n in re.findall(r"^probe (\w+) (.+)", result.stdout, re.M)}


@needs_peer_configs
def test_gpgpu_sims_latencies_take_effect(sim, cuda):
    """The figures are those in the file."""
    measured = probe(sim, cuda, PEER_CONFIGS / "SM7_QV100")
    assert measured["fma"] == pytest.approx(5, abs=0.2)
    assert measured["shared"] == pytest.approx(20, abs=0.2)
    assert measured["l1"] == pytest.approx(20, abs=0.2)
    assert measured["l2"] == pytest.approx(20 + 160, abs=3)
    row_cycles = (12 + 12 + 12) * 1132 / 850
    assert 100 < measured["dram"] - measured["l2"] < 100 + row_cycles + 5


def launch_of(sim, cuda, name, *sets):
    flags = [f"--set={setting}" for setting in sets]
    config = PEER_CONFIGS / "SM2_GTX480" / "gpgpusim.config"
    stats = sim.folder / "peer.json"
    done = sim.warpsim("run", "--config", config, *flags, "--stats", stats, "--", cuda.build(name))
    assert done.stdout == "Test PASSED\n"
    launch = json.loads(stats.read_text())["launches"][0]
    return {**launch, **launch["counters"], **launch["rates"]}


@pytest.mark.plain_build
@needs_peer_configs
@pytest.mark.parametrize(
    ("name", "setting", "figure", "least", "most"),
    [
        ("nbody", "gpgpu_n_clusters=5", "cycles", 2.7, 3.1),
        ("nbody", "gpgpu_clock_domains=350:700:700:924", "seconds", 1.9, 2.1),
        ("nbody", "ptx_opcode_initiation_fp=4,4,4,4,4", "cycles", 2.5, 4),
        ("histogram", "gpgpu_shader_cta=3", "blocks_per_sm", 0.5, 0.5),
        ("histogram", "gpgpu_shader_core_pipeline=512:32", "blocks_per_sm", 0.33, 0.34),
        ("histogram", "gpgpu_shmem_size=2048", "blocks_per_sm", 0.33, 0.34),
        ("histogram", "gpgpu_shmem_num_banks=8", "shared_conflict_cycles", 1.05, 2),
        ("stencil", "gpgpu_scheduler=lrr", "cycles", 1.001, 1.5),
        ("stencil", "gpgpu_cache:dl1=none", "l2_sectors", 1.05, 4),
        (
            "stencil",
            "gpgpu_cache:dl2=S:2048:128:8,L:B:m:L:L,A:256:4,4:0,32",
            "dram_read_bursts",
            0,
            0.01,
        ),
        ("vector_add", "gpgpu_clock_domains=700:700:700:231", "cycles", 2.5, 4.1),
        ("vector_add", "gpgpu_clock_domains=700:175:700:924", "cycles", 1.5, 4.1),
        ("vector_add", "gpgpu_clock_domains=700:700:175:924", "cycles", 1.5, 4.1),
        ("vector_add", "gpgpu_n_mem=2", "cycles", 2, 3.3),
        ("vector_add", "gpgpu_dram_scheduler=0", "dram_activates", 1.2, 25),
        ("vector_add", "gpgpu_dram_timing_opt=16:8:6:12:28:12:40:12:4:5:12", "cycles", 2, 4.1),
    ],
)
def test_an_edit_to_gpgpu_sims_file_moves_what_it_should(
    sim, cuda, name, setting, figure, least, most
):
    before, after = launch_of(sim, cuda, name), launch_of(sim, cuda, name, setting)
    assert least <= after[figure] / before[figure] <= most


ODD_CONFIGS = {
    "no caches": ["gpgpu_cache:dl1=none", "gpgpu_cache:dl2=none", "gpgpu_cache:il1=none"],
    "a window of one cycle": ["gpgpu_l2_rop_latency=2", "gpgpu_l1_latency=1", "dram_latency=0"],
    "a long window": ["gpgpu_l2_rop_latency=3001"],
    "every queue at its least": [
        *("l1_queue_entries=1", "l1_mshr_entries=1", "l1_mshr_merges=1", "icnt_in_buffer_limit=1"),
        *("l2_mshr_entries=1", "l2_mshr_merges=1", "gpgpu_frfcfs_dram_sched_queue_size=2"),
        *("icache_mshr_entries=1", "icache_mshr_merges=1", "const_cache_mshr_entries=1"),
    ],
    "one line in each cache": [
        *("l1_ways=1", "l1_size=128", "l2_ways=1", "l2_slice_size=128"),
        *("icache_ways=1", "icache_size=128", "const_cache_ways=1", "const_cache_size=64"),
    ],
    "odd counts": [
        *("gpgpu_num_shaders=7", "gpgpu_n_mem=5", "gpgpu_num_sched_per_core=3"),
        *("gpgpu_max_insn_issue_per_warp=2", "gpgpu_scheduler=two_level_active:1:0:1"),
        *("l2_clock=333", "icnt_clock=5000", "gpgpu_shmem_num_banks=1"),
    ],
    "two L2 partitions at their least": [
        *("l2_partitions=2", "l2_link_latency=2", "l2_link_size=1", "l2_dirty_limit=1"),
        *("l2_ways=2", "l2_slice_size=256", "l2_mshr_entries=1", "l2_mshr_merges=1"),
        *("gpgpu_frfcfs_dram_sched_queue_size=2", "l1_lines_per_cycle=32"),
    ],
    "DRAM that is mostly refreshing": [
        *("dram_tREFI=200", "dram_tRFC=150", "dram_row_idle_time=1", "dram_write_when_idle=0"),
        *("dram_write_queue_entries=2", "dram_write_drain_start=2", "dram_write_drain_stop=0"),
    ],
    "short lines": [f"{cache}_line_size=32" for cache in ("l1", "l2", "icache", "const_cache")],
}


@pytest.mark.threads
@pytest.mark.parametrize("config", ODD_CONFIGS)
def test_an_odd_config_gives_the_same_answers_on_any_threads(sim, cuda, config):
    program = cuda.build("isa_memory", *FLAGS)
    sets = ["memory_size=8GB", *ODD_CONFIGS[config]]
    runs = [sim.run(program, gpu="GTX480", sets=sets, threads=n) for n in (1, 3)]
    assert [run.returncode for run in runs] == [0, 0], runs[0].stdout + runs[0].stderr
    assert runs[0].launches == runs[1].launches


@pytest.mark.parametrize("limit", [0, 9000])
def test_each_issue_slot_has_one_outcome(sim, cuda, limit):
    result = sim.run(cuda.build("bfs"), gpu="GTX480", sets=[f"gpgpu_max_cycle={limit}"])
    assert result.launches
    for launch in result.launches:
        counters = launch["counters"]
        stalls = sum(count for name, count in counters.items() if name.startswith("stall_"))
        assert counters["issued_slots"] + stalls == counters["cycles"] * 15 * 2


def test_each_launch_starts_with_a_cold_constant_cache(sim, cuda):
    launches = sim.run(cuda.build("probes"), gpu="V100").launches[-2:]
    assert [launch["counters"]["l1_constant_read_miss"] for launch in launches] == [1, 1]


def test_the_gap_before_a_launch_is_not_among_its_cycles(sim, cuda):
    def cycles(*sets):
        result = sim.run(cuda.build("launches"), 2, gpu="GTX480", sets=sets)
        return [launch["counters"]["cycles"] for launch in result.launches]

    plain = cycles("gpgpu_kernel_launch_latency=1000")
    assert cycles("gpgpu_kernel_launch_latency=1000", "launch_gap=5000") == pytest.approx(
        plain, abs=5
    )
    later = [count + 5000 for count in plain]
    assert cycles("gpgpu_kernel_launch_latency=6000") == pytest.approx(later, abs=5)
