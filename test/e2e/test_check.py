"""`warpsim check` finds each planted bug at its line, and nothing in programs that are right."""

import json
import re
import shutil

import pytest
from conftest import toolkit_of
from harness import (
    BUILD,
    EXAMPLES,
    FOR_SYSTEM_PROGRAMS,
    PROGRAMS,
    WARPSIM,
    find_source,
    marked_lines,
    passed,
)
from test_instructions import FLAGS as ISA_FLAGS
from test_instructions import PROGRAMS as ISA_PROGRAMS
from test_instructions import assert_all_right

LINES = marked_lines("planted_bugs", "bug:")
FLAGS = ("-arch=compute_80", "-code=compute_80")
OPTIMISED = ("-g", "-lineinfo")
UNOPTIMISED = ("-g", "-G", "-O0", "-cudart=shared", "-Xcompiler=-no-pie")
BOUNDS, FREED, UNWRITTEN, RACE = "out-of-bounds", "use-after-free", "uninitialized", "race"


def at(kind, offset, size):
    return {"kind": kind, "offset": offset, "bytes": size}


# For each case: the kind, the marked lines of each finding, and what is said of the memory.
BUGS = {
    "past_end": (BOUNDS, ["fill"], {**at("device allocation", 512, 512), "parameter": 1}),
    "by_a_byte": (BOUNDS, ["fill"], at("device allocation", 4, 7)),
    "before_start": (BOUNDS, ["load_at"], at("device allocation", -4, 1024)),
    "managed": (BOUNDS, ["fill"], at("managed allocation", 16, 16)),
    "pinned": (BOUNDS, ["fill"], at("pinned allocation", 16, 16)),
    "pooled": (BOUNDS, ["fill"], at("pool allocation", 512, 512)),
    "pooled_page": (BOUNDS, ["fill"], at("pool allocation", 2 << 20, 2 << 20)),
    "wild": (BOUNDS, ["fill"], {}),
    "misaligned": ("misaligned", ["load_at"], at("device allocation", 3, 1024)),
    "misaligned_at_end": ("misaligned", ["load_at"], at("device allocation", 1021, 1024)),
    "shared_neighbour": (
        BOUNDS,
        ["shared_neighbour"],
        {**at("shared variable", 32, 32), "name": "first"},
    ),
    "dynamic_shared": (BOUNDS, ["dynamic_shared"], at("dynamic shared memory", 28, 31)),
    "local_neighbour": (BOUNDS, ["local_neighbour"], at("local variable", 32, 32)),
    "variable_neighbour": (BOUNDS, ["variable_neighbour"], {"name": "table", "offset": 16}),
    "constant_neighbour": (BOUNDS, ["constant_neighbour"], {"name": "weights", "offset": 16}),
    "heap_overrun": (BOUNDS, ["heap"], at("device heap allocation", 16, 16)),
    "heap_freed": (FREED, ["heap"], at("device heap allocation", 0, 16)),
    "heap_twice": ("bad-free", ["heap_free"], at("device heap allocation", 0, 16)),
    "heap_leak": ("leak", [""], at("device heap allocation", 0, 16)),
    "freed": (FREED, ["fill"], at("device allocation", 0, 64)),
    "pool_freed": (FREED, ["fill"], at("pool allocation", 0, 64)),
    "pool_freed_later": (FREED, ["fill"], at("pool allocation", 0, 64)),
    "freed_later": (FREED, ["fill"], at("device allocation", 0, 64)),
    "freed_fill": (FREED, ["freed_fill"], at("device allocation", 0, 64)),
    "freed_twice": ("bad-free", ["freed_twice"], at("device allocation", 0, 64)),
    "leak": ("leak", [""], at("device allocation", 0, 100)),
    "many_leaks": ("leak", [""], at("device allocation", 0, 8)),
    "other_leak": ("leak", [""], at("pinned allocation", 0, 8)),
    "long_fill": (BOUNDS, ["long_fill"], at("device allocation", 0, 1024)),
    "long_copy": (BOUNDS, ["long_copy"], {"name": "table"}),
    "unwritten_byte": (UNWRITTEN, ["twice"], at("device allocation", 255, 1024)),
    "unwritten_copied": (UNWRITTEN, ["staged"], at("device allocation", 252, 1024)),
    "unwritten_shared": (UNWRITTEN, ["short_tile"], at("shared variable", 124, 128)),
    "unwritten_local": (UNWRITTEN, ["local_gap"], {"kind": "local memory"}),
    "unwritten_argument": (UNWRITTEN, ["across_calls"], at("device allocation", 0, 1024)),
    "unwritten_counter": (UNWRITTEN, ["count"], at("device allocation", 0, 1024)),
    "unwritten_result": (UNWRITTEN, ["unwritten_result"], at("device allocation", 0, 1024)),
    "unwritten_tail": (UNWRITTEN, ["unwritten_tail"], at("device allocation", 1020, 1024)),
    "unwritten_maximum": (UNWRITTEN, ["short_maximum"], at("shared variable", 4, 8)),
    "reverse": (RACE, ["reverse_write reverse_read"], {"name": "tile"}),
    "overwrite": (RACE, ["overwrite_write overwrite_read"], {"name": "tile"}),
    "lanes": (RACE, ["lanes_write lanes_read"], {"name": "tile"}),
    "shuffled": (RACE, ["shuffled_write shuffled_read"], {"name": "tile"}),
    "lockstep": (RACE, ["lockstep_write lockstep_read"], {"name": "tile"}),
    "told": (RACE, ["told_write told_read"], {"name": "data"}),
    "bytes": (RACE, ["bytes"], {"parameter": 1}),
    "blocks": (RACE, ["blocks"], {"offset": 0}),
    "scoped": (RACE, ["scoped"], {"offset": 0}),
    "zero_then_count": (RACE, ["zero_write zero_atomic"], {"name": "total"}),
    "no_release": (RACE, ["message_write message_read"], {}),
    "no_acquire": (RACE, ["message_write message_read"], {}),
    "narrow_release": (RACE, ["message_write message_read"], {}),
    "narrow_acquire": (RACE, ["message_write message_read"], {}),
    "lock_in_block": (RACE, ["locked"], {}),
    "lock_in_grid": (RACE, ["locked"], {}),
    "last_block": (RACE, ["last_write last_read"], {}),
    "whole_grid": (RACE, ["grid_write grid_read"], {}),
    "named": (RACE, ["named_write named_read"], {"name": "value"}),
    "pipelined": (RACE, ["pipelined_copy pipelined_read"], {"name": "tiles"}),
    "mbarrier": (RACE, ["mbarrier_copy mbarrier_read", "mbarrier_write mbarrier_read"], {}),
    "read_by_all": (RACE, ["all_read one_writes"], {"name": "value"}),
    "streams": (RACE, ["fill twice"], {}),
    "host_wait": (RACE, ["fill twice"], {}),
    "early_launch": (RACE, ["twice early_launch"], {}),
    "early_copy": (RACE, ["fill early_copy"], {}),
    "odd_copy": (RACE, ["fill odd_copy"], {}),
    "two_fills": (RACE, ["first_fill second_fill"], {}),
    "graph": (RACE, ["fill twice"], {}),
    "skipped_by_lanes": ("barrier", ["skipped"], {}),
    "skipped_by_warp": ("barrier", ["skipped"], {}),
    "split_warp": ("barrier", ["first_barrier second_barrier"], {}),
    "split_block": ("barrier", ["first_barrier second_barrier"], {}),
    "not_in_mask": ("mask", ["masked"], {}),
    "never_comes": ("mask", ["masked"], {}),
    "absent_source": ("mask", ["partial_sum"], {}),
    "stuck": ("deadlock", ["stuck"], {}),
    "trap": ("fault", ["quit"], {}),
    "too_many_threads": ("refused", ["too_many_threads"], {}),
}
# The marked lines where a case's memory was allocated, and then freed.
HISTORIES = {
    "past_end": ["allocate"],
    "heap_leak": ["heap_malloc"],
    "heap_freed": ["heap_malloc", "heap_free_first"],
    "heap_twice": ["heap_malloc", "heap_free"],
    "freed": ["allocate", "freed"],
    "pool_freed_later": ["stream_malloc", "stream_free"],
    "freed_later": ["allocate", "stream_free"],
    "freed_fill": ["allocate", "freed_fill"],
    "freed_twice": ["allocate", "freed_twice"],
    "leak": ["allocate"],
    "other_leak": ["other_leak"],
    "unwritten_byte": ["allocate"],
    "long_copy": [],
}
FATAL_BUGS = {
    "pool_freed_later",
    "pooled_page",
    "wild",
    "misaligned",
    "misaligned_at_end",
    "heap_twice",
    "not_in_mask",
    "stuck",
    "trap",
}


