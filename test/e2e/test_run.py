"""`warpsim run`: flags, statuses, signals, and the reports that it writes."""

import json
import os
import pty
import re
import resource
import select
import shlex
import shutil
import signal
import subprocess

import pytest
from harness import BUILD, FOR_SYSTEM_PROGRAMS, HANG_SECONDS, ROOT, WARPSIM

OUTPUT = "before CUDA\nbefore launch 1\nbefore launch 2\nafter the launches\n"


@pytest.fixture
def launches(cuda):
    return cuda.build("launches")


def read_stats(sim):
    return json.loads((sim.folder / "stats.json").read_text())


def stats_of(sim, program, *flags, env=None):
    done = sim.warpsim("run", *flags, "--stats", "stats.json", "--", program, 0, env=env)
    assert done.returncode == 0, done.stderr
    return read_stats(sim)


def run_script(sim, text):
    return sim.run("sh", "-c", text, env=FOR_SYSTEM_PROGRAMS)


def test_stdout_and_the_status_are_the_programs_own(sim, launches):
    result = sim.run(launches, 2, "status_7")
    assert (result.returncode, result.stdout) == (7, OUTPUT)
    assert result.stats["exit"] == {"status": 7}


def test_the_summary_names_the_gpu_and_sums_launches_by_kernel(sim, launches):
    result = sim.run(launches, 2000, "template", sets=["gpgpu_kernel_launch_latency=0"])
    first, heading, table, template, total, note = result.stderr.splitlines()
    assert first.startswith("warpsim: A100 (the default, as there is no ./gpgpusim.config, with")
    assert re.search("cycles +time +IPC +L1 hit +L2 hit +DRAM use +occupancy +limited by", heading)
    assert table.split()[:2] == ["add_table", "2000"]
    assert table.endswith("grid size")
    assert template.split()[:2] == ["count_to<2>", "1"]
    assert total.split()[:3] == ["total", "2001", str(result.total("cycles"))]
    assert f"PTX thread instructions: {result.total('ptx_thread_insts')} " in note


def test_the_json_describes_the_run_and_each_launch(sim, launches):
    result = sim.run(launches, 2, gpu="V100", sets=["gpgpu_shader_registers=16384"])
    stats = result.stats
    assert (stats["format"], stats["version"], stats["gpu"]) == ("warpsim-stats", 1, "V100")
    assert stats["command"] == [str(launches), "2"]
    assert stats["config"]["gpgpu_shader_registers"] == 16384
    assert [launch["number"] for launch in result.launches] == [1, 2]
    launch = result.launches[0]
    assert launch["kernel"] == "_Z9add_tablePKiPi"
    assert (launch["grid"], launch["block"]) == ([1, 1, 1], [32, 1, 1])
    assert launch["counters"]["load_thread_insts"] == 64
    assert launch["counters"]["store_thread_insts"] == 32
    assert {*launch["counters"], *launch["rates"]} <= set(stats["definitions"])
    for name, total in stats["total"]["counters"].items():
        assert total == result.total(name)


def test_ignored_options_are_listed_in_every_report(sim, launches):
    result = sim.run(launches, 1, sets=["visualizer_enabled=0"])
    assert result.stats["ignored_options"] == ["visualizer_enabled"]
    assert "ignored: -visualizer_enabled\n" in result.log
    assert re.search("Ignored options.* -visualizer_enabled\n", result.stderr)


def test_how_the_sources_of_a_config_combine(sim, launches):
    def gpu_and_registers(*flags):
        stats = stats_of(sim, launches, *flags)
        return stats["gpu"], stats["config"]["gpgpu_shader_registers"]

    (sim.folder / "a").write_text("-gpgpu_shader_registers 4096\n")
    (sim.folder / "b").write_text("-gpgpu_shader_registers 8192\n")
    setting = "gpgpu_shader_registers=16384"
    assert gpu_and_registers() == ("A100", 65536)
    shutil.copy(ROOT / "configs" / "GTX480" / "gpgpusim.config", sim.folder)
    assert gpu_and_registers() == ("GTX480", 32768)
    assert gpu_and_registers("--set", setting) == ("GTX480", 16384)
    assert gpu_and_registers("--gpu", "V100") == ("V100", 65536)
    assert gpu_and_registers("--config", ROOT / "configs/H100/gpgpusim.config") == ("H100", 65536)
    assert gpu_and_registers("--config", "a", "--config", "b", "--gpu", "V100") == ("V100", 8192)
    assert gpu_and_registers("--set", setting, "--config", "a", "--gpu", "V100") == ("V100", 16384)


