"""`warpsim stat`, and the charges behind it. test_verdict.py has its last lines."""

import csv
import io
import json
import re
from collections import Counter

import pytest
from harness import SANITIZED, marked_lines, passed

LINES = marked_lines("counted", "MARK")


@pytest.fixture
def counted(cuda):
    return cuda.build("counted", "-lineinfo")


def kernels_of(stats):
    return {kernel["name"]: kernel for kernel in stats["kernels"]}


@pytest.fixture
def paper(sim, counted):
    return kernels_of(passed(sim.run(counted, "paper", gpu="V100")).stats)


def line_of(kernel, mark):
    return next(line for line in kernel["lines"] if line["line"] == LINES[mark])


def assert_counts(kernel, **expected):
    assert {name: kernel["counters"][name] for name in expected} == expected


@pytest.mark.parametrize("functional", [False, True], ids=["timing", "functional"])
def test_flops_are_those_of_the_lanes_that_ran(sim, counted, functional):
    kernels = kernels_of(passed(sim.run(counted, "paper", functional=functional)).stats)
    threads = 2 * 48
    assert_counts(
        kernels["arithmetic"],
        fp32_flops=threads * (2 + 2 + 1 + 1 + 1) + 2 * 5,
        fp64_flops=threads * (2 + 1),
        fp16_flops=threads * 4,
        tensor_flops=0,
    )
    assert_counts(kernels["product"], tensor_flops=3 * 2 * 16**3, fp32_flops=0)


def test_ops_are_counted_by_kind_and_by_lanes(paper):
    counters = paper["arithmetic"]["counters"]
    assert_counts(paper["arithmetic"], fp64_ops=4 * 2, fp16_ops=4, memory_ops=4, barrier_ops=0)
    assert counters["ops_with_16_lanes"] == counters["ops_with_32_lanes"]
    assert paper["arithmetic"]["rates"]["active_lanes"] == 24


def test_sectors_and_conflicts_are_charged_to_their_lines(paper):
    kernel = paper["accesses"]
    sectors = {
        "in a row": (4, 4),
        "every second": (8, 4),
        "every eighth": (32, 4),
        "one word": (1, 1),
        "atomic": (4, 4),
        "store": (4, 4),
    }
    for mark, expected in sectors.items():
        line = line_of(kernel, mark)
        assert (line["sectors"], line["needed_sectors"]) == expected, mark
    for mark, passes in {"no conflict": 0, "two ways": 1, "32 ways": 31}.items():
        assert line_of(kernel, mark).get("conflict_passes", 0) == passes, mark
    assert_counts(
        kernel,
        global_load_accesses=4,
        global_store_accesses=1,
        global_atomic_accesses=1,
        constant_accesses=1,
        local_accesses=0,
        global_sectors=53,
        global_needed_sectors=21,
        l2_atomic_sectors=4,
        shared_accesses=5,
        shared_atomics=1,
        shared_conflict_cycles=32,
    )
    assert kernel["rates"]["coalescing"] == pytest.approx(21 / 53)


def test_branches_and_barriers_are_counted(paper):
    assert_counts(paper["branches"], divergent_branches=2 * 3, barrier_ops=2 * 3)


def test_a_stall_is_charged_to_the_waiter_and_to_what_it_waits_for(paper):
    kernel = paper["one_wait"]
    slots = kernel["counters"]["stall_dram_data"]
    assert slots > 300
    assert line_of(kernel, "awaited")["caused"]["dram_data"] == slots
    assert line_of(kernel, "waiting")["waited"]["dram_data"] == slots
    assert "dram_data" not in line_of(kernel, "awaited").get("waited", {})
    assert line_of(kernel, "awaited")["text"].endswith("// MARK awaited")


def assert_charges_add_up(kernel, charged):
    counters = kernel["counters"]
    for charge, counter in {
        "ops": "machine_ops",
        "sectors": "global_sectors",
        "needed_sectors": "global_needed_sectors",
        "conflict_passes": "shared_conflict_cycles",
        "divergent_branches": "divergent_branches",
    }.items():
        assert sum(item.get(charge, 0) for item in charged) == counters[counter], charge
    lanes = sum(count * counters[f"ops_with_{count}_lanes"] for count in range(1, 33))
    assert sum(item.get("lanes", 0) for item in charged) == lanes
    stalls = {name[6:]: n for name, n in counters.items() if name.startswith("stall_") and n}
    stalls.pop("idle", None)
    for side in "waited", "caused":
        assert sum((Counter(item.get(side, {})) for item in charged), Counter()) == stalls


