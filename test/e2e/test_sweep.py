"""`warpsim sweep`: its points, its tables and what each run is given."""

import json
import os
import shlex
import shutil
import subprocess
from statistics import geometric_mean
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from browser import CHROMIUM, Browser
from harness import BUILD, EXAMPLES, PROGRAMS, WARPSIM, passed
from sweeper import GPU, TWO_SIZES

plain_build = pytest.mark.plain_build
SVG = "{http://www.w3.org/2000/svg}"


def plot_of(sweep):
    return ElementTree.parse(sweep.folder / "out/speedup.svg").getroot()


def bars_of(plot):
    """The top of each, by its tip; None if it has no box."""
    tops = {}
    for group in plot.iter(f"{SVG}g"):
        box = group.find(f"{SVG}rect")
        tops[group.find(f"{SVG}title").text] = None if box is None else float(box.get("y"))
    return tops


def test_each_point_has_the_figures_of_a_run_of_its_own(sweep, sim):
    sweep(*GPU, *TWO_SIZES, "--vary", "core_clock=700,1400", "--", "./swept", "3")
    rows, kernels = sweep.rows(), sweep.rows("kernels")
    points = [(size, clock) for size in ("16KB", "48KB") for clock in ("700", "1400")]
    assert [(row["l1_size"], row["core_clock"]) for row in rows] == points
    seconds = [int(row["cycles"]) / int(row["core_clock"]) for row in rows]
    assert [float(row["speedup"]) for row in rows] == pytest.approx(
        [seconds[0] / s for s in seconds]
    )
    assert seconds[3] < seconds[2] < seconds[0], "24 KB fit only in the larger L1"

    sets = ["l1_size=48KB", "core_clock=1400"]
    alone = passed(sim.run("./swept", 3, gpu="GTX480", sets=sets)).stats
    for row, owner in [(rows[3], alone["total"]), *zip(kernels[6:], alone["kernels"], strict=True)]:
        assert {name: int(row[name]) for name in owner["counters"]} == owner["counters"]
        assert {name: float(row[name]) for name in owner["rates"]} == pytest.approx(owner["rates"])
    assert [row["kernel"] for row in kernels] == ["reread", "touch"] * 4
    of_touch = float(kernels[1]["seconds"]) / float(kernels[7]["seconds"])
    assert float(kernels[7]["speedup"]) == pytest.approx(of_touch)

    folder = sweep.run_folders()[3]
    assert "gpu_tot_sim_cycle" in (folder / "log.txt").read_text()
    assert json.loads((folder / "stats.json").read_text())["config"] == alone["config"]
    again = sim.run("./swept", 3, flags=["--config", folder / "gpgpusim.config"])
    assert again.stats["total"] == alone["total"]


@plain_build
def test_the_tables_do_not_depend_on_how_the_runs_were_spread(sweep):
    sweep(*GPU, *TWO_SIZES, "-j", "1", "--threads", "2", "--", "./swept")
    sweep(*GPU, *TWO_SIZES, "-j", "9", "--", "./swept", out="a folder/with 'odd' $name")
    assert sweep.tables() == sweep.tables("a folder/with 'odd' $name")


@plain_build
def test_arguments_arrive_as_typed_and_stay_text(sweep):
    words = ["", "a b", "$(touch x)", "*", "it's", '"', "=1+1", "a,b\nc", "/", "--help", "\udcff"]
    shutil.copy(sweep.folder / "swept", sweep.folder / "=cmd")
    sweep(*GPU, "--vary", "gpu_name=@x,<b>&", "--", "./=cmd", "echo", *words)
    printed = (sweep.run_folders()[0] / "stdout.txt").read_bytes()
    assert printed.split(b"\0")[:-1] == list(map(os.fsencode, words))
    split = subprocess.check_output(["bash", "-c", "printf '%s\\0' " + sweep.column("command")[0]])
    assert split == b"./=cmd\0echo\0" + printed
    assert sweep.column("program") == ["'=cmd"] * 2
    assert sweep.column("gpu_name") == ["'@x", "<b>&"]
    assert "=cmd at gpu_name=<b>&: 1.00" in bars_of(plot_of(sweep))

    # A task of an array has only the stored plan.
    (sweep.run_folders()[0] / "result.json").unlink()
    (sweep.run_folders()[0] / "stdout.txt").unlink()
    sweep("--run", "0")
    assert (sweep.run_folders()[0] / "stdout.txt").read_bytes() == printed