@pytest.fixture(scope="module")
def bugs(cuda):
    return cuda.build("planted_bugs", *OPTIMISED, *FLAGS)


@pytest.fixture(
    scope="module",
    params=[OPTIMISED, pytest.param(UNOPTIMISED, marks=pytest.mark.plain_build)],
    ids=["optimised", "unoptimised"],
)
def either_build(request, cuda):
    return cuda.build("planted_bugs", *request.param, *FLAGS)


def check(sim, *arguments, env=None):
    """Gives the finished command, and its JSON."""
    done = sim.warpsim("check", "--json", "-o", "check.json", *arguments, env=env)
    return done, json.loads((sim.folder / "check.json").read_text())


def guilty_lines(finding):
    """Leaves out the parties that only show the consequence."""
    parties = [p for p in finding["parties"] if p["action"] not in ("use", "later access")]
    assert all(p["file"].endswith("/planted_bugs.cu") for p in parties)
    return sorted({p["line"] for p in parties})


@pytest.mark.plain_build
@pytest.mark.parametrize("case", BUGS)
def test_a_planted_bug_is_found_at_its_line(sim, either_build, case):
    kind, marks, memory = BUGS[case]
    done, report = check(sim, *["--leaks"] * (kind == "leak"), either_build, case)
    findings = report["findings"]
    assert (done.returncode, report["clean"]) == (1, False)
    assert {finding["kind"] for finding in findings} == {kind}
    expected = [sorted(LINES[name] for name in names.split()) for names in marks]
    assert sorted(map(guilty_lines, findings)) == sorted(expected)
    assert memory.items() <= findings[0].get("memory", {}).items()
    if case in HISTORIES:
        sites = [findings[0]["memory"].get(event) for event in ("allocated", "freed")]
        assert [site["line"] for site in sites if site] == [LINES[name] for name in HISTORIES[case]]