def assert_totals_add_up(stats):
    leaves = [node for node in stats["slot_tree"] if "counter" in node]
    for kernel in stats["kernels"]:
        counters = kernel["counters"]
        launches = [each for each in stats["launches"] if each["kernel"] == kernel["kernel"]]
        for name in "machine_ops", "stall_dependency", "l2_sectors", "fp32_flops":
            assert sum(launch["counters"][name] for launch in launches) == counters[name]
        kinds = [n for name, n in counters.items() if name.endswith("_ops")]
        assert sum(kinds) == 2 * counters["machine_ops"]
        assert_charges_add_up(kernel, kernel["instructions"])
        if "file" in kernel["instructions"][0]:
            assert_charges_add_up(kernel, kernel["lines"])
    main = stats["regions"][0]
    for owner in [*stats["kernels"], stats["total"], main]:
        counters = owner["counters"]
        assert sum(counters[leaf["counter"]] for leaf in leaves) == counters["issue_slots"]
        assert sum(owner["slots"][leaf["name"]] for leaf in leaves) == pytest.approx(1)
        assert owner["rates"]["memory_stall_ratio"] == pytest.approx(owner["slots"]["memory"])
    for name, total in stats["total"]["counters"].items():
        assert main["counters"][name] == total, name
    for name in "machine_ops", "stall_l2_data", "l2_sectors":
        total = sum(kernel["counters"][name] for kernel in stats["kernels"])
        assert total == stats["total"]["counters"][name]


def test_totals_add_up_across_lines_launches_and_kernels(sim, counted):
    assert_totals_add_up(passed(sim.run(counted, "paper")).stats)


@pytest.mark.parametrize(
    ("name", "gpu", "sets"),
    [
        ("bfs", "V100", []),
        ("bitonic_sort", "GTX480", ["gpgpu_max_insn_issue_per_warp=2"]),
        ("wmma_gemm", "H100", ["gpgpu_scheduler=lrr"]),
        ("reduce", "V100", ["gpgpu_max_cycle=4000"]),
    ],
)
def test_totals_add_up_in_whole_programs(sim, cuda, name, gpu, sets):
    assert_totals_add_up(sim.run(cuda.build(name), gpu=gpu, sets=sets).stats)


@pytest.mark.threads
def test_totals_add_up_for_overlapping_kernels_whatever_the_threads(sim, cuda):
    program, sets = cuda.build("concurrency"), ["gpgpu_num_shaders=4"]
    one, three = (passed(sim.run(program, "mixture", sets=sets, threads=n)).stats for n in (1, 3))
    assert_totals_add_up(one)
    assert one["total"]["counters"]["cycles"] < sum(k["counters"]["cycles"] for k in one["kernels"])
    assert (one["kernels"], one["series"]) == (three["kernels"], three["series"])


@pytest.mark.threads
def test_maps_hold_every_sector_whatever_the_threads(sim, cuda):
    counts = (2, 3) if SANITIZED else (1, 3)
    program, sets = cuda.build("transpose"), ["gpgpu_perfect_inst_const_cache=1"]
    first, second = (sim.run(program, sets=sets, threads=n).stats for n in counts)
    assert first["kernels"] == second["kernels"]
    for kernel in first["kernels"]:
        totals = {name: sum(map(sum, picture["rows"])) for name, picture in kernel["maps"].items()}
        assert totals["address_by_time"] == kernel["counters"]["global_sectors"]
        assert totals["slice_by_sm"] == kernel["counters"]["l2_sectors"]
        assert ("bank_by_time" in totals) == (kernel["name"] == "transpose_tiled")


@pytest.mark.parametrize("name", ["histogram", "stencil"])
def test_watching_changes_no_result(sim, cuda, name):
    def figures(command, *flags):
        passed(sim.warpsim(command, "--log", "log", *flags, "--", cuda.build(name)))
        log = (sim.folder / "log").read_text()
        return log[log.index("kernel_name") : log.index("gpu_total_sim_rate")]

    assert figures("run") == figures("stat", "--set", "gpgpu_vis_thread=1")


def test_the_text_has_each_kernel_a_total_and_trees_that_sum_to_100(sim, counted):
    done = passed(sim.warpsim("stat", "-e", "shared_atomics,coalescing", "--", counted, "paper"))
    assert done.stdout == ""
    sections = {text.split(":")[0]: text for text in done.stderr.split("\n\n")}
    for name in "arithmetic", "product", "accesses", "branches", "one_wait", "All kernels":
        tree = sections[name].split("Issue slots\n")[1].split("Costliest")[0]
        tops = re.findall(r"^ +(\d+)\.(\d)%  \w", tree, re.MULTILINE)
        assert len(tops) == 5
        assert sum(int(whole + tenth) for whole, tenth in tops) == 1000
        assert "memory stall time over execution time" in sections[name]
    assert re.search(r"39\.6%  coalescing +# 53 sectors, where 21 would do", sections["accesses"])
    assert re.search(r" 1  shared_atomics ", sections["accesses"])
    assert f" {21 / 53:.6g}  coalescing " in sections["accesses"]
    assert "counted.cu:" in sections["one_wait"]
    assert len(done.stderr.split("\n\n")[-1].splitlines()) <= 4