@plain_build
@pytest.mark.parametrize(
    ("source", "target"), [("data/n", "made/log"), ("../up/n", "../up/log"), ("n", "n")]
)
def test_relative_inputs_are_found_and_outputs_are_kept_apart(sweep, source, target):
    sweep.write(f"here/{source}", "5\n")
    sweep.folder /= "here"
    (sweep.folder / "made").mkdir()
    sweep(*GPU, *TWO_SIZES, "--", "../swept", "read", source, target)
    for folder in sweep.run_folders():
        kept = [path for path in (folder / "work").rglob("*") if path.is_file()]
        assert [path.read_text() for path in kept] == ["5\n5\n" if source == target else "5\n"]
    assert (sweep.folder / source).read_text() == "5\n"
    assert source == target or not (sweep.folder / target).exists()


@plain_build
def test_a_file_that_no_argument_names_must_be_declared(sweep):
    sweep.write("data/n", "5")
    script = ("--input", "swept", "--", "sh", "-c", "cd data && ../swept read n")
    assert "declare as an input" in sweep(*GPU, *script, status=1)
    sweep(*GPU, "--retry", "--input", "data", *script)


@plain_build
def test_runs_that_share_an_output_are_not_believed(sweep):
    log = sweep.folder / "log"
    command = ("--", "./swept", "read", sweep.write("n", "2"), log)
    assert f"{log} changed during the sweep" in sweep(*GPU, *TWO_SIZES, *command, status=1)
    assert sweep.column("status") == ["discarded"] * 2
    sweep(*GPU, *TWO_SIZES, "--ignore", log, *command)


@plain_build
def test_each_run_reads_stdin_from_its_start(sweep):
    with open(sweep.write("n", "7")) as file:
        sweep(*GPU, *TWO_SIZES, "--", "./swept", "stdin", stdin=file)
    sweep(*GPU, *TWO_SIZES, "--", "./swept", "7", out="direct")
    assert sweep.column("cycles") == sweep.column("cycles", out="direct")
    assert "0 to go" in sweep(*GPU, *TWO_SIZES, "--stdin", "n", "--", "./swept", "stdin")

    reading, writing = os.pipe()
    os.write(writing, b"7")
    assert "--stdin FILE" in sweep("--", "./swept", "stdin", stdin=reading, status=2)
    os.close(reading)
    os.close(writing)

    # A shell's own commands are not meant for the program.
    script = f"{shlex.quote(str(WARPSIM))} sweep --gpu GTX480 -o piped -- ./swept\nexit\n"
    subprocess.run("bash", input=script.encode(), cwd=sweep.folder, check=True)


FAILURES = """
version: 1
gpu: GTX480
vary: {l1_size: [16KB, 32KB, 48KB]}
programs:
  two: [./swept, 2]
  "</script>": [./swept, 6]
  late: {command: [sh, -c, 'case $PWD in *48KB*) exit 7; esac; ./swept 30'], inputs: swept}
  early: {command: [sh, -c, 'case $PWD in *16KB*) kill -SEGV $$; esac; ./swept'], inputs: swept}
"""


