"""The commands that take traces, and what they make of bad ones."""

import lzma
import shutil

import pytest
from harness import FOR_SYSTEM_PROGRAMS, WARPSIM, passed
from trace_builder import (
    ACCEL_SIM,
    GLOBAL,
    Kernel,
    Op,
    counters_of,
    last_in_log,
    one_warp,
    replay,
    strided,
    write_traces,
)

COPY = f"MemcpyHtoD,{GLOBAL:#018x},4096"
WARP = [Op("R4 = LDG.E R2", strided(GLOBAL, 128)), "R5 = FADD R4 R4"]


def kernel(name="k", **settings):
    """It has 12 warp instructions."""
    return Kernel([[WARP, WARP], [WARP, WARP]], name, **settings)


def failed(done, *parts):
    assert done.returncode != 0
    for part in parts:
        assert part in done.stderr
    return done


def ends(done):
    return [launch["end"] for launch in done.launches]


@pytest.fixture
def traces(sim):
    return write_traces(sim, COPY, kernel("first"), kernel("second", xz=True), kernel("third"))


def test_traces_are_a_folder_its_parent_a_list_or_a_kernel(sim, traces):
    for path in (traces, sim.folder, traces / "kernelslist.g"):
        assert passed(replay(sim, path, "--functional")).total("ptx_warp_insts") == 36
    [launch] = passed(replay(sim, traces / "kernel-2.traceg.xz")).launches
    assert (launch["kernel"], launch["call_number"]) == ("second", 2)


@pytest.mark.plain_build
def test_the_gpu_is_the_nearest_unless_one_is_named(sim):
    nearest = {35: "V100", 72: "V100", 75: "RTX2060", 80: "A100", 87: "RTX3080", 89: "RTX4090"}
    for architecture, gpu in {**nearest, 100: "H100"}.items():
        traces = write_traces(sim, kernel(architecture=architecture))
        done = passed(replay(sim, traces))
        assert done.stats["gpu"] == gpu
        assert f"the nearest to the trace's sm_{architecture}" in done.stderr
    assert passed(replay(sim, traces, "--gpu=V100")).stats["gpu"] == "V100"
    keys = ("warpsim simulated trace = 1", "warpsim gpu = RTX4090", "warpsim code ops = 3")
    assert passed(replay(sim, write_traces(sim, kernel(more_keys=keys)))).stats["gpu"] == "RTX4090"
    (sim.folder / "gpgpusim.config").write_text("-gpu_name Mine\n")
    assert passed(replay(sim, traces)).stats["gpu"] == "Mine"


@pytest.mark.parametrize(
    ("limit", "counter", "value"),
    [("gpgpu_max_cycle=5000", "cycles", 5000), ("gpgpu_max_cta=3", "blocks", 3)],
)
def test_a_limit_ends_the_run_before_a_later_fault(sim, traces, limit, counter, value):
    (traces / "kernel-3.traceg").unlink()
    done = passed(replay(sim, traces, sets=[limit]))
    assert ends(done) == ["completed", "limit"]
    assert done.total(counter) == value


def test_launches_that_are_not_chosen_are_not_read(sim, traces):
    (traces / "kernelslist.g").write_text("kernel-2.traceg.xz\nkernel-3.traceg\n")
    path = traces / "kernel-2.traceg.xz"
    path.write_bytes(lzma.compress(lzma.decompress(path.read_bytes()) + b"damage\n", preset=0))
    for flag in ("--launches=3", "--kernel=third"):
        done = passed(replay(sim, traces, flag))
        assert ends(done) == ["skipped", "completed"]
        assert done.total("ptx_warp_insts") == 12


def test_stop_ends_the_replay_after_the_last_chosen(sim, traces):
    done = passed(replay(sim, traces, "--launches=2", "--stop"))
    assert ends(done) == ["skipped", "completed"]


def test_stat_names_the_pc_or_the_source_line(sim):
    conflict = [Op("R4 = LDS R2", strided(0, 128), pc=0x30), "R2 = IADD3 R4"] * 50
    traces = write_traces(
        sim, one_warp(*conflict), one_warp(*conflict, name="l", line_numbers=True)
    )
    done = passed(sim.warpsim("stat", traces))
    assert "PC 0030: LDS R4, R2" in done.stderr
    assert "<source>:103:" in done.stderr
    assert "PTX" not in done.stderr


