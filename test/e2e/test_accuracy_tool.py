"""bench/accuracy.py, on programs/selection.cu and invented measurements."""

import csv
import json
import math
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, FOR_SYSTEM_PROGRAMS, ROOT, passed

pytestmark = pytest.mark.plain_build

APPEND = "_Z6appendPii"
ADD_INT, ADD_FLOAT = "_ZN4math7add_oneIiEEvPT_", "_ZN4math7add_oneIfEEvPT_"
CONDITIONS = """origin,gpu,config,core_mhz,caches,overrides
warm,card,V100,,keep,gpgpu_num_shaders=4
cold,card,V100,690,flush,gpgpu_num_shaders=4
"""
USUAL = {"origin": "warm", "gpu": "card", "suite": "ours", "program": "selection"}
WHOLE = {**USUAL, "arguments": "series", "scope": "program_sum", "cycles": 10000}
FIRST = {**WHOLE, "scope": "launch", "launch_index": 0, "kernel": "append", "kernel_symbol": APPEND}


class Tool:
    def __init__(self, sim, program):
        self.sim, self.folder, self.program = sim, sim.folder, program
        (self.folder / "ours").mkdir()
        (self.folder / "ours" / "selection").symlink_to(program)
        (self.folder / "conditions.csv").write_text(CONDITIONS)

    def add_script(self, name, text):
        script = self.folder / "ours" / name
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)

    def run(self, rows, *flags, delimiter=","):
        """Saves the rows as a spreadsheet does."""
        with open(self.folder / "rows.csv", "w", encoding="utf-8-sig", newline="") as file:
            names = sorted({name for row in rows for name in row})
            writer = csv.DictWriter(file, names, delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
            file.write("\r\n")
        command = [sys.executable, ROOT / "bench" / "accuracy.py", "rows.csv", ".", *flags]
        return self.sim.execute(
            *command,
            f"--build={BUILD}",
            "--conditions=conditions.csv",
            "--output=out",
            env=FOR_SYSTEM_PROGRAMS,
        )

    def results(self, rows, *flags):
        self.stdout = passed(self.run(rows, *flags)).stdout
        with open(self.folder / "out" / "results.csv") as file:
            return list(csv.DictReader(file))

    def stats(self, result):
        return json.loads((self.folder / "out/runs" / result["run"] / "stats.json").read_text())

    def summary(self, name):
        lines = self.stdout.split("Summary\n")[1].splitlines()
        return next(line[len(name) :].split() for line in lines if line.startswith(f"{name}  "))


@pytest.fixture
def tool(sim, cuda):
    return Tool(sim, cuda.build("selection", "-rdc=true"))


def test_each_scope_takes_its_own_launches(tool):
    rows = [WHOLE, {**FIRST, "scope": "kernel_mean"}, FIRST, {**FIRST, "launch_index": 1}]
    whole, mean, first, second = tool.results(rows, "--jobs=2")

    def cycles(result):
        return [each["counters"].get("cycles") for each in tool.stats(result)["launches"]]

    assert int(whole["simulated"]) == sum(cycles(whole))
    assert int(mean["simulated"]) == round(sum(cycles(mean)[::2]) / 3)
    assert first["run"] == second["run"]
    assert cycles(first) == [int(first["simulated"]), None, int(second["simulated"])]


def test_errors_are_signed_and_a_row_that_cannot_run_counts_in_full(tool):
    cycles = int(tool.results([WHOLE])[0]["simulated"])
    rows = [{**WHOLE, "cycles": cycles * 2}, {**WHOLE, "cycles": cycles / 1.2}]
    rows = [{**row, "set": "trio"} for row in [*rows, {**WHOLE, "program": "absent"}]]
    results = tool.results([*rows, WHOLE], "--set=trio", "--also-without=absent")
    assert [float(each["error_percent"]) for each in results] == [-50, 20, 100]
    assert results[2]["notes"] == "cannot run: ours/absent is not built"
    assert tool.summary("trio")[:3] == ["3", "1", "56.7%"]
    assert tool.summary("trio without absent")[:3] == ["2", "0", "35.0%"]


def test_a_perfect_prediction_lies_on_the_diagonal(tool):
    rows = [WHOLE, FIRST, {**WHOLE, "arguments": "reread"}]
    results = tool.results(rows)
    tool.results([{**a, "cycles": b["simulated"]} for a, b in zip(rows, results, strict=True)])
    assert tool.summary("warm card") == ["3", "0", "0.0%", "1.000", "1.000"]
    svg = ElementTree.parse(tool.folder / "out" / "plot.svg")
    diagonal = svg.find("{*}line[@stroke='#444']").attrib
    sums = [float(dot.get("cx")) + float(dot.get("cy")) for dot in svg.iterfind(".//{*}circle")]
    assert sums == pytest.approx([float(diagonal["x1"]) + float(diagonal["y1"])] * 3, abs=0.2)


def test_the_origin_sets_the_clock_and_the_caches(tool):
    row = {**FIRST, "arguments": "reread", "kernel": "sum", "kernel_symbol": "_Z9elsewhere"}
    warm, cold = tool.results([row, {**row, "origin": "cold", "cycles": "", "duration_ns": 5000}])
    misses = [int(each["simulated_l2_read_miss_sectors"]) for each in (warm, cold)]
    assert misses == [0, math.ceil(257 * 4 / 32)]
    usual, slowed = tool.stats(warm)["config"], tool.stats(cold)["config"]
    assert slowed["l2_clock"] == round(usual["l2_clock"] * 690 / usual["core_clock"])
    assert slowed["dram_clock"] == usual["dram_clock"]
    assert int(cold["simulated"]) == round(tool.stats(cold)["total"]["counters"]["cycles"] / 0.69)


def test_shortcuts_are_only_for_first_launches_and_are_owned_up_to(tool):
    (tool.folder / "shortcuts.csv").write_text(
        "suite,program,arguments,lowered,untimed\nours,selection,series,profiled,skip\n"
    )
    first, whole = tool.results([FIRST, WHOLE], "--shortcuts=shortcuts.csv")
    stats = tool.stats(first), tool.stats(whole)
    assert [each["command"][1] for each in stats] == ["profiled", "series"]
    assert [each["config"]["skip_untimed"] for each in stats] == [True, False]
    said = "repeats lowered: run with profiled; the launches in between were skipped"
    assert tool.stdout.count(said) == 1


def test_a_failure_spoils_a_sum_unless_only_the_check_of_results_is_missing(tool):
    tool.add_script("unchecked", f"{tool.program} series; exit 5")
    row = {**WHOLE, "program": "unchecked", "launches": 6}
    checks = {**row, "needs_input_files": "check_only"}
    assert [each["notes"] for each in tool.results([row, checks, {**checks, "launches": 7}])] == [
        "cannot run: exit status 5",
        "after the row's launches: exit status 5",
        "cannot run: exit status 5",
    ]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"origin": "unknown"}, "cannot run: no conditions"),
        ({"kernel": "absent", "kernel_symbol": ""}, "cannot run: the program completed no such"),
        ({"kernel": "add_one", "kernel_symbol": ""}, "cannot run: several kernels have this name"),
        ({"arguments": "fault"}, "cannot run: exit status 3"),
        ({"program": "endless"}, "cannot run: timed out after 1 s"),
        ({"grid": "2x1x1"}, "grid 1x1x1, not 2x1x1"),
    ],
)
def test_a_row_says_what_went_wrong(tool, change, note):
    tool.add_script("endless", "exec sleep 1000")
    flags = ["--timeout=1"] if "program" in change else []
    assert tool.results([{**FIRST, **change}], *flags)[0]["notes"].startswith(note)


