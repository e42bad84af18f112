"""The twelve examples check their own answers; these run them every way that a user can."""

import csv
import itertools
from pathlib import Path

import pytest
from harness import EXAMPLES, ROOT, SANITIZED

NAMES = sorted(path.stem for path in EXAMPLES.glob("*.cu"))
MODES = ["timing", "functional"]
# Timing scale 10 is slow. Streams past L2, atomics, barriers and many launches stand for the rest.
TIMED_AT_SCALE = ["vector_add", "histogram", "bitonic_sort", "bfs"]
GPUS = ["GTX480", "V100", "RTX2060", "RTX3070", "A100", "H100"]
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
VECTOR_PATHS = {
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
    "avx2": {"avx2", "fma", "f16c"},
    "plain": set(),
}
with open(ROOT / "bench" / "baseline.csv", newline="") as file:
    BASELINE = {row["workload"]: row for row in csv.DictReader(file) if row["cycles"]}


def each_example_with(parameter, values):
    """Every pair. A sanitizer is slow, so there the values take turns."""
    pairs = zip(NAMES, itertools.cycle(values)) if SANITIZED else itertools.product(NAMES, values)
    return pytest.mark.parametrize(("name", parameter), list(pairs))


def passing(result):
    assert (result.returncode, result.stdout) == (0, "Test PASSED\n"), result.stderr
    assert result.launches
    assert {launch["end"] for launch in result.launches} == {"completed"}
    return result


@pytest.mark.plain_build
@each_example_with("mode", MODES)
def test_with_each_toolkit(sim, cuda_any, name, mode):
    functional = mode == "functional"
    result = passing(sim.run(cuda_any.build(name), functional=functional, threads=1))
    assert ("cycles" in result.launches[0]["counters"]) != functional


@pytest.mark.plain_build
@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, "functional") for name in NAMES] + [(name, "timing") for name in TIMED_AT_SCALE],
)
def test_at_scale_10(sim, cuda, name, mode):
    passing(sim.run(cuda.build(name), 10, functional=mode == "functional", threads=1))


@each_example_with("gpu", GPUS)
def test_on_each_gpu(sim, cuda, name, gpu):
    result = passing(sim.run(cuda.build(name), gpu=gpu, threads=1))
    for launch in result.launches:
        counters = launch["counters"]
        x, y, z = launch["grid"]
        assert counters["blocks"] == x * y * z

        def summed(prefix, counters=counters):
            return sum(value for key, value in counters.items() if key.startswith(prefix))

        # Each issue slot has exactly one outcome.
        assert counters["issued_slots"] + summed("stall_") == counters["issue_slots"]
        assert summed("ops_with_") <= counters["machine_ops"]
        for rate, value in launch["rates"].items():
            if result.stats["definitions"][rate]["unit"] == "fraction":
                assert 0 <= value <= 1, rate


@pytest.fixture(scope="module")
def launches_by_example():
    """Of the first vector path that ran each example."""
    return {}


@each_example_with("path", VECTOR_PATHS)
def test_on_each_vector_path(sim, cuda, name, path, launches_by_example):
    if not VECTOR_PATHS[path] <= CPU_FLAGS:
        pytest.skip(f"this CPU lacks {path}")
    forced = passing(sim.run(cuda.build(name), gpu="V100", threads=1, env={"WARPSIM_SIMD": path}))
    assert forced.launches == launches_by_example.setdefault(name, forced.launches)


# Under a sanitizer, those with atomics and barriers stand for the rest; test_stat.py has transpose.
@pytest.mark.threads
@pytest.mark.parametrize("name", ["histogram", "reduce"] if SANITIZED else NAMES)
def test_counters_do_not_depend_on_the_run_or_on_threads(sim, cuda, name):
    counts = (2, 3) if SANITIZED else (1, 1, 2, 3)
    first, *others = (passing(sim.run(cuda.build(name), threads=n)) for n in counts)
    for other in others:
        assert other.launches == first.launches


# Not bfs: its blocks race by design, and in this mode their races are the host's.
@pytest.mark.threads
@pytest.mark.parametrize("name", ["histogram", "reduce", "stencil"])
def test_functional_mode_on_several_threads(sim, cuda, name):
    passing(sim.run(cuda.build(name), functional=True, threads=3))


@pytest.mark.parametrize("name", BASELINE)
def test_thread_instructions_agree_with_gpgpu_sim(sim, cuda12, name):
    if cuda12.version != (12, 4):
        pytest.skip("the baseline is of nvcc 12.4's PTX")
    result = passing(sim.run(cuda12.build(name), gpu="V100", functional=True, threads=1))
    expected = int(BASELINE[name]["thread_instructions"])
    assert result.total("ptx_thread_insts") == pytest.approx(expected, rel=0.02)