def test_the_functional_flag_outranks_the_variable(sim, launches):
    flag = sim.run(launches, 1, functional=True, env={"PTX_SIM_MODE_FUNC": 0})
    variable = sim.run(launches, 1, env={"PTX_SIM_MODE_FUNC": 1})
    for result in flag, variable:
        assert result.launches[0]["mode"] == "functional"
        assert "functional mode" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--gpu", "A1000"], 2, "A1000"),
        (["--gpu", "A100", "--gpu", "V100"], 2, "--gpu is given twice"),
        (["--set", "gpgpu_shader_register=1"], 2, "gpgpu_shader_registers"),
        (["--threads", "0"], 2, "--threads is '0'"),
        (["--thread-count", "2"], 2, "unknown flag --thread-count"),
        (["--log", "one", "--stats", "./one"], 2, "a file each"),
        (["--stats", "absent/stats.json"], 1, "cannot write absent/stats.json: No such file"),
        (["--stats", "/dev/full"], 1, "cannot write /dev/full: No space left"),
        (["--log", "/dev/full"], 1, "cannot write /dev/full: No space left"),
    ],
)
def test_a_mistake_stops_the_run_before_the_program_starts(sim, flags, status, message):
    done = sim.warpsim("run", *flags, "--", "echo", "started")
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert done.stderr.count("warpsim: ") == 1


def test_a_program_that_cannot_start_gets_a_shells_status(sim):
    (sim.folder / "text").write_text("")
    (sim.folder / "script").write_text("#!/absent/shell\n")
    (sim.folder / "script").chmod(0o755)
    for program, status, message in [
        ("./absent", 127, "No such file"),
        ("./text", 126, "Permission denied"),
        ("./script", 127, "interpreter"),
    ]:
        done = sim.warpsim("run", program)
        assert done.returncode == status
        assert re.fullmatch(f"warpsim: cannot run {program}: .*{message}.*\n", done.stderr)


def test_a_script_that_never_reaches_warpsim_is_told_so(sim):
    result = run_script(sim, "exit 3")
    assert (result.returncode, result.launches) == (3, [])
    assert "nothing was simulated" in result.stderr


def test_run_wins_over_rpath_from_a_folder_with_spaces(sim, cuda):
    rpath = "--disable-new-dtags,-rpath,decoy"
    program = cuda.build("launches", "-cudart", "shared", "-Xlinker", rpath)
    assert b"(RPATH)" in subprocess.check_output(["readelf", "-d", program])
    (sim.folder / "decoy").mkdir()
    (sim.folder / "decoy" / f"libcudart.so.{cuda.major}").write_text("not a library")
    assert sim.swap(program, 2).returncode == 127

    home = sim.folder / "warp sim"
    for part in "bin", "lib":
        shutil.copytree(BUILD / part, home / part, symlinks=True)
    done = sim.execute(home / "bin" / "warpsim", "run", program, 2)
    assert (done.returncode, done.stdout) == (0, OUTPUT)
    assert "add_table" in done.stderr
    done = sim.execute(home / "bin" / "warpsim", "run", cuda.build("launches"), 2)
    assert (done.returncode, done.stdout) == (0, OUTPUT)


def test_a_script_may_change_folder_and_run_several_programs(sim, launches):
    program = shlex.quote(str(launches))
    (sim.folder / "inner").mkdir()
    (sim.folder / "inner" / "gpgpusim.config").write_text("-no_such_option 1\n")
    script = f"cd inner; {program} 2; {program} 300 & {program} 200 & wait"
    done = sim.warpsim(
        "run", "--stats", "stats.json", "--log", "log", "sh", "-c", script, env=FOR_SYSTEM_PROGRAMS
    )
    assert done.returncode == 0, done.stderr
    records = read_stats(sim)["launches"]
    processes = [launch["process"] for launch in records]
    assert [launch["number"] for launch in records] == list(range(1, 503))
    assert processes[:2] == [1, 1]
    assert sorted(map(processes.count, (2, 3))) == [200, 300]
    log = (sim.folder / "log").read_text()
    assert (log.count("kernel_name"), log.count("exit detected")) == (502, 1)