def test_info_lists_the_kernels_and_finds_faults(sim, traces):
    lines = passed(sim.warpsim("trace", "info", traces)).stdout.splitlines()
    assert "sm_70, tracer version 5, grouped, plain" in lines[0]
    assert " ".join(lines[4].split()) == "2 (2,1,1) (64,1,1) 32 8192 0 12 384 second"
    assert {"Kernels: 3", "Copies: 1, of 4096 bytes", "Warp instructions: 36"} <= set(lines)
    (traces / "kernel-3.traceg").write_text("-kernel name = third\n")
    failed(sim.warpsim("trace", "info", traces), "kernel-3.traceg:1: the header has no -grid dim")


def test_accel_sim_takes_its_arguments_in_order_and_prints_its_log(sim, traces):
    alone = shutil.copy(ACCEL_SIM, sim.folder)
    (sim.folder / "a.config").write_text("-gpgpu_n_clusters 3\n-gpgpu_max_cta 1\n")
    log = passed(sim.execute(alone, "-config", "a.config", "-gpgpu_max_cta", "0")).stdout
    assert log.startswith("Accel-Sim [build ")
    assert "Processing kernel ./traces/kernel-2.traceg.xz\nlaunching kernel name: second" in log
    assert last_in_log(log, "gpgpu_n_tot_w_icount") == 36
    assert log.endswith("GPGPU-Sim: *** exit detected ***\n")

    arguments = ["-gpgpu_max_cta", "0", "-config", "a.config", "-trace", traces / "kernelslist.g"]
    log = passed(sim.execute(alone, *arguments)).stdout
    assert last_in_log(log, "gpu_tot_issued_cta") == 1
    assert "break due to reaching the maximum" in log


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-trace", "absent.g"], "cannot read absent.g"),
        (["-trace"], "-trace needs a file"),
        (["traces"], "expected an option such as -trace"),
        (["-config", "absent.config"], "absent.config"),
        (["-trace_opcode_units", "FOO=nowhere"], "the units are int"),
        (["-trace_opcode_latency_initiation_sp", "4"], "LATENCY,INTERVAL"),
    ],
)
def test_accel_sim_refuses_bad_arguments(sim, traces, arguments, message):
    assert "exit detected" not in failed(sim.execute(ACCEL_SIM, *arguments), message).stdout


def test_a_list_that_has_been_edited_reads_like_a_clean_one(sim, traces):
    (traces / "kernelslist.g").write_text(f"{COPY}\nkernel-2.traceg.xz\nkernel-3.traceg\n")
    clean = passed(replay(sim, traces))
    lines = [COPY, "", "#kernel-1.traceg", " kernel-2.traceg ", "// a note", "kernel-3.traceg.xz"]
    (traces / "kernelslist.g").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert passed(replay(sim, traces)).launches == clean.launches
    assert [launch["call_number"] for launch in clean.launches] == [2, 3]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kernel-9.traceg", "kernelslist.g:2: cannot read kernel-9.traceg"),
        ("MemcpyHtoD,0x10", "kernelslist.g:2: expected MemcpyHtoD,ADDRESS,BYTES"),
        (f"MemcpyHtoD,0x10,{2**48 + 1}", "kernelslist.g:2: a list may copy at most"),
        (f"WarpsimWait,{2**63},0", "kernelslist.g:2: a list may wait at most"),
        (kernel(version="6"), "tracer version 6 is not supported"),
        (kernel(more_keys=("shmem = 1000000",)), "a block does not fit on an SM"),
    ],
)
def test_a_bad_entry_keeps_the_results_before_it(sim, line, message):
    done = failed(replay(sim, write_traces(sim, kernel(), line, kernel())), message)
    assert ends(done) == ["completed"]
    assert "exit detected" not in done.log


def test_each_kind_of_copy_is_reported_as_that_kind(sim):
    kinds = {"HtoD": "copy_in", "DtoD": "copy_within", "Peer": "copy_peer", "Fill": "fill"}
    copies = [f"Memcpy{name},{GLOBAL:#018x},4096" for name in kinds]
    stats = passed(replay(sim, write_traces(sim, *copies, kernel()))).stats
    assert [copy["kind"] for copy in stats["spans"]] == list(kinds.values())


def test_the_longest_copies_and_waits_change_no_count(sim):
    entries = [f"MemcpyHtoD,0x0,{2**48}", f"WarpsimWait,{36000 * 10**12},0", kernel()]
    [launch] = passed(replay(sim, write_traces(sim, *entries))).launches
    assert launch["start_ns"] > 36000e9
    assert launch["counters"]["ptx_warp_insts"] == 12
    assert launch["counters"]["cycles"] < 5000


