"""libwarpsim, regions, NVTX and PAPI, as programs use them, and `warpsim counters`."""

import csv
import ctypes
import io
import json
import re
import shutil
from collections import Counter

import pytest
from harness import BUILD, PROGRAMS, ROOT, needs, passed

LIB = BUILD / "lib"
NVTX = {"NVTX_INJECTION64_PATH": LIB / "libwarpsim_nvtx.so"}


@pytest.fixture(scope="session")
def program(cuda):
    header = ROOT / "include" / "warpsim.h"  # named so that the cache sees it change
    return cuda.build("counter_api", "-I", header.parent, "-include", header, LIB / "libwarpsim.a")


def regions_of(result):
    return {region["path"]: region for region in passed(result).stats["regions"]}


def blocks_of(result):
    return {path: region["counters"]["blocks"] for path, region in regions_of(result).items()}


@pytest.mark.parametrize("case", ["before_and_after", "sms_add_up"])
def test_reads_match_counts_on_paper(sim, program, case):
    passed(sim.run(program, case))


def test_functional_mode_has_its_own_counters_only(sim, program):
    passed(sim.swap(program, "functional", functional=True))


def test_mistakes_are_named_and_end_no_other_region(sim, program):
    result = sim.run(program, "mistakes")
    assert "unknown counter 'cycels'; the nearest is cycles" in result.stderr
    assert "the number of bytes in a name is limited to 1024" in result.stderr
    assert result.stdout == ""
    assert regions_of(result)["main/outer"]["counters"]["fp32_flops"] >= 128


def test_without_warpsim_the_calls_say_unavailable(sim, program):
    assert passed(sim.execute(program, "unavailable")).stdout.startswith("unavailable")


def test_the_shared_library_says_so_too():
    library, value = ctypes.CDLL(LIB / "libwarpsim.so.1"), ctypes.c_uint64(7)
    assert (library.warpsim_read(b"cycles", ctypes.byref(value)), value.value) == (1, 0)


def test_copies_count_in_each_direction_with_their_bandwidth(sim, program):
    result = sim.run(program, "copies")
    region = regions_of(result)["main/copies"]
    expected = {"copy_in": 4_000_000, "copy_out": 1_000_000, "copy_within": 3000, "fill": 70000}
    for kind, size in expected.items():
        span = [span for span in result.stats["spans"] if span["kind"] == kind][-1]
        assert region["counters"][f"{kind}_bytes"] == size
        ns = size / region["rates"][f"{kind}_bytes_per_second"] * 1e9
        assert ns == pytest.approx(span["end_ns"] - span["start_ns"], abs=1)
    # The A100 has PCIe 4.0 x16, whose limit is 31.5 GB/s.
    assert 5e9 < region["rates"]["copy_in_bytes_per_second"] < 31.5e9


def test_a_kernel_reads_its_own_sms_counters(sim, program):
    # 32 lanes do 10 FMAs. They load a sector each, and store 4 between them.
    assert passed(sim.run(program, "monitors")).stdout.split() == ["640", "36"] * 2
    chosen = sim.run(program, "monitors", sets=["pm_counters=blocks,blocks,load_thread_insts"])
    assert passed(chosen).stdout.split() == ["32", "0"] * 2


def test_regions_around_concurrent_work_add_up_and_change_nothing(sim, program):
    result, bare = sim.run(program, "overlapped"), passed(sim.run(program, "overlapped_bare"))
    assert result.launches == bare.launches
    assert blocks_of(result) == {
        "main": 1 + 64 + 128 + 2 + 4 + 8,
        "main/all": 64 + 128 + 2 + 4,
        "main/all/left": 64 + 128,
        "main/all/right": 2 + 4,
        "main/all/right/inner": 4,
    }
    regions = regions_of(result)
    assert regions["main"]["counters"] == regions_of(bare)["main"]["counters"]
    assert regions["main/all/left"]["passes"] == 2
    whole, left, right = (
        regions[f"main/all{name}"]["counters"] for name in ("", "/left", "/right")
    )
    assert (left["copy_in_bytes"], left["copy_out_bytes"]) == (2000, 0)
    assert (right["copy_in_bytes"], right["copy_out_bytes"]) == (0, 300)

    inside = [each for each in result.launches if each["counters"]["blocks"] not in (1, 8)]
    busy = set()
    for launch in inside:
        start = launch["start_cycle"]
        busy.update(range(start, start + launch["counters"]["cycles"]))
    assert whole["cycles"] == len(busy) < sum(each["counters"]["cycles"] for each in inside)
    by_the_clock = {"cycles", "issue_slots", "stall_idle", "dram_cycles"}
    for name in inside[0]["counters"].keys() - by_the_clock:
        total = sum(launch["counters"][name] for launch in inside)
        assert whole[name] == left[name] + right[name] == total, name