def test_one_run_goes_on_through_many_bugs(sim, bugs):
    cases = [case for case in BUGS if case not in FATAL_BUGS]
    done, report = check(sim, "--leaks", bugs, *cases, "wild")
    assert done.stdout == f"{len(cases) + 1} cases, cudaErrorIllegalAddress\n"
    assert {f["kind"] for f in report["findings"]} == {BUGS[case][0] for case in cases}
    assert report["not_checked"] == ["what would have run after the fault"]


def test_every_fixed_twin_passes(sim, either_build):
    done, report = check(sim, "--leaks", either_build, "fixed")
    assert report["findings"] == []
    assert (done.returncode, done.stdout) == (0, f"{len(BUGS) + 1} cases, cudaSuccess\n")


def test_the_text_names_both_sides_and_folds_repeats(sim, bugs):
    done = sim.warpsim("check", bugs, "overwrite")
    lines = done.stderr.splitlines()
    assert lines[0].startswith("warpsim: race: ")
    assert "the two warps" in lines[0]
    assert lines[1] == "  at offset 0 of shared variable tile, which has 256 bytes"
    assert lines[2] == "  read by thread (32,0,0) of block (0,0,0) in launch 1, overwrite"
    assert f"planted_bugs.cu:{LINES['overwrite_read']}: if (threadIdx.x >= 32) out[" in lines[3]
    assert lines[4] == "  write by thread (0,0,0) of block (0,0,0) in launch 1, overwrite"
    assert f"planted_bugs.cu:{LINES['overwrite_write']}: tile[threadIdx.x] = 1;" in lines[5]
    assert lines[6:] == ["  This happened 32 times.", "", "warpsim check: 1 finding in 1 launch"]


def test_the_text_gives_the_hosts_lines(sim, bugs):
    lines = sim.warpsim("check", bugs, "freed_twice").stderr.splitlines()
    source, line = find_source("planted_bugs"), LINES["freed_twice"]
    assert lines[2].startswith(f"    allocated at {source}:{LINES['allocate']}: cudaMalloc(&start")
    assert lines[3].startswith(f"    freed at {source}:{line}: CASE(freed_twice")
    assert lines[4] == "  call by the host"
    assert lines[5].startswith(f"    at {source}:{line}: CASE(freed_twice")
    assert lines[6:] == ["", "warpsim check: 1 finding in 0 launches"]


def test_leaks_and_calls_are_folded_by_their_lines(sim, bugs):
    cases = ("leak", "many_leaks", "other_leak", "unwritten_result", "long_fill", "long_fill")
    _, report = check(sim, "--leaks", bugs, *cases)
    counts = sorted((finding["kind"], finding["count"]) for finding in report["findings"])
    assert counts == [("leak", 1), ("leak", 3), (BOUNDS, 2), (UNWRITTEN, 1)]


