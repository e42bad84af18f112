"""Traces from real GPUs, against the counts that came with them."""

import re

import pytest
from harness import SHARED, passed
from trace_builder import ACCEL_SIM, counters_of, last_in_log, replay

TRACES = SHARED / "data" / "traces"
CONFIGS = SHARED / "data" / "gpgpusim-configs"
CONFIG_OF_ARCHITECTURE = {
    "61": "SM6_TITANX",
    "70": "SM7_QV100",
    "75": "SM75_RTX2060",
    "80": "SM80_A100",
    "90": "SM90_H100",
}

pytestmark = pytest.mark.skipif(not TRACES.exists(), reason="no real traces")


def known_counts():
    """The kernels, warp instructions and thread instructions of each set."""
    text = (TRACES / "SOURCES.md").read_text() if TRACES.exists() else ""
    rows = re.findall(r"^\| (\S+) \| (\d+) \| \d+ \| (\d+) \| (\d+) \|", text, re.MULTILINE)
    return {name: tuple(map(int, counts)) for name, *counts in rows}


COUNTS = known_counts()
SETS = [
    pytest.param(name, marks=[pytest.mark.plain_build] * (kernels > 10))
    for name, (kernels, *_) in COUNTS.items()
]


def counts_in(log):
    totals = (last_in_log(log, name) for name in ("gpgpu_n_tot_w_icount", "gpu_tot_sim_insn"))
    return log.count("\nkernel_launch_uid = "), *totals


def counts_with_pair(sim, name, config):
    traces = max((TRACES / name).glob("kernelslist*"))
    pair = ["-config", config / "gpgpusim.config", "-config", config / "trace.config"]
    return counts_in(passed(sim.execute(ACCEL_SIM, "-trace", traces, *pair)).stdout)


def test_all_the_sets_are_known():
    assert set(COUNTS) == {path.name for path in TRACES.iterdir() if path.is_dir()}


@pytest.mark.parametrize("name", SETS)
def test_counts_on_our_config(sim, name):
    done = passed(sim.warpsim("replay", "--log", "run.log", TRACES / name))
    assert counts_in((sim.folder / "run.log").read_text()) == COUNTS[name]
    assert "Unknown opcodes" not in done.stderr


@pytest.mark.plain_build
@pytest.mark.parametrize("name", COUNTS)
def test_counts_on_accel_sims_config_for_the_architecture(sim, name):
    config = CONFIGS / CONFIG_OF_ARCHITECTURE[re.search(r"sm(\d+)", name)[1]]
    assert counts_with_pair(sim, name, config) == COUNTS[name]


@pytest.mark.plain_build
def test_counts_on_each_of_accel_sims_configs(sim):
    name = "matmul-sm61-v4"
    counts = {counts_with_pair(sim, name, path.parent) for path in CONFIGS.glob("*/trace.config")}
    assert counts == {COUNTS[name]}


@pytest.mark.plain_build
def test_a_dependent_ffma_takes_four_cycles_as_on_the_card(sim):
    short, long = (
        passed(replay(sim, TRACES / f"ffma{count}-sm90-v5", "--gpu=H100")) for count in (10, 40)
    )
    more = {name: long.total(name) - short.total(name) for name in ("cycles", "ptx_warp_insts")}
    assert more["cycles"] / more["ptx_warp_insts"] == pytest.approx(4.0, rel=0.1)


@pytest.mark.plain_build
def test_grouping_changes_no_result(sim):
    raw = TRACES / "vecadd-sm61-v3-raw"
    passed(sim.warpsim("trace", "group", "-o", "grouped", raw))
    assert passed(replay(sim, "grouped")).launches == passed(replay(sim, raw)).launches


@pytest.mark.threads
def test_threads_change_no_result(sim):
    traces = TRACES / "pytorch-misc-sm80-v5"
    one, three = (passed(replay(sim, traces, f"--threads={count}")) for count in (1, 3))
    assert counters_of(one) == counters_of(three)
    assert one.stats["kernels"] == three.stats["kernels"]