@pytest.mark.parametrize("other", [ADD_FLOAT, "_Z7add_oneIdEvPT_"])
def test_one_instance_of_a_template_does_not_answer_for_another(tool, other):
    row = {**FIRST, "kernel": "add_one", "kernel_symbol": ADD_INT}
    rows = [row, {**row, "kernel_symbol": other}]
    results = tool.results(rows, "--override=timed_launches=1-2")
    assert [bool(each["simulated"]) for each in results] == [True, False]


def test_reuse_repeats_only_a_run_whose_command_has_changed(tool):
    tool.add_script("counted", f"echo >>data/count; exec {tool.program} series")
    data = tool.folder / "ours" / "counted.data"
    data.mkdir()
    for flags, runs in [([], 1), (["--reuse"], 1), (["--reuse", "--override=l2_ways=8"], 2)]:
        assert tool.results([{**WHOLE, "program": "counted"}], *flags)[0]["simulated"]
        assert len((data / "count").read_text()) == runs


def test_headings_may_be_written_as_words(tool):
    row = {**FIRST, "program": "absent", "launch_index": 2}
    tool.results([{name.replace("_", " ").title(): cell for name, cell in row.items()}])
    assert "absent: append #2" in tool.stdout


@pytest.mark.parametrize(
    ("delimiter", "cycles", "words"),
    [
        (";", "1234,6", " 1,235 "),
        (";", "1234.6", " 1,235 "),
        ("\t", "1234.6", " 1,235 "),
        (";", "1.234", "rows.csv:2: the point in cycles 1.234 may mark thousands"),
        ("\t", "1,234", "rows.csv:2: cycles must be a number"),
    ],
)
def test_cells_may_have_semicolons_or_tabs_between_them(tool, delimiter, cycles, words):
    row = {**WHOLE, "program": "absent", "arguments": "a,b", "cycles": cycles}
    done = tool.run([row], delimiter=delimiter)
    assert words in done.stdout + done.stderr
    assert done.returncode or "absent a,b " in done.stdout


def test_a_mistyped_filter_is_pointed_out(tool):
    stderr = tool.run([{**WHOLE, "program": "absent"}], "--program=absent", "--skip=absnet").stderr
    assert "--skip absnet fits no row" in stderr
    assert "--program" not in stderr


def test_a_rows_text_stays_text(tool):
    row = {**WHOLE, "arguments": "=1+1 <b>|", "program": "absent"}
    assert tool.results([row], "--markdown")[0]["arguments"] == "'=1+1 <b>|"
    assert r"| absent =1+1 \<b\>\| | warm | 10,000 |" in tool.stdout


@pytest.mark.parametrize(
    ("change", "flag", "words"),
    [
        ({"cycles": "many"}, "--jobs=1", "rows.csv:2: cycles must be a number"),
        ({"program": "../x"}, "--jobs=1", "must be a name"),
        ({}, "--skip=selection", "no row of rows.csv passes"),
        ({}, "--override=no_such_option=1", "no_such_option"),
    ],
)
def test_bad_input_is_named(tool, change, flag, words):
    result = tool.run([{**WHOLE, **change}], flag)
    assert result.returncode == 1
    assert result.stderr.startswith("accuracy: ")
    assert words in result.stderr
