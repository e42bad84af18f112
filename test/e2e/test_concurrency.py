"""Work that overlaps. programs/concurrency.cu checks itself, on a GPU with few SMs."""

import pytest
from harness import passed

FEW_SMS = ["gpgpu_num_shaders=4"]
MODES = pytest.mark.parametrize("functional", [False, True], ids=["timing", "functional"])


@pytest.fixture
def run(sim, cuda):
    program = cuda.build("concurrency")

    def run_case(case, sets=(), **options):
        result = sim.run(program, case, sets=[*FEW_SMS, *sets], **options)
        return passed(result)

    return run_case


@pytest.mark.threads
@MODES
@pytest.mark.parametrize(
    "case",
    [
        "legacy_order",
        "staged_copy",
        "attributes",
        "host_functions",
        "blocking_host_function",
        "answer_from_another_thread",
        "answer_from_a_thread_that_ends",
        "cancelled_thread",
        "streams_end_with_their_threads",
    ],
)
def test_streams_and_host_threads_keep_their_order(run, case, functional):
    run(case, functional=functional, threads=1)


@MODES
@pytest.mark.parametrize(
    "case", ["kernels_answer_each_other", "wait_with_a_limit", "silent_host", "cooperative"]
)
def test_kernels_can_wait_for_what_runs_beside_them(run, case, functional):
    run(case, functional=functional)


@pytest.mark.parametrize(("kernels", "times_as_long"), [(128, 1), (2, 2), (1, 4)])
def test_four_small_kernels_overlap_as_far_as_the_gpu_allows(run, kernels, times_as_long):
    result = run("overlap", sets=[f"gpgpu_max_concurrent_kernel={kernels}"])
    assert int(result.stdout) == times_as_long
    alone = result.launches[0]["counters"]["cycles"]
    assert round(result.stats["total"]["counters"]["cycles"] / alone) == 1 + times_as_long


@pytest.mark.parametrize("case", ["delay", "nap"])
def test_a_delay_loop_takes_its_time_in_functional_mode_too(run, case):
    for functional in (False, True):
        assert float(run(case, functional=functional).stdout) == pytest.approx(1, rel=0.02)


def test_a_later_kernel_of_higher_priority_ends_first(run):
    assert [launch["stream"] for launch in run("priorities").launches] == [2, 1]


def test_a_kernel_of_higher_priority_takes_room_that_is_left_over(run):
    run("priority_takes_room_left_over")


def test_a_host_function_takes_no_time(run):
    assert run("host_function_beside_a_copy").stdout == "cudaErrorNotReady\n"


def test_calls_wait_once_copies_have_set_much_aside(run):
    assert run("many_staged_copies", functional=True).stdout == "cudaSuccess\n"


def test_exit_does_not_wait_for_work_that_a_thread_keeps_adding(run):
    assert len(run("exit_beside_a_busy_thread").launches) < 1000


@pytest.mark.threads
def test_overlapping_kernels_each_get_their_own_counts_whatever_the_threads(run):
    together = run("mixture", threads=1).launches
    assert together == run("mixture", threads=3).launches
    in_turn = run("mixture", sets=["gpgpu_max_concurrent_kernel=1"]).launches
    starts = sorted(launch["start_cycle"] for launch in together)
    assert starts[1] < min(each["start_cycle"] + each["counters"]["cycles"] for each in together)

    def own_counts(launches):
        names = ("blocks", "machine_ops", "ptx_warp_insts", "l2_atomic_sectors")
        return {each["stream"]: [each["counters"][name] for name in names] for each in launches}

    assert own_counts(together) == own_counts(in_turn)
    for launch in together:
        counters = launch["counters"]
        stalls = sum(count for name, count in counters.items() if name.startswith("stall_"))
        assert counters["issued_slots"] + stalls == counters["issue_slots"]


def test_a_launch_that_the_wall_clock_may_have_moved_is_marked(run):
    marks = [launch["repeatable"] for launch in run("launch_after_silence").launches]
    assert marks == [True, True, False]


def test_after_a_fault_only_callbacks_run(run):
    assert "called" not in run("callback_after_fault").stdout


@MODES
def test_waiting_for_a_host_that_waits_is_a_deadlock(run, functional):
    assert "deadlock detected" in run("wait_for_the_waiting_host", functional=functional).stderr


def test_cuda_launch_blocking_makes_a_launch_wait(run):
    assert run("launch_blocking").stdout == "0 cudaSuccess\n"
    blocking = run("launch_blocking", env={"CUDA_LAUNCH_BLOCKING": 1})
    assert blocking.stdout == "1 cudaErrorLaunchFailure\n"