@pytest.mark.threads
def test_a_region_takes_in_only_its_own_threads_work(sim, program):
    workers = {f"main/worker {blocks}": 5 * blocks for blocks in (2, 4, 8)}
    expected = {"main": 1 + 16 + 70, "main/first thread": 16, **workers}
    assert blocks_of(sim.run(program, "threads")) == expected


def test_a_graph_counts_where_it_is_launched(sim, program):
    expected = {"main": 13, "main/capture": 0, "main/replay": 12}
    assert blocks_of(sim.run(program, "graph")) == expected


def test_names_stay_text_in_every_output(sim, program):
    exact = ['=1+1, "quoted"', "two\nlines\033[31m", "<b>größe</b>", "??????é??", ""]
    plain = [re.sub("[\n\033]", "?", name) for name in exact]
    result = sim.run(program, "names")
    assert len(regions_of(result)) == 6
    assert {f"main/{name}" for name in exact} < regions_of(result).keys()
    for log in result.log, passed(sim.swap(program, "names")).log:
        assert all(f"warpsim: region main/{name}: launches = 1," in log for name in plain)
    for text in result.stderr, passed(sim.warpsim("stat", "--", program, "names")).stderr:
        rows = [re.search(rf"^ +{re.escape(name)} +1 +1 ", text, re.MULTILINE) for name in plain]
        assert len({len(row.group()) for row in rows}) == 1
        assert "\033" not in text
    data = json.loads(passed(sim.warpsim("stat", "--json", "--", program, "names")).stderr)
    assert set(exact) < {region["name"] for region in data["regions"]}
    table = passed(sim.warpsim("stat", "--csv", "-e", "blocks", "--", program, "names")).stderr
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["scope"] == "region"]
    blocks = {row["name"]: row["value"] for row in rows if row["metric"] == "blocks"}
    assert all(blocks[f"main/{name}"] == "1" for name in exact)


def test_nvtx_ranges_are_regions(sim, program):
    assert blocks_of(sim.run(program, "nvtx")) == {
        "main": 256,
        "main/narrow": 2,
        "main/narrow/wide é€😀": 2,
        "main/narrow/own:registered": 4,
        "main/first": 8 + 16,
        "main/second": 16 + 32,
        "main/own:registered": 64,
        "main/attributes": 64,
        "main/(unnamed)": 64,
        "main/library:nvtx": 128,
        "main/library:nvtx/scoped": 128,
    }


@pytest.mark.parametrize(
    ("given", "expected"),
    [("/my/tool.so", "/my/tool.so"), ("/other/libwarpsim_nvtx.so", f"{LIB}/libwarpsim_nvtx.so")],
)
def test_the_users_own_nvtx_tool_stays(sim, given, expected):
    (variable,) = NVTX
    shown = sim.warpsim("run", "--", "printenv", variable, env={variable: given})
    assert shown.stdout == f"{expected}\n"


def test_file_traffic_is_the_programs_alone(sim, program):
    assert "region main/files" in passed(sim.swap(program, "files", env=NVTX)).log
    host = regions_of(sim.run(program, "files"))["main/files"]["host"]
    assert (host["host_file_read_bytes"], host["host_file_written_bytes"]) == (3000, 7000)
    assert host["host_file_bytes_per_second"] == pytest.approx(1e4 / host["host_ns"] * 1e9, 1e-3)
    assert "host_mpi_sent_bytes" not in host


@pytest.mark.plain_build  # a sanitizer reads /proc
def test_warpsims_threads_read_nothing_for_the_program(sim, cuda):
    result = passed(sim.run(cuda.build("reduce"), threads=2))
    assert regions_of(result)["main"]["host"]["host_file_read_bytes"] == 0


def test_each_forked_process_has_its_own_gpu_regions_and_files(sim, program):
    result = passed(sim.run(program, "forks"))
    assert len({launch["process"] for launch in result.launches}) == 3
    found = [(r["path"], r["passes"], r["counters"]["blocks"]) for r in result.stats["regions"]]
    mains = [("main", 1, blocks) for blocks in (1, 2, 4)]
    assert sorted(found) == [
        *mains,
        ("main/child", 1, 2),
        ("main/child", 1, 4),
        ("main/early", 3, 0),
    ]

    log = passed(sim.swap(program, "forks", sets=["gpgpu_vis_thread=1"])).log
    assert Counter(re.findall(r"region (\S+):", log)) == {"main/child": 2, "main/early": 1}
    assert len(list(sim.folder.glob("warpsim_vis_thread*.html"))) == 3


