"""bench/bench.py, and the profile that it reads. No test here depends on how long a run takes."""

import json
import sys
from dataclasses import replace

import pytest
from harness import BUILD, FOR_SYSTEM_PROGRAMS, ROOT, SANITIZED, passed

sys.path.insert(0, str(ROOT / "bench"))
from common.basics import BenchError
from speed.checking import Check
from speed.one_thread import Functional, Growth, Ratio, Sector
from speed.overheads import Launch, Memory
from speed.plan import Results, Scope, schedule
from speed.runs import Run, Setup, Via
from speed.threads import Projection, TwoThreads
from speed.traces import Record, Replay

LAUNCHES = ROOT / "bench" / "speed" / "launches.cu"
# The tool clears LD_PRELOAD, and so cannot run a sanitised build.
unsanitised = pytest.mark.skipif(SANITIZED, reason="a sanitised build")


def scope(*workloads, has_peer=False):
    return Scope(list(workloads), {"a": 100, "b": 40, "c": None}, has_peer, 10, 100_000)


def findings(measure, run_of):
    """Each figure and verdict, given a function that invents a setup's run."""
    results = Results({setup: [run_of(setup)] for setup in measure.setups()})
    return [(finding.figure, finding.is_met) for finding in measure.report(results)[1]]


def test_compared_runs_alternate_and_equal_ones_are_shared():
    one, two, other = Setup("a", 1), Setup("a", 1, threads=2), Setup("b", 1)
    peer = Setup("a", 1, Via.PEER)
    order = schedule([one, other, two, one, peer], runs=3)
    assert order == [one, two, one, two, peer, one, two, other, other, other]


def test_ratio_is_a_geometric_mean_over_what_the_peer_can_run():
    seconds = {"a": 0.01, "b": 0.16}
    found = findings(Ratio(scope("a", "b", "c")), lambda setup: Run(9, seconds[setup.program]))
    assert found == [("1,581x", True), ("250x", False)]


def test_a_peer_replaces_the_recorded_times():
    measure = Ratio(scope("a", has_peer=True))
    found = findings(measure, lambda setup: Run(9, 35 if setup.via is Via.PEER else 0.1))
    assert found == [("350x", False), ("350x", True)]


def test_costs_for_each_sector_and_instruction_leave_out_the_program():
    counters = {"dram_read_bursts": 30, "dram_write_bursts": 20, "ptx_warp_insts": 1000}
    run = Run(9, 9, {"calls_cpu_ns": 40_000, "kernels_cpu_ns": 1}, [counters, counters], 64)
    assert findings(Sector(scope()), lambda _: run) == [("200.0 ns", True)]
    assert findings(Functional(scope("a")), lambda _: run)[0][0] == "20.0 ns"


def test_the_cost_of_checking_is_that_of_the_worst_workload():
    def run_of(setup):
        seconds, size = {"a": (6, 20), "b": (2, 30)}[setup.program]
        if setup.via is not Via.CHECK:
            seconds, size = 1, 10
        return Run(9, seconds, {"peak_resident_bytes": size})

    assert findings(Check(scope("a", "b")), run_of) == [("6.00x", False), ("3.00x", True)]


def test_two_threads_must_give_the_same_counters():
    def run_of(setup, cycles=5):
        ns = 1700 if setup.threads == 1 else 1000
        return Run(1, 1, {"calls_wall_ns": ns, "kernels_wall_ns": 1}, [{"cycles": cycles}])

    assert findings(TwoThreads(scope("a")), run_of) == [("1.70x", True), ("1.70x", False)]
    with pytest.raises(BenchError, match="counters of a 10 differ"):
        findings(TwoThreads(scope("a")), lambda setup: run_of(setup, cycles=setup.threads))


def test_projection_is_amdahls_law_with_the_longest_shares():
    def run_of(setup):
        longest_ns = 2 * 6400 // setup.threads
        times = {"kernels_cpu_ns": 7200, "all_shares_ns": 6400, "longest_shares_ns": longest_ns}
        return Run(1, 1, times)

    assert findings(Projection(scope("a")), run_of) == [("4.50x", None), ("7.20x", None)]


def test_a_launch_costs_what_is_added_to_the_first():
    found = findings(Launch(scope()), lambda setup: Run(0.5 + setup.argument * 30e-6, 1))
    assert found == [("30.0 us", True)] * 2


def test_memory_leaves_out_the_programs_data_and_nothing_else():
    def run_of(setup):
        data_mb = 0 if setup.program == "launches" else 50 * setup.argument
        model_mb = 0 if setup.skips_launches else 20 + setup.argument // 10_000
        return Run(1, 1, {"peak_resident_bytes": (5 + data_mb + model_mb) * 1_000_000})

    found = findings(Memory(scope("a")), run_of)
    assert found == [("35.0 MB", True), ("9.0 MB", False), ("0.0 MB", True)]