@pytest.mark.parametrize(
    ("case", "place", "matches"),
    [
        ("long_fill", f"planted_bugs.cu:{LINES['long_fill']}", True),
        ("long_fill", f"planted_bugs.cu:{LINES['long_copy']}", False),
        ("past_end", f"planted_bugs.cu:{LINES['allocate']}", True),
        ("past_end", "allocate", False),
        ("freed_later", f"planted_bugs.cu:{LINES['stream_free']}", True),
        ("leak", "allocate", True),
        ("heap_leak", f"planted_bugs.cu:{LINES['heap_malloc']}", True),
        ("heap_leak", "host", False),
        ("two_fills", "host", True),
    ],
)
def test_a_calls_line_can_be_accepted(sim, bugs, case, place, matches):
    _, report = check(sim, "--leaks", "--accept", f"{BUGS[case][0]}:{place}", bugs, case)
    assert [finding["accepted"] for finding in report["findings"]] == [matches]


LEAKY = """int cudaMalloc(void **start, unsigned long bytes);
int run(void) {
    void *start;
    return cudaMalloc(&start, 8);
}
"""


@pytest.mark.plain_build
def test_a_library_that_was_closed_still_has_its_line(sim):
    (sim.folder / "leaky.c").write_text(LEAKY)
    passed(sim.execute("cc", "-g", "-shared", "-fPIC", "leaky.c", f"-L{BUILD}/lib", "-lcudart"))
    passed(sim.execute("cc", "-o", "loader", PROGRAMS / "runtime_loader.c"))
    _, report = check(sim, "--leaks", "./loader", "./a.out")
    site = report["findings"][0]["memory"]["allocated"]
    assert (site["file"], site["line"], site["function"]) == (f"{sim.folder}/leaky.c", 4, "run")


def test_leaks_are_reported_only_on_request(sim, bugs):
    assert sim.warpsim("check", bugs, "leak", "heap_leak").returncode == 0


@pytest.mark.plain_build
@pytest.mark.parametrize(
    ("entry", "matches"),
    [
        (f"race:planted_bugs.cu:{LINES['reverse_write']}", True),
        (f"race:programs/planted_bugs.cu:{LINES['reverse_read']}", True),
        ("race:planted_bugs.cu", True),
        ("race:./planted_bugs.cu", True),
        ("race:rev*", True),
        ("race", True),
        (f"race:bugs.cu:{LINES['reverse_write']}", False),
        ("race:planted_bugs.cu:1", False),
        ("race:host", False),
        ("barrier:reverse", False),
    ],
)
def test_a_known_finding_can_be_accepted(sim, bugs, entry, matches):
    done, report = check(sim, "--accept", entry, bugs, "reverse")
    assert done.returncode == (0 if matches else 1)
    assert [finding["accepted"] for finding in report["findings"]] == [matches]
    assert report["unmatched_entries"] == ([] if matches else [entry])


def test_a_finding_in_a_call_of_the_host_can_be_accepted_alone(sim, bugs):
    cases = ("unwritten_tail", "unwritten_byte")
    _, report = check(sim, "--accept", "uninitialized:host", bugs, *cases)
    assert [finding["accepted"] for finding in report["findings"]] == [True, False]


def test_a_file_of_entries_reads_as_users_save_it(sim, bugs):
    text = "\ufeffrace:reverse  # harmless\r\n\r\n# old\r\n  race:gone\r\nrace:lanes"
    (sim.folder / "known").write_bytes(text.encode())
    done = sim.warpsim("check", "--accept-file", "known", bugs, "reverse", "lanes")
    assert done.returncode == 0
    assert done.stderr == (
        "warpsim check: 0 findings in 2 launches, and 2 accepted\n"
        "  Nothing matched race:gone, from known:4.\n"
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"race:a\nraces:b\n", "known:2: 'races:b' is not KIND:PLACE"),
        (b"race:\n", "known:1: 'race:' is not"),
        ("race:a\n".encode("utf-16"), "save it as UTF-8"),
        (b"#" * (2 << 20), "limit of 1 MiB"),
        (None, "cannot read known"),
    ],
    ids=["kind", "place", "utf16", "long", "missing"],
)
def test_a_bad_file_of_entries_is_refused(sim, content, words):
    if content:
        (sim.folder / "known").write_bytes(content)
    done = sim.warpsim("check", "--accept-file", "known", "true")
    assert done.returncode == 2
    assert words in done.stderr