@pytest.mark.threads
@pytest.mark.parametrize("flag", ["--threads=2", "--functional"])
def test_a_file_that_is_cut_short_keeps_the_results_before_it(sim, traces, flag):
    path = traces / "kernel-3.traceg"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-4]))
    done = failed(replay(sim, traces, flag), "kernel-3.traceg:47: the file is cut short")
    assert done.returncode == 1
    assert ends(done) == ["completed", "completed", "fault"]
    assert [counters["ptx_warp_insts"] for counters in counters_of(done)[:2]] == [12, 12]


@pytest.mark.parametrize("form", [{"version": "1.2"}, {"line_numbers": True, "xz": True}])
def test_grouping_writes_what_post_processing_does(sim, form):
    blocks = [[WARP, []], None, [WARP, WARP]]
    name = "kernelslist_ctx_0x55aa"
    traces = write_traces(sim, COPY, Kernel(blocks, raw=True, **form), list_name=name)
    expected = Kernel(blocks, **form).write(sim.folder, 1)
    passed(sim.warpsim("trace", "group", traces))
    assert (traces / "kernelslist.g").read_text() == f"{COPY}\n{expected}\n"

    def lines(path):
        text = lzma.decompress(path.read_bytes()) if "xz" in form else path.read_bytes()
        return [line for line in text.splitlines() if line]

    assert lines(traces / expected) == lines(sim.folder / expected)
    assert passed(replay(sim, traces)).launches == passed(replay(sim, traces / name)).launches
    failed(sim.warpsim("trace", "group", traces), "give --force")
    passed(sim.warpsim("trace", "group", "--force", traces))


def test_one_file_is_one_kernel(sim):
    name = kernel(raw=True).write(sim.folder, 1)
    assert "grouped 1 kernel in ." in passed(sim.warpsim("trace", "group", name)).stderr
    assert "Kernels: 1\n" in passed(sim.warpsim("trace", "info", f"{name}g")).stdout


@pytest.mark.parametrize("command", ["group", "info"])
def test_a_wrong_flag_points_to_help_that_exists(sim, command):
    assert f"see `warpsim trace {command} --help`" in sim.warpsim("trace", command, "--x").stderr


def test_grouping_takes_a_file_twice_but_not_two_of_one_name(sim):
    traces = write_traces(sim, kernel(raw=True), "kernel-1.trace", list_name="kernelslist")
    passed(sim.warpsim("trace", "group", "-o", "out", traces))
    assert (sim.folder / "out" / "kernelslist.g").read_text() == "kernel-1.traceg\n" * 2
    kernel(raw=True).write(sim.folder, 1)
    (traces / "kernelslist").write_text("kernel-1.trace\n../kernel-1.trace\n")
    failed(sim.warpsim("trace", "group", "--force", traces), "would both be grouped")


@pytest.mark.parametrize(
    ("command", "kibibytes", "message"),
    [
        ("trace group", 1, "cannot write a temporary file in traces"),
        ("trace group", 30, "cannot write traces/kernel-2.traceg"),
        ("replay", 1, "cannot write a temporary file"),
    ],
)
def test_a_full_disk_is_told_and_leaves_only_whole_files(sim, command, kibibytes, message):
    large = one_warp(*["R4 = FADD R4 R4"] * 1000, raw=True)
    traces = write_traces(sim, one_warp("NOP", raw=True), large, list_name="kernelslist")
    before = set(traces.iterdir())
    script = f'ulimit -f {kibibytes}; exec "$0" {command} traces'
    done = failed(sim.execute("bash", "-c", script, WARPSIM, env=FOR_SYSTEM_PROGRAMS), message)
    assert done.returncode > 0
    assert set(traces.iterdir()) - before <= {traces / "kernel-1.traceg"}


@pytest.mark.plain_build
def test_no_memory_to_sort_in_is_told_and_leaves_no_file(sim):
    traces = write_traces(sim, one_warp("NOP", raw=True), list_name="kernelslist")
    before = set(traces.iterdir())
    done = sim.execute("prlimit", f"--as={80 << 20}", WARPSIM, "trace", "group", traces)
    assert failed(done, "out of memory").returncode > 0
    assert set(traces.iterdir()) == before
