"""`warpsim trace`: the files that it writes, and that they replay as the program runs."""

import csv
import json
import lzma
import os
import re
import resource
import signal
import subprocess

import pytest
from conftest import toolkit_of
from harness import FOR_SYSTEM_PROGRAMS, HANG_SECONDS, WARPSIM, passed
from test_instructions import FLAGS, assert_all_right

SMALL_GPU = ["--gpu=V100", "--set=gpgpu_num_shaders=4"]
SAME_IN_A_REPLAY = ("cycles", "machine_ops", "global_sectors", "shared_passes", "barrier_ops")


def record(sim, *command, flags=SMALL_GPU, folder="traces", env=None):
    return sim.warpsim("trace", *flags, "-o", folder, "--", *command, env=env)


def replay(sim, traces="traces", flags=SMALL_GPU):
    passed(sim.warpsim("replay", *flags, "--threads=1", "--stats=replay.json", traces))
    return json.loads((sim.folder / "replay.json").read_text())


def both_ways(sim, *command, flags=SMALL_GPU):
    """The stats of a direct run, and those of its recording's replay."""
    direct = passed(sim.run(*command, flags=flags, threads=1))
    assert passed(record(sim, *command, flags=flags)).stdout == direct.stdout
    return direct.stats, replay(sim, flags=flags)


def figures(launch):
    return {name: launch["counters"][name] for name in SAME_IN_A_REPLAY}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def kernel_names(*numbers):
    return [f"kernel-{number}.traceg.xz" for number in numbers]


def listed(path):
    return re.findall(r"^kernel.*", path.read_text(), re.MULTILINE)


def text_of(path):
    return lzma.decompress(path.read_bytes()).decode()


def warps_in(text):
    """The mask and the opcode of each line of each warp."""
    for warp in text.split("\nwarp = ")[1:]:
        lines = re.findall(r"\b[0-9a-f]{4,} ([0-9a-f]{8}) (?:0|1 R\d+) (\S+)", warp)
        assert f"\ninsts = {len(lines)}\n" in warp
        yield [(int(mask, 16), opcode) for mask, opcode in lines]


def assert_holds_only(sim, *numbers):
    """The folder has these kernels, whole, and nothing else."""
    folder, names = sim.folder / "traces", kernel_names(*numbers)
    assert set(contents(folder)) == {"kernelslist.g", "stats.csv", *names}
    assert listed(folder / "kernelslist.g") == names
    assert [launch["call_number"] for launch in replay(sim)["launches"]] == list(numbers)


@pytest.fixture
def launches(cuda):
    return cuda.build("launches")


@pytest.fixture
def series(cuda):
    return cuda.build("selection", "-rdc=true"), "series"


@pytest.mark.plain_build
@pytest.mark.parametrize(
    ("name", "gpu"), [("reduce", "V100"), ("stencil", "A100"), ("wmma_gemm", "H100")]
)
def test_an_example_replays_to_the_cycle(sim, cuda, name, gpu):
    direct, replayed = both_ways(sim, cuda.build(name), flags=[f"--gpu={gpu}"])
    assert list(map(figures, replayed["launches"])) == list(map(figures, direct["launches"]))


@pytest.mark.parametrize(
    ("name", "flags", "but_for"),
    [
        ("isa_control", [], "clocks"),
        pytest.param("isa_control", ["-G"], "clocks", marks=pytest.mark.plain_build),
        ("isa_memory", [], "mixed_spaces"),
        ("isa_wmma", [], None),
    ],
)
def test_calls_divergence_and_each_kind_of_memory_replay(sim, cuda, name, flags, but_for):
    direct, replayed = both_ways(sim, cuda.build(name, *FLAGS, *flags), flags=["--gpu=A100"])
    for ours, theirs in zip(direct["launches"], replayed["launches"], strict=True):
        if not but_for or but_for not in ours["kernel"]:
            for counter in ("cycles", "machine_ops"):
                assert theirs["counters"][counter] == pytest.approx(
                    ours["counters"][counter], rel=0.02
                ), ours["kernel"]


def test_each_lane_exits_once_and_is_in_no_later_line(sim, cuda):
    """Accel-Sim ends a warp by that."""
    passed(record(sim, cuda.build("isa_control", *FLAGS)))
    partial_exits = 0
    for path in (sim.folder / "traces").glob("*.xz"):
        for lines in warps_in(text_of(path)):
            live = lines[0][0]
            for mask, opcode in lines:
                assert not mask & ~live, path
                if opcode == "EXIT":
                    partial_exits += 0 < mask < live
                    live &= ~mask
            assert not live, path
    assert partial_exits