@plain_build
def test_failures_are_shown_and_every_mean_is_over_the_same_programs(sweep, tmp_path):
    said = sweep("-f", sweep.write("s.yml", FAILURES), status=1)
    rows = sweep.rows()
    failed = [(row["detail"], row["cycles"]) for row in rows if row["status"] != "ok"]
    assert failed == [("exit status 7", ""), ("signal 11 (Segmentation fault)", "")]
    assert [bool(row["speedup"]) for row in rows] == [True] * 8 + [False] * 4
    means = [geometric_mean(float(rows[i + j]["speedup"]) for j in (0, 3)) for i in range(3)]
    assert f"{means[1]:.3f}  l1_size=32KB" in said
    caveat = "Every mean is over the same 2 of 4 programs, without late, early."
    assert caveat in said
    assert "declare as an input" not in said, "each program has run somewhere"

    plot = plot_of(sweep)
    bars = bars_of(plot)
    assert caveat in [text.text for text in plot.iter(f"{SVG}text")]
    assert bars["late at l1_size=48KB: failed"] is None
    assert bars["early at l1_size=32KB: no baseline"] is None
    line = float(plot.find(f"{SVG}path[@id='baseline']").get("d").split()[-1])
    box = plot.find(f"{SVG}g/{SVG}rect")
    unit = float(box.get("height"))
    assert float(box.get("y")) == line
    top = bars[f"geomean of 2 at l1_size=48KB: {means[2]:.2f}"]
    assert (line - top) / unit == pytest.approx(means[2] - 1, abs=0.001)

    if not CHROMIUM:
        pytest.skip("no Chromium")
    browser = Browser(tmp_path / "profile")
    try:
        browser.open(sweep.folder / "out/index.html")
        table = browser.rows("#speedups tr")
        assert table[0][2:] == ["two", "</script>", "late", "early"]
        assert [row[1] for row in table[1:]] == [f"{mean:.3f}" for mean in means]
        assert table[3][4:] == ["failed", "no baseline"]
        (link,) = browser.each("a[download]", "e.href")
        assert unquote(link.split(",", 1)[1]) == (sweep.folder / "out/speedup.svg").read_text()
        for href in browser.each("#runs a", "e.getAttribute('href')"):
            assert (sweep.folder / "out" / href).is_file()
    finally:
        browser.close()


@plain_build
@pytest.mark.parametrize(
    ("mode", "detail"), [("fault", "a kernel faulted"), ("idle", "no kernel was timed")]
)
def test_a_status_of_0_is_not_enough(sweep, mode, detail):
    sweep(*GPU, "--", "./swept", mode, status=1)
    assert [(row["status"], row["detail"]) for row in sweep.rows()] == [("failed", detail)]


@plain_build
def test_runs_that_a_limit_ends_are_compared_by_their_rate(sweep):
    sweep(*GPU, *TWO_SIZES, "--set", "gpgpu_max_cycle=30000", "--", "./swept", "500")
    rows = sweep.rows()
    assert sweep.column("status") == ["limit"] * 2
    ratio = float(rows[1]["ptx_thread_ipc"]) / float(rows[0]["ptx_thread_ipc"])
    assert float(rows[1]["speedup"]) == pytest.approx(ratio)
    assert ratio > 1.5


@plain_build
def test_a_baseline_for_each_size(sweep):
    axes = ("--vary", "gpu=GTX480,RTX2060", *TWO_SIZES, "--against", "gpu")
    sweep(*axes, "--kernel", "reread", "--", "./swept")
    seconds = [float(value) for value in sweep.column("seconds")]
    expected = [1, 1, seconds[0] / seconds[2], seconds[1] / seconds[3]]
    assert [float(value) for value in sweep.column("speedup")] == pytest.approx(expected)
    assert sweep.column("kernel", table="kernels") == ["reread"] * 4
    assert len(bars_of(plot_of(sweep))) == 2


def build_plug_in(source, library):
    subprocess.check_call(["cc", "-shared", "-fPIC", f"-I{BUILD}/include", "-o", library, source])


@plain_build
def test_many_points_have_a_legend_of_hues_and_shades(sweep):
    sizes, schedulers = ["8KB", "16KB", "24KB", "32KB", "48KB"], ["gto", "lrr", "old"]
    axes = [f"gpgpu_scheduler={', '.join(schedulers)}", f"l1_size={','.join(sizes)}"]
    sweep(*GPU, "--vary", axes[0], "--vary", axes[1], "--", "false", status=1)
    labels = [text.text for text in plot_of(sweep).findall(f"{SVG}text") if "=" in text.text]
    assert labels == [
        *(f"gpgpu_scheduler={name}" for name in schedulers),
        *(f"l1_size={size}" for size in sizes),
        "Baseline: gpgpu_scheduler=gto, l1_size=8KB.",
    ]


@plain_build
def test_an_illegal_choice_is_told_as_the_plug_in_s(sweep):
    build_plug_in(PROGRAMS / "probe_policy.c", sweep.folder / "probe.so")
    sweep(*GPU, "--set", "policy=probe.so", "--set", "probe.warp=3", "--", "./swept", status=1)
    assert sweep.column("detail")[0].startswith("the plug-in probe made an illegal choice on SM")


