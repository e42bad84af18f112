"""bench/micro.py: the configs against published figures, and calibration."""

import json
import re
import sys

import pytest
from harness import BUILD, ROOT

pytestmark = pytest.mark.plain_build


@pytest.fixture
def micro(sim, cuda):
    def run(*args):
        script = ROOT / "bench" / "micro.py"
        return sim.execute(sys.executable, script, *args, "--build", BUILD, "--nvcc", cuda.nvcc)

    return run


def only(*benchmarks):
    return [f"--benchmark={name}" for name in benchmarks]


# The costly benchmarks run on one GPU of each design.
@pytest.mark.parametrize(
    ("gpu", "benchmarks"),
    [
        ("V100", ["*"]),
        ("GV100", ["chase"]),
        ("A100", ["*"]),
        ("H100", ["*"]),
        ("RTX2060", ["chase", "*_latency", "*_throughput"]),
        ("RTX3070", ["chase", "*_launch"]),
        ("RTX3080", ["*"]),
        ("RTX4090", ["chase", "*_launch", "fp*"]),
    ],
)
def test_a_config_is_within_a_tenth_of_its_published_figures(micro, gpu, benchmarks):
    done = micro("check", "--gpu", gpu, "--points=quick", *only(*benchmarks))
    assert "\n| All |" in done.stdout, done.stderr
    assert done.returncode == 0, done.stdout


def test_a_config_that_is_off_fails_the_check(micro):
    done = micro("check", "--gpu=V100", "--set=fp64_fma_latency=12", *only("fp64_*"), "--misses")
    assert done.returncode == 1
    assert "| fp64_latency |" in done.stdout
    assert "fp64_throughput" not in done.stdout


# Each differs from the A100's by a fifth or more.
CHANGED = {
    **{"gpgpu_n_clusters": 8, "gpgpu_n_mem": 8, "l2_slice_size": 160 * 1024},
    **{"core_clock": 1000, "l2_clock": 400, "dram_clock": 1100, "gpgpu_shader_cta": 16},
    **{"fp32_fma_latency": 7, "fp64_fma_latency": 21, "fp64_fma_interval": 16},
    **{"sfu_interval": 16, "tensor_interval": 32, "tensor_latency": 50, "barrier_latency": 33},
    **{"gpgpu_smem_latency": 35, "gpgpu_l1_latency": 45, "l1_size": 256 * 1024},
    **{"gpgpu_l2_rop_latency": 250, "l2_link_latency": 400, "dram_latency": 340},
    **{"block_turnaround": 500, "launch_gap": 2000, "graph_launch_latency": 700},
}
TELLING = [
    *("fp32_latency", "fp64_*", "sfu_throughput", "tensor32_*", "barrier", "shared_latency"),
    *("chase", "l1_knee", "copied_latency", "sweep_read", "stream_init", "sm_clock", "*_launch"),
]


def options_of(sim, *flags):
    printed = sim.warpsim("config", *flags).stdout
    found = re.findall(r"^-(\w+) ([\d.]+)(KB|MB|)\s", printed, re.M)
    return {name: float(n) * {"": 1, "KB": 2**10, "MB": 2**20}[unit] for name, n, unit in found}


def test_a_changed_card_is_recovered_from_its_record(sim, micro):
    sets = [f"--set={name}={value}" for name, value in CHANGED.items() if name != "l1_size"]
    sets += ["--set=icnt_clock=1000", "--set=gpgpu_unified_l1d_size=256"]
    done = micro("record", "card.json", "--gpu=A100", *sets, *only(*TELLING))
    assert done.returncode == 0, done.stderr
    done = micro("fit", "card.json", "card.config")
    assert done.returncode == 0, done.stderr
    before, after = options_of(sim, "--gpu=A100"), options_of(sim, "--config=card.config")
    assert all(abs(value / before[name] - 1) >= 0.2 for name, value in CHANGED.items())
    assert {name: after[name] for name in CHANGED} == pytest.approx(CHANGED, rel=0.1)
    points = len(json.loads((sim.folder / "card.json").read_text())["measurements"])
    assert re.search(rf"^\| {points} \| .* \| {points} \|$", done.stdout, re.M), done.stdout


@pytest.fixture
def small_record(sim, micro):
    assert micro("record", "card.json", "--gpu=V100", *only("fp32_latency")).returncode == 0
    return sim.folder / "card.json"


def test_a_record_saved_on_windows_is_read(micro, small_record):
    small_record.write_text(small_record.read_text(), encoding="utf-8-sig", newline="\r\n")
    done = micro("fit", "card.json", "card.config", "--base=v100")
    assert (done.returncode, done.stderr) == (0, "")
    assert "| fp32_latency |" in done.stdout


def test_a_name_cannot_add_options(sim, micro, small_record):
    record = json.loads(small_record.read_text())
    small_record.write_text(json.dumps({**record, "name": 'GPU®  #1"\n-gpgpu_max_cycle 5'}))
    assert micro("fit", "card.json", "card.config").returncode == 0
    printed = sim.warpsim("config", "--config=card.config").stdout
    assert '\n-gpu_name "GPU_ _1__-gpgpu_max_cycle 5"' in printed


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ("warpsim-micro-record", "other", "not a record"),
        ('"sms"', '"cores"', "no 'sms'"),
        ('"memory_bus_bits": 4096', '"memory_bus_bits": 0', "memory_bus_bits is 0"),
        ('"value": ', '"value": -', "record again"),
        ("fp32_latency", "fp8_latency", "no benchmark fp8_latency"),
        ("]", "", "not JSON"),
    ],
)
def test_a_bad_record_gets_its_cause(sim, micro, small_record, old, new, cause):
    small_record.write_text(small_record.read_text().replace(old, new))
    done = micro("fit", "card.json", "card.config")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert not (sim.folder / "card.config").exists()