def test_accel_sim_gets_no_copy_after_the_last_kernel_and_no_atoms_without_a_result(sim, cuda):
    flags = ["--kernel=*shared_atomics*"]
    passed(record(sim, cuda.build("isa_memory", *FLAGS), flags=flags))
    *earlier, last = (sim.folder / "traces" / "kernelslist.g").read_text().splitlines()
    assert any(line.startswith("MemcpyHtoD,0x") for line in earlier)
    text = text_of(sim.folder / "traces" / last)
    assert " 1 R255 ATOMS" in text
    assert " 0 ATOMS" not in text


@pytest.mark.plain_build
def test_locks_barriers_and_asynchronous_copies_work_while_recorded(sim):
    gencode = "-gencode=arch=compute_90,code=compute_90"
    program = toolkit_of(13).build("synchronization", "-O0", "-std=c++17", gencode)
    assert_all_right(record(sim, program, flags=[]))
    assert replay(sim, flags=[])["total"]["launches"] == len(list(sim.folder.glob("traces/*.xz")))


@pytest.mark.parametrize("case", ["kernels_answer_each_other", "wait_with_a_limit", "cooperative"])
def test_kernels_can_wait_for_each_other(sim, cuda, case):
    direct, replayed = both_ways(sim, cuda.build("concurrency"), case)
    assert replayed["total"]["launches"] == direct["total"]["launches"]


@pytest.mark.plain_build
def test_a_wait_for_the_grids_last_block_is_no_deadlock(sim, cuda):
    done = passed(record(sim, cuda.build("faults", "-lineinfo"), "all_blocks", flags=[]))
    assert "cudaSuccess\n" in done.stdout


def test_a_graphs_branches_overlap_in_the_replay(sim, cuda):
    direct, replayed = both_ways(sim, cuda.build("graphs", "-O0"), "forks_and_joins")
    assert figures(replayed["total"]) == figures(direct["total"])


@pytest.mark.threads
def test_the_files_are_the_same_on_any_threads(sim, cuda):
    for threads in ("1", "2"):
        passed(record(sim, cuda.build("reduce"), flags=["--threads", threads], folder=threads))
    assert contents(sim.folder / "1") == contents(sim.folder / "2")


def test_the_header_and_stats_describe_each_launch(sim, launches):
    passed(record(sim, launches, 2, flags=["--gpu=RTX3070"]))
    text = text_of(sim.folder / "traces" / "kernel-2.traceg.xz")
    assert set(text.splitlines()) >= {
        "-kernel name = _Z9add_tablePKiPi",
        "-kernel id = 2",
        "-grid dim = (1,1,1)",
        "-block dim = (32,1,1)",
        "-binary version = 86",
        "-warpsim simulated trace = 1",
        "-warpsim gpu = RTX3070",
    }
    (lines,) = warps_in(text)
    assert (sim.folder / "traces" / "stats.csv").read_text().splitlines()[2] == (
        f"kernel-2.trace.xz, _Z9add_tablePKiPi, 1, 1, 1, 1, 32, 1, 1, 32, {len(lines)},{len(lines)}"
    )


@pytest.mark.parametrize(
    ("flags", "chosen", "launch_count"),
    [("--kernel append", [1, 3, 5], 6), ("--launches 2,4 --stop", [2, 4], 4)],
)
def test_only_the_chosen_have_files_and_all_have_rows(sim, series, flags, chosen, launch_count):
    done = passed(record(sim, *series, flags=flags.split()))
    assert f"Recorded {len(chosen)} kernels" in done.stderr
    assert_holds_only(sim, *chosen)
    with open(sim.folder / "traces" / "stats.csv", newline="") as file:
        rows = list(csv.DictReader(file, skipinitialspace=True))
    assert [int(row["total_insts"]) > 0 for row in rows] == [
        number in chosen for number in range(1, launch_count + 1)
    ]