def test_growth_is_time_over_the_work_that_grew_most():
    def run_of(setup):
        counters = {"machine_ops": setup.argument, "l2_sectors": 8 + 2 * setup.argument}
        return Run(1, 1, {"calls_cpu_ns": {1: 100, 10: 1200}[setup.argument]}, [counters])

    assert findings(Growth(scope("a")), run_of) == [("1.20x", False)] * 2


def test_trace_speeds_go_by_wall_time_and_only_larger_sets_have_a_target(tmp_path):
    sizes = {"a": 400_000, "b": 1_600_000, "large": 3_000_000, "small": 10_000}

    def run_of(setup):
        size = sizes[setup.program.split("/")[-1]]
        return Run(9, 9, {}, [{"ptx_warp_insts": size}]) if setup.via is Via.COUNT else Run(1, 9)

    both = replace(scope("a", "b"), trace_sets=[tmp_path / "large", tmp_path / "small"])
    assert findings(Record(both), run_of) == [("0.80 M/s", True), ("0.40 M/s", False)]
    assert findings(Replay(both), run_of) == [
        ("3.00 M/s", True),
        ("0.80 M/s", None),
        ("0.40 M/s", None),
    ]


def bench(sim, cuda, *words):
    tool = ROOT / "bench" / "bench.py"
    return sim.execute(
        sys.executable,
        tool,
        f"--build={BUILD}",
        f"--nvcc={cuda.nvcc}",
        *words,
        env=FOR_SYSTEM_PROGRAMS,
    )


@unsanitised
def test_every_measure_runs_with_warpsim_standing_in_for_the_peer(sim, cuda):
    peer = ["--peer", BUILD / "lib", "--peer-config", ROOT / "configs" / "V100"]
    small = ["--runs=1", "--scale=1", "--launches=20", "bitonic_sort"]
    passed(sim.warpsim("trace", "-o", "sets/tiny", cuda.build(LAUNCHES)))
    output = passed(bench(sim, cuda, *peer, *small, "--traces=sets")).stdout
    assert output.count("\n### ") == 15
    assert "\n| tiny " in output
    assert "side by side: the least, bitonic_sort |" in output


@unsanitised
def test_one_measure_runs_alone(sim, cuda):
    lines = passed(bench(sim, cuda, "start")).stdout.splitlines()
    titles = [line for line in lines if line.startswith("###")]
    assert titles == ["### One empty kernel, start to exit", "### Targets"]
    assert "| 20 ms or less |" in lines[-1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sgem"], "sgem is not one of: ratio"),
        (["--runs=0"], "--runs must be at least 1"),
        (["--peer=."], "go together"),
        (["--peer=.", "--peer-config=."], "has no libcudart.so."),
        (["--peer", BUILD / "lib", "--peer-config=."], "has no gpgpusim.config"),
        (["--nvcc=true"], "is not nvcc"),
        (["--build=."], "holds no build"),
        (["--traces=."], "has a kernelslist.g"),
        (["ratio", "reduce"], "GPGPU-Sim cannot run reduce"),
    ],
)
def test_a_bad_request_is_explained(sim, cuda, words, message):
    result = bench(sim, cuda, *words)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_timing_the_shares_changes_no_counter(sim, cuda):
    program = cuda.build("bitonic_sort")
    plain = passed(sim.run(program, gpu="V100", threads=1))
    env = {"WARPSIM_PROFILE": "profile.json", "WARPSIM_PROFILE_SHARES": 1}
    assert passed(sim.run(program, gpu="V100", threads=16, env=env)).launches == plain.launches
    profile = json.loads((sim.folder / "profile.json").read_text())
    assert profile["rounds"] > 0
    nested = ["longest_shares_ns", "all_shares_ns", "kernels_cpu_ns", "calls_cpu_ns"]
    assert [profile[name] for name in nested] == sorted(profile[name] for name in nested)


def test_each_process_adds_a_line_to_the_profile(sim, cuda):
    for _ in range(2):
        passed(sim.swap(cuda.build(LAUNCHES), env={"WARPSIM_PROFILE": "profile.json"}))
    profiles = map(json.loads, (sim.folder / "profile.json").read_text().splitlines())
    assert [(profile["version"], profile["rounds"]) for profile in profiles] == [(1, 0)] * 2


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"WARPSIM_PROFILE": "missing/profile.json"}, "cannot write missing/profile.json"),
        ({"WARPSIM_PROFILE": "/dev/full"}, "No space left"),
        ({"WARPSIM_PROFILE": "profile.json", "WARPSIM_PROFILE_SHARES": 16}, "give 0 or 1"),
    ],
)
def test_a_profile_that_cannot_be_made_fails_the_run(sim, cuda, env, message):
    result = sim.swap(cuda.build(LAUNCHES), env=env)
    assert result.returncode == 1
    assert message in result.stderr