def test_a_selection_checks_some_launches_and_says_so(sim, bugs):
    done, report = check(sim, "--kernel", "lanes", bugs, "reverse", "lanes")
    assert [f["parties"][0]["kernel"] for f in report["findings"]] == ["lanes"]
    assert (report["checked_launches"], report["unchecked_launches"]) == (1, 1)
    done, report = check(sim, "--launches", "2", bugs, "padding")
    assert (done.returncode, report["findings"]) == (0, [])
    done, report = check(sim, "--kernel", "absent", bugs, "padding")
    assert done.returncode == 1
    assert "which is every launch" in done.stderr


def test_findings_of_several_processes_and_ranks_are_folded(sim, bugs):
    script = f"for n in 0 1; do PMI_SIZE=2 PMI_RANK=$n {bugs} by_a_byte long_fill; done; exit 7"
    done, report = check(sim, shutil.which("sh"), "-c", script, env=FOR_SYSTEM_PROGRAMS)
    assert done.returncode == 7
    assert [(f["count"], f["rank"]) for f in report["findings"]] == [(2, 0), (2, 0)]
    assert guilty_lines(report["findings"][1]) == [LINES["long_fill"]]
    rank = {"PMI_SIZE": 2, "PMI_RANK": 1}
    sim.execute(WARPSIM, "check", "-o", "out.txt", bugs, "by_a_byte", env=rank)
    assert "out-of-bounds in rank 1" in (sim.folder / "out.rank1.txt").read_text()


def test_a_run_that_a_signal_ends_is_not_clean(sim, bugs):
    script = f"{bugs} padding; kill -TERM $$"
    done, report = check(sim, shutil.which("sh"), "-c", script, env=FOR_SYSTEM_PROGRAMS)
    assert done.returncode != 0
    assert (report["clean"], report["findings"]) == (False, [])
    assert report["not_checked"] == ["what would have run after the signal"]


def test_a_run_that_checked_nothing_fails(sim):
    done = sim.warpsim("check", "true", env=FOR_SYSTEM_PROGRAMS)
    assert done.returncode == 1
    assert "nothing was simulated" in done.stderr


# The programs below are built as their own tests build them, and so only once.
def test_a_pools_figures_are_those_of_a_plain_run(sim, cuda):
    passed(
        sim.warpsim("check", "--accept", "bad-free:host", cuda.build("memory_api"), "pool_figures")
    )


def test_without_g_a_call_has_its_function(sim, cuda):
    lines = sim.warpsim("check", cuda.build("memory_api"), "pool_figures").stderr.splitlines()
    for lead in ("allocated at", "freed at", "at"):
        pattern = rf"    {lead} memory_api\+0x[0-9a-f]+, in pool_figures"
        assert any(re.fullmatch(pattern, line) for line in lines), lines
    assert "Build with -g to see the lines of the host's calls." in lines


@pytest.mark.plain_build
@pytest.mark.parametrize("program", ISA_PROGRAMS)
def test_no_false_alarm_on_any_instruction(sim, cuda, program):
    assert_all_right(sim.warpsim("check", cuda.build(program, *ISA_FLAGS)))


@pytest.mark.parametrize("target", ["compute_75", "compute_90"])
def test_no_false_alarm_on_libcudacxx_or_cooperative_groups(sim, target):
    flags = ("-O0", "-std=c++17", f"-gencode=arch={target},code={target}")
    assert_all_right(sim.warpsim("check", toolkit_of(13).build("synchronization", *flags)))


@pytest.mark.plain_build
@pytest.mark.parametrize("case", ["with_thrust", "with_cub"])
def test_no_false_alarm_on_thrust_or_cub(sim, cuda, case):
    passed(sim.warpsim("check", cuda.build("thrust_and_cub", *ISA_FLAGS), case))


@pytest.mark.plain_build
@pytest.mark.parametrize("example", sorted(path.stem for path in EXAMPLES.glob("*.cu")))
def test_only_bfs_races_among_the_examples(sim, cuda, example):
    done, report = check(sim, cuda.build(example))
    assert "PASSED" in done.stdout
    found = {(finding["kind"], finding["memory"]["parameter"]) for finding in report["findings"]}
    assert found == ({(RACE, 3), (RACE, 4)} if example == "bfs" else set())  # level and grew