@pytest.mark.parametrize(
    "name",
    ["kernelslist", "stats.csv", "kernel-7.trace", "kernel-7-ctx_0x5f.traceg.xz", "stats_ctx_0x5f"],
)
def test_traces_that_are_there_stop_it_before_the_program_runs(sim, launches, name):
    (sim.folder / name).write_text("from a real card")
    done = record(sim, launches, 1, folder=".")
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert f"such as {name}" in done.stderr
    assert contents(sim.folder) == {name: b"from a real card"}


def test_force_replaces_all_traces_and_nothing_else(sim, launches):
    passed(record(sim, launches, 3))
    others = ["notes.txt", "kernel-1.cu", "kernel-1-mine.trace", "kernelslist.g.old", "stats.json"]
    for name in others:
        (sim.folder / "traces" / name).write_text(name)
    passed(record(sim, launches, 1, flags=["--force"]))
    for name in others:
        assert (sim.folder / "traces" / name).read_text() == name
        (sim.folder / "traces" / name).unlink()
    assert_holds_only(sim, 1)


def test_each_process_has_its_own_list(sim, launches):
    passed(record(sim, "sh", "-c", '"$0" 1 && "$0" 2', launches, env=FOR_SYSTEM_PROGRAMS))
    assert listed(sim.folder / "traces" / "kernelslist.g") == kernel_names(1)
    second = sim.folder / "traces" / "kernelslist_ctx_0x2.g"
    assert listed(second) == kernel_names("1-ctx_0x2", "2-ctx_0x2")
    assert len(replay(sim, second)["launches"]) == 2


def test_each_device_has_its_own_list(sim, cuda):
    command = cuda.build("graphs", "-O0"), "two_devices"
    direct = passed(sim.run(*command, sets=["device_count=2"], functional=True))
    passed(record(sim, *command, flags=["--set=device_count=2"]))
    lists = (sim.folder / "traces").glob("kernelslist*")
    devices = [launch["device"] for launch in direct.launches]
    assert sorted(len(listed(path)) for path in lists) == sorted(map(devices.count, (0, 1)))


def test_each_rank_has_its_own_folder(sim, launches):
    for rank in (0, 1):
        passed(record(sim, launches, rank + 1, env={"PMI_RANK": rank, "PMI_SIZE": 2}))
    assert listed(sim.folder / "traces" / "rank0" / "kernelslist.g") == kernel_names(1)
    assert listed(sim.folder / "traces" / "rank1" / "kernelslist.g") == kernel_names(1, 2)


def test_a_fault_that_the_program_survives_still_fails(sim, cuda):
    done = record(sim, cuda.build("concurrency"), "launch_blocking")
    assert done.returncode == 1
    assert_holds_only(sim, 1)


def test_a_deadlock_fails_and_leaves_no_part_of_its_kernel(sim, cuda):
    done = record(sim, cuda.build("faults", "-lineinfo"), "too_many_blocks")
    assert done.returncode == 1
    assert "deadlock detected" in done.stderr
    assert set(contents(sim.folder / "traces")) == {"kernelslist.g", "stats.csv"}


def start(sim, *command, before):
    words = [WARPSIM, "trace", *SMALL_GPU, "-o", "traces", *command]
    return sim.start(*words, preexec_fn=before, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.mark.parametrize(
    ("words", "limit_bytes"), [(["100"], 2000), (["2", "forever"], 100_000)], ids=["rows", "spill"]
)
def test_a_full_disk_fails_and_keeps_the_finished_kernels(sim, launches, words, limit_bytes):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))

    with start(sim, launches, *words, before=fill_the_disk) as run:
        _, messages = run.communicate(timeout=HANG_SECONDS)
    assert run.returncode == 1
    assert "File too large" in messages
    count = len(list(sim.folder.glob("traces/*.xz")))
    assert 2 <= count < 100
    assert_holds_only(sim, *range(1, count + 1))
    assert (sim.folder / "traces" / "stats.csv").read_text().endswith("\n")


def test_ctrl_c_keeps_the_finished_kernels_and_no_part_of_another(sim, launches):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with start(sim, launches, "2", "forever", before=heed_ctrl_c) as run:
        assert "after the launches\n" in iter(run.stdout.readline, "")
        (sim.folder / "traces" / "kernel-3.traceg.xz.1.part").write_text("as in mid-write")
        os.killpg(run.pid, signal.SIGINT)
        run.communicate(timeout=HANG_SECONDS)
    assert run.returncode == -signal.SIGINT
    assert_holds_only(sim, 1, 2)