def test_a_program_that_outlives_its_script_is_waited_for(sim, launches):
    # The script ends once the log shows that the program has begun.
    script = f"{shlex.quote(str(launches))} 3000 & until grep -q kernel_name run.log; do :; done"
    assert len(run_script(sim, script).launches) == 3000


def test_a_crash_keeps_the_finished_launches(sim, launches):
    result = sim.run(launches, 2, "crash")
    assert result.returncode == -signal.SIGABRT
    assert len(result.launches) == 2
    assert result.stats["exit"] == {"signal": signal.SIGABRT}
    assert "exit detected" not in result.log


def start_endless_run(sim, launches, through=(), **streams):
    flags = ["--stats", "stats.json", "--log", "log"]
    return sim.start(
        *[*through, WARPSIM, "run", *flags, launches, "2", "forever"],
        env={"TERM": "xterm"},
        # A suite that runs in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["int", "term"]
)
def test_a_signal_keeps_the_finished_launches(sim, launches, send, number):
    with start_endless_run(sim, launches, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert "after the launches\n" in iter(run.stdout.readline, "")
        send(run.pid, number)
        _, summary = run.communicate(timeout=HANG_SECONDS)
    assert run.returncode == -number
    assert re.search(r"add_table +2 ", summary)
    assert len(read_stats(sim)["launches"]) == 2
    assert (sim.folder / "log").read_text().count("gpgpu_silicon_slowdown") == 2


def read_until(terminal, pattern):
    seen = b""
    while not re.search(pattern, seen):
        assert select.select([terminal], [], [], HANG_SECONDS)[0], seen
        seen += os.read(terminal, 4096)


def test_a_terminal_shows_progress_and_its_ctrl_c_gives_the_summary(sim, launches):
    terminal, device = pty.openpty()
    # Opening the terminal by name makes it the new session's own, so that its keys send signals.
    script = f'exec "$@" <>{os.ttyname(device)} >&0 2>&0'
    with start_endless_run(sim, launches, through=["sh", "-c", script, "sh"]) as run:
        try:
            read_until(terminal, rb"warpsim: launch 3, 0% of blocks, cycle \d+, \d+ s")
            assert len(read_stats(sim)["launches"]) == 2  # valid while the program runs
            os.write(terminal, b"\x03")
            read_until(terminal, rb"add_table +2 ")
            assert run.wait(HANG_SECONDS) == -signal.SIGINT
        finally:
            os.close(terminal)
            os.close(device)


def test_a_disk_that_fills_up_is_reported_and_leaves_valid_json(sim, launches):
    limit = 100_000
    done = subprocess.run(
        [WARPSIM, "run", "--stats", "stats.json", launches, "100"],
        cwd=sim.folder,
        env=sim.environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.count("cannot write stats.json") == 1
    assert re.search(r"add_table +100 ", done.stderr)
    assert 0 < len(read_stats(sim)["launches"]) < 100


def test_the_json_may_go_to_a_pipe(sim, launches):
    script = f"{shlex.quote(str(launches))} 2 >/dev/null"
    done = sim.warpsim("run", "--stats", "/dev/stdout", "sh", "-c", script, env=FOR_SYSTEM_PROGRAMS)
    assert json.loads(done.stdout)["total"]["launches"] == 2


def test_help_and_version(sim):
    assert re.fullmatch(r"warpsim \d+\.\d+\.\d+\n", sim.warpsim("--version").stdout)
    commands = re.findall(r"^  (\w+)  ", sim.warpsim("help").stdout, re.MULTILINE)
    assert {"run", "stat", "disasm", "config"} <= set(commands)
    for command in commands:
        assert sim.warpsim("help", command).stdout.startswith(f"usage: warpsim {command}")
    assert "--stats FILE" in sim.warpsim("help", "run").stdout
    for arguments in [], ["walk"], ["run"], ["run", "--gpu"]:
        done = sim.warpsim(*arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert done.stderr