def test_csv_and_json_hold_the_figures_of_the_stats_file(sim, counted):
    passed(sim.warpsim("stat", "--csv", "-o", "out", "--stats", "stats", "--", counted, "paper"))
    stats = json.loads((sim.folder / "stats").read_text())
    rows = list(csv.DictReader(io.StringIO((sim.folder / "out").read_text())))
    values = {(row["scope"], row["name"], row["metric"]): row["value"] for row in rows}
    document = json.loads(passed(sim.warpsim("stat", "--json", "--", counted, "paper")).stderr)
    assert (document["format"], document["version"]) == ("warpsim-stat", 1)
    for name, kernel in kernels_of(stats).items():
        assert kernels_of(document)[name]["counters"] == kernel["counters"]
        for counter, value in kernel["counters"].items():
            assert int(values["kernel", name, counter]) == value
    assert int(values["total", "", "cycles"]) == stats["total"]["counters"]["cycles"]


def test_source_stays_text_in_csv_and_on_the_terminal(sim, cuda):
    source = sim.folder / "=a b.cu"
    source.write_bytes(
        b"\xef\xbb\xbf__global__ void k(int *p) {\r\n"
        b'++p[threadIdx.x]; // "x", \x1b[2J \xff\r\n'
        b"}\r\nint main() { int *p; cudaMalloc(&p, 128); k<<<1, 32>>>(p); cudaFree(p); }\r\n"
    )
    cuda.run("-lineinfo", "-o", "program", f"./{source.name}", cwd=sim.folder)
    rows = csv.DictReader(io.StringIO(sim.warpsim("stat", "--csv", "./program").stderr))
    texts = [row["value"] for row in rows if row["metric"] == "text"]
    assert any(text.startswith('\'++p[threadIdx.x]; // "x", ') for text in texts), texts
    shown = sim.warpsim("stat", "./program").stderr
    assert "=a b.cu:2: ++p[threadIdx.x];" in shown
    assert "\x1b" not in shown


def test_untimed_launches_show_only_what_was_counted(sim, counted):
    done = passed(sim.warpsim("stat", "--functional", "-e", "cycles", "--", counted, "paper"))
    assert "arithmetic: 1 launch, not timed" in done.stderr
    assert "<not counted>  cycles" in done.stderr
    assert "limited by" not in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["-e", "dram_read_burst"],
            "unknown counter 'dram_read_burst'; the nearest is dram_read_b",
        ),
        (["--csv", "--json"], "not both"),
        (["--lines", "-1"], "--lines is '-1'"),
        (["-o", "absent/file"], "absent/file"),
    ],
)
def test_a_wrong_flag_is_refused_before_the_program_runs(sim, flags, message):
    done = sim.warpsim("stat", *flags, "--", "echo", "ran")
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert message in done.stderr


def test_one_thread_is_traced_with_its_cycles_and_stalls(sim, counted):
    sets = ["gpgpu_debug_insn=1", "gpgpu_debug_thread=70"]
    output = passed(sim.swap(counted, "rows", gpu="V100", sets=sets)).stdout
    assert "thread 70 of launch 2 (sum_of), which is thread 6 of block 1" in output
    pattern = r"^ +(\d+) +(\d+|-)  (?:(\d+) (\w+)|-) +(\d+)  (\w+)"
    rows = re.findall(pattern, output.split("of launch 2")[0], re.MULTILINE)
    ops = [row[5] for row in rows]
    load, user = rows[ops.index("LDG")], rows[ops.index("LDG") + 1]
    assert (user[3], user[0]) == ("dram_data", load[1])
    assert int(user[2]) == int(user[0]) - int(load[0]) - 1
    assert ops[-2:] == ["STG", "EXIT"]
    sets[1] = "gpgpu_debug_thread=128"
    assert "does not exist: the last is 127" in sim.run(counted, "rows", sets=sets).stderr


def test_the_vis_options_write_maps_and_keep_earlier_ones(sim, counted):
    sets = ["gpgpu_vis_thread=1", "gpgpu_vis_inst=1"]
    passed(sim.swap(counted, "rows", sets=sets))
    (kernel,) = passed(sim.run(counted, "rows", sets=sets)).stats["kernels"]
    by_thread = kernel["maps"]["address_by_thread"]["rows"]
    assert by_thread == [[2 * (thread // 8 == x) for x in range(16)] for thread in range(128)]
    assert [place["ptx"][:9] for place in kernel["map_instructions"]] == ["ld.global", "st.global"]
    for name in "thread", "thread.2", "inst", "inst.2":
        page = (sim.folder / f"warpsim_vis_{name}.html").read_text()
        assert "Launch 1: sum_of" in page
        assert ("thread 0<" if "thread" in name else "ld.global") in page
