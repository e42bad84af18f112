"""A sweep that is ended, run again or changed."""

import os
import shutil
import signal

import pytest
from harness import BUILD, WARPSIM, passed
from slurm_cluster import wait_until
from sweeper import GPU, TWO_SIZES

pytestmark = pytest.mark.plain_build
THREE_SIZES = ("--vary", "l1_size=16KB,32KB,48KB")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def append(path, data=b"\n"):
    with open(path, "ab") as file:
        file.write(data)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_nothing_is_left_and_only_the_rest_runs(sweep, number):
    with sweep.start(*GPU, *THREE_SIZES, "-j", "1", *sweep.gated("*32KB*")) as process:
        wait_until(sweep.held_processes, "the second run")
        if number == signal.SIGKILL:
            assert "another sweep is at work" in sweep(*GPU, *sweep.gated(), status=2)
        process.send_signal(number)
        sweep.finish(process, -number)
    wait_until(lambda: not sweep.held_processes(), "the run's processes to end")
    assert sweep.started() == ["l1_size=16KB", "l1_size=32KB"]
    if number == signal.SIGINT:
        assert sweep.column("status") == ["ok", "killed", "missing"]

    assert "1 finished earlier, 2 to go" in sweep(*GPU, *THREE_SIZES, *sweep.gated())
    assert sweep.started() == ["l1_size=32KB", "l1_size=48KB"]
    sweep(*GPU, *THREE_SIZES, *sweep.gated(), out="at once")
    assert sweep.tables() == sweep.tables("at once")


def test_a_timeout_ends_one_run_and_is_kept_until_there_is_more_time(sweep):
    sweep(*GPU, "--vary", "l1_size=16KB", *sweep.gated())
    command = (*GPU, *TWO_SIZES, "--timeout", "0.5s", *sweep.gated("*48KB*"))
    sweep(*command, status=1)
    assert [row["status"] + row["detail"] for row in sweep.rows()] == ["ok", "timeoutover 0.5 s"]
    assert not sweep.held_processes()
    sweep.started()
    sweep(*command, status=1)
    assert sweep.started() == []
    sweep(*GPU, *TWO_SIZES, "--timeout", "1h", *sweep.gated())
    assert sweep.started() == ["l1_size=48KB"]


def test_a_new_value_is_all_that_runs_and_the_order_does_not_matter(sweep):
    said = sweep(*GPU, *TWO_SIZES, "-j", "1", *sweep.gated())
    assert "[1/2] sh at l1_size=16KB: ok" in said
    assert " s left" in said
    sweep.started()
    os.utime(sweep.folder / "swept")
    sweep(*GPU, "--vary", "l1_size=48KB,32KB,16KB", *sweep.gated())
    assert sweep.started() == ["l1_size=32KB"]
    assert sweep.column("speedup")[0] == "1"


def test_no_change_is_answered_from_an_old_result(sweep):
    number, config = sweep.write("n", "2"), sweep.write("c.config", "-gpgpu_n_clusters 2")
    words = [*GPU, "--config", config, "--", "./swept", "read", "n"]

    def edit_in_place():
        before = number.stat()
        number.write_text("4")
        os.utime(number, ns=(before.st_atime_ns, before.st_mtime_ns))

    sweep(*words)
    for change, message in [
        (edit_in_place, "an input has changed"),
        (lambda: append(sweep.folder / "swept"), "the program or a trace has changed"),
        (lambda: config.write_text("-gpgpu_n_clusters 3"), "the config has changed"),
        (lambda: words.append("log"), "an argument or a CUDA_ variable has changed"),
        (lambda: sweep.variables.update(CUDA_LAUNCH_BLOCKING=1), "a CUDA_ variable has changed"),
        (lambda: (sweep.run_folders()[0] / "result.json").write_text("{"), "cannot be read"),
    ]:
        change()
        before = contents(sweep.folder / "out")
        assert message in sweep(*words, status=2)
        assert contents(sweep.folder / "out") == before
        assert "0 finished earlier" in sweep("--force", *words)
        assert "0 to go" in sweep("--force", *words)


def test_what_a_script_runs_and_what_that_loads_are_watched_too(sweep, sim):
    library = shutil.copy(BUILD / "lib/libwarpsim_nvtx.so", sweep.folder / "libmine.so")
    script = f"LD_PRELOAD=$LD_PRELOAD:{library} {sweep.folder}/swept"
    sweep(*GPU, "--", "sh", "-c", script)
    for path in sweep.folder / "swept", library:
        append(path)
        assert f"{path} has changed" in sweep(*GPU, "--", "sh", "-c", script, status=2)
        sweep(*GPU, "--force", "--", "sh", "-c", script)

    (sweep.folder / "bin").mkdir()
    (sweep.folder / "lib").symlink_to(BUILD / "lib")
    other = shutil.copy(BUILD / "bin/warpsim", sweep.folder / "bin")
    command = (other, "sweep", "-o", "out", *GPU, "--", "sh", "-c", script)
    passed(sim.execute(*command))
    append(other)
    assert "warpsim itself has changed" in sim.execute(*command).stderr


def test_a_program_that_is_rebuilt_meanwhile_gives_no_result(sweep):
    with sweep.start(*GPU, *THREE_SIZES, "-j", "1", *sweep.gated("*32KB*")) as process:
        wait_until(sweep.held_processes, "the second run")
        append(sweep.folder / "swept")
        sweep.write("gate", "")
        sweep.finish(process, 1)
    assert sweep.column("status") == ["ok", "discarded", "discarded"]


@pytest.mark.parametrize(
    ("most_bytes", "script"), [(50_000, "./swept"), (500_000, "./swept && truncate -s 1M big")]
)
def test_a_run_that_the_disk_had_no_room_for_runs_again(sweep, sim, most_bytes, script):
    words = (*GPU, "--input", "swept", "--", "sh", "-c", script)
    sim.execute("prlimit", f"--fsize={most_bytes}", WARPSIM, "sweep", "-o", "out", *words)
    (row,) = sweep.rows()
    assert (row["status"], row["detail"].split(": ")[-1]) == ("discarded", "File too large")
    assert "1 to go" in sweep(*words)


def test_a_large_input_is_linked_and_known_by_its_time_and_its_ends(sweep):
    large = sweep.write("large", "2 ")
    os.truncate(large, 1 << 40)
    command = (*GPU, "--", "./swept", "read", "large")
    sweep(*command)
    assert (sweep.run_folders()[0] / "work/large").readlink() == large
    assert "0 to go" in sweep(*command)
    with open(large, "r+b") as file:
        file.seek(1 << 39)
        file.write(b"x")
    assert "an input has changed" in sweep(*command, status=2)
    large.unlink()


def test_a_folder_of_other_files_is_left_alone(sweep):
    page = sweep.write("out/index.html", "mine")
    assert "not a sweep's" in sweep("--force", "--", "./swept", status=2)
    assert contents(sweep.folder / "out") == {page: b"mine"}