@plain_build
def test_plug_ins_are_points_and_their_counters_are_columns(sweep):
    text = "version: 1\nvariants:\n  none:\n  near: {policy: my.so}\n"
    sweep.write("sub/s.yml", text + "programs: {swept: ../swept}")
    build_plug_in(EXAMPLES / "policies/stride.c", sweep.folder / "sub/my.so")
    sweep(*GPU, "-f", "sub/s.yml", "--vary", "stride.degree=1,3", out="named")
    stats = [json.loads((each / "stats.json").read_text()) for each in sweep.run_folders("named")]
    assert [each["config"].get("stride.degree") for each in stats] == [None, None, 1, 3]
    for setting, message in [
        ("stride.degre=1", "swept at near: unknown option -stride.degre"),
        ("stride.degree=x", "--set stride.degree=x: -stride.degree needs a number"),
        ("strid.degree=1", "has a plug-in named 'strid'"),
    ]:
        assert message in sweep(*GPU, "-f", "sub/s.yml", "--set", setting, status=2)

    command = (*GPU, "--vary", "policy=,./sub/my.so", "--", "./swept")
    sweep(*command)
    stats = json.loads((sweep.run_folders()[1] / "stats.json").read_text())
    own = {name: count for name, count in stats["total"]["counters"].items() if "." in name}
    assert any(own.values())
    for name, count in own.items():
        assert sweep.column(name) == ["", str(count)]
        assert sweep.column(name, table="kernels")[:2] == ["", ""]

    with open(sweep.folder / "sub/my.so", "ab") as file:
        file.write(b"rebuilt")
    assert "a plug-in has changed" in sweep(*command, status=2)
    assert "1 finished earlier, 1 to go" in sweep("--force", *command)


def test_a_suite_is_recorded_and_then_swept_as_traces(sweep):
    sweep.write("s.yml", "version: 1\ngpu: RTX2060\nprograms: {a: ./swept, 'b: #': [./swept, 3]}")
    sweep("--record", "-f", "s.yml", out="traces")
    sweep("-f", "s.yml", out="direct")
    sweep("-f", "traces/replay.yml")
    assert sweep.column("program") == ["a", "b: #"]
    assert sweep.column("machine_ops") == sweep.column("machine_ops", out="direct")

    first, second = (folder / "traces" for folder in sweep.run_folders("traces"))
    assert "0 to go" in sweep("-f", "traces/replay.yml")
    shutil.copy(second / "kernel-1.traceg.xz", first)
    assert "a trace has changed" in sweep("-f", "traces/replay.yml", status=2)
    sweep("--traces", first, out="alone")
    assert sweep.column("machine_ops", out="alone") == sweep.column("machine_ops")[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vary l1_size=16KB,17 -- ./swept", "swept at l1_size=17: "),
        ("--vary l1_sise=16KB -- ./swept", "--vary l1_sise=16KB: unknown option -l1_sise"),
        ("--vary l1_size -- ./swept", "expected NAME=VALUE"),
        ("--vary l1_size=16KB,16KB -- ./swept", "has the value '16KB' twice"),
        ("--vary l1_size=16KB --vary l1_size=32KB -- ./swept", "is also varied by"),
        ("--vary power_simulation_enabled=0,1 -- ./swept", "has no effect in warpsim"),
        ("--vary gpu=V100,V1000 -- ./swept", "no GPU is named 'V1000'"),
        ("--vary policy=,gone.so -- ./swept", "cannot read gone.so"),
        ("--set gpgpu_ptx_sim_mode=1 -- ./swept", "nothing would be timed"),
        (" ".join(f"--vary a{i}=1,2" for i in range(17)) + " -- ./swept", "at most 100000 runs"),
        ("--against gpu -- ./swept", "'gpu' is not varied"),
        ("--timeout 2weeks -- ./swept", "is not a time"),
        ("-j 0 -- ./swept", "--jobs is '0'"),
        ("--input gone -- ./swept", "cannot read gone"),
        ("-- ./swept /dev/fd/63", "can be read only once"),
        ("-- swept", "for the one here, say ./swept"),
        ("--no-wait -- ./swept", "need --slurm"),
        ("--slurm --sbatch=--array=1 -- ./swept", "the sweep chooses"),
        ("s.yml", "give a sweep file with --file"),
        ("", "no program to run"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_stops_the_sweep_before_anything_is_made(sweep, arguments, message):
    assert message in sweep(*arguments.split(), status=2)
    assert not (sweep.folder / "out").exists()