@pytest.mark.plain_build
def test_after_setup_environment_one_flag_is_enough(sim, cuda):
    home = sim.folder / "home"
    home.mkdir()
    shutil.copy(ROOT / "setup_environment", home)
    (home / "build").symlink_to(BUILD)
    (sim.folder / "x.cpp").write_text(
        "#include <cuda_runtime_api.h>\n#include <nvtx3/nvToolsExt.h>\n#include <warpsim.h>\n"
        'int main() { nvtxRangePushA("r"); cudaGetLastError(); uint64_t value;\n'
        '  return warpsim_read("cycles", &value); }\n'
    )
    script = 'source home/setup_environment && "$0" x.cpp -lwarpsim && ./a.out'
    assert "region main/r:" in passed(sim.execute("bash", "-c", script, cuda.nvcc)).stdout
    shutil.rmtree(home)
    assert sim.execute("./a.out").returncode == 1  # WARPSIM_UNAVAILABLE


@pytest.mark.plain_build
@needs("gfortran")
def test_the_fortran_module(sim):
    sources = [BUILD / "include" / "warpsim.f90", PROGRAMS / "counter_module.f90"]
    libraries = [f"-L{LIB}", "-lwarpsim", "-lcudart"]
    passed(sim.execute("gfortran", "-std=f2008", "-Wall", "-Werror", *sources, *libraries))
    result = sim.run("./a.out")
    assert regions_of(result)["main/solve"]["counters"]["fill_bytes"] == 20
    assert result.stdout == "T 0 0 320 blocks\nT a null pointer, no such SM, or no region to end\n"


def listed(sim, *pattern):
    table = passed(sim.warpsim("counters", "--csv", *pattern)).stdout
    return {row["name"]: row for row in csv.DictReader(io.StringIO(table))}


@pytest.mark.plain_build
@needs("papi_native_avail")
def test_papi_reads_counters_as_software_defined_events(sim):
    flags = ["-std=c99", "-Wall", "-Werror", f"-I{ROOT}", f"-L{LIB}"]
    libraries = ["-l:libwarpsim.so.1", "-lcudart", "-lpapi"]
    passed(sim.execute("cc", *flags, PROGRAMS / "counter_tools.c", *libraries))
    result = passed(sim.run("./a.out"))
    assert result.stdout == "read 20\nstopped 320\ntotal 321\n"
    assert result.stderr.count("PAPI's value of host_mpi_sent_bytes means nothing") == 1


@pytest.mark.plain_build
@needs("papi_native_avail")
def test_papis_tools_know_every_counter_and_every_preset(sim):
    rows = listed(sim)
    events = sim.execute("papi_native_avail", "-sde", LIB / "libcudart.so.13", "-i", "sde:::")
    counters = {name for name, row in rows.items() if row["kind"] == "counter"}
    assert set(re.findall(r"sde:::warpsim::(\w+)", passed(events).stdout)) == counters
    presets = set(re.findall(r"PAPI_\w+", " ".join(row["papi"] for row in rows.values())))
    assert presets < set(re.findall(r"PAPI_\w+", sim.execute("papi_avail").stdout))


def test_the_list_of_counters(sim, program):
    rows = listed(sim)
    assert rows.keys() == sim.run(program, "functional").stats["definitions"].keys()
    assert all(row["unit"] and row["meaning"] for row in rows.values())
    table = (ROOT / "tools" / "equivalents.def").read_text()
    with_others = {name for name, row in rows.items() if row["nsight_compute"] or row["papi"]}
    assert with_others == set(re.findall(r"^EQUIVALENT\((\w+)", table, re.MULTILINE))


def test_the_list_can_be_searched(sim):
    assert list(listed(sim, "fp??_flops")) == ["fp16_flops", "fp32_flops", "fp64_flops"]
    assert list(listed(sim, "papi_tot_cyc")) == ["cycles"]
    text = passed(sim.warpsim("counters", "smsp__inst_executed.sum")).stdout
    assert text.startswith("machine_ops (warp instructions")
    missed = sim.warpsim("counters", "cycels")
    assert (missed.returncode, missed.stdout) == (2, "")
    assert "the nearest is cycles" in missed.stderr
