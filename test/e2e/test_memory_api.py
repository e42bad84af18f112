"""Memory and devices. programs/memory_api.cu checks itself."""

import re

import pytest
from harness import passed

TWO_CARDS = ["device_count=2", "memory_size=80GB"]


@pytest.fixture(scope="session")
def program_any(cuda_any):
    return cuda_any.build("memory_api")


@pytest.fixture(scope="session")
def program(cuda):
    return cuda.build("memory_api")


@pytest.mark.parametrize(
    "case",
    [
        "pitched",
        "registered_memory",
        "pool_figures",
        "pool_order",
        "advice",
        "prefetches",
        "limits",
        "choosing",
        "between_processes",
    ],
)
def test_calls_follow_the_manual_and_print_nothing(sim, program_any, case):
    assert passed(sim.swap(program_any, case, sets=TWO_CARDS)).stderr == ""


@pytest.mark.parametrize("case", ["error_log", "pools_off_the_card"])
def test_calls_that_cuda_13_adds(sim, program, cuda, case):
    if cuda.major < 13:
        pytest.skip("no nvcc 13 on PATH")
    passed(sim.run(program, case))


@pytest.mark.parametrize(
    "case", ["large_allocations", "pool_gives_way", "pool_gives_way_to_every_use"]
)
def test_tens_of_gigabytes_cost_only_the_pages_touched(sim, program, case):
    passed(sim.run(program, case, sets=TWO_CARDS))


@pytest.mark.parametrize("functional", [False, True])
@pytest.mark.parametrize("case", ["peers", "pool_access", "reset_of_another"])
def test_a_kernel_faults_on_memory_that_it_may_not_reach(sim, program, case, functional):
    result = passed(sim.run(program, case, sets=TWO_CARDS, functional=functional))
    assert result.stderr.count("illegal address") == 1


@pytest.mark.parametrize("functional", [False, True])
def test_system_atomics_are_atomic_against_the_host(sim, program, functional):
    passed(sim.run(program, "atomics_with_the_host", functional=functional, threads=1))


def test_registered_memory_is_timed_alike_in_every_run(sim, program):
    first, second = (passed(sim.run(program, "registered_memory")).launches for _ in range(2))
    assert [launch["counters"] for launch in first] == [launch["counters"] for launch in second]


def test_visible_devices_are_chosen_by_index_or_uuid(sim, program):
    def list_devices(visible):
        env = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
        return passed(sim.run(program, "list_devices", sets=["device_count=3"], env=env))

    def devices(visible):
        return re.findall(r"^device (\d+) (\S+)$", list_devices(visible).stdout, re.MULTILINE)

    a, b, c = devices(None)
    assert len({*a, *b, *c}) == 6
    assert devices("2,0") == [c, a]
    assert devices(f"{b[1]},2") == [b, c]
    assert devices("0,2,-1,1") == [a, c]
    assert devices("1,3,0") == [b]
    assert devices("") == devices("GPU-") == []
    assert "CUDA_VISIBLE_DEVICES=3 hides every simulated GPU" in list_devices("3").stderr
