"""setup_environment, and the first experiment that follows it."""

import shutil
import subprocess

import pytest
from harness import BUILD, HOOK, ROOT

each_shell = pytest.mark.parametrize("shell", ["bash", "zsh"])


@pytest.fixture
def home(tmp_path):
    """A checkout whose path has spaces and a pattern's characters."""
    folder = tmp_path / "my [warp] sim"
    folder.mkdir()
    shutil.copy(ROOT / "setup_environment", folder)
    (folder / "configs").symlink_to(ROOT / "configs")
    (folder / "build").mkdir()
    for part in "bin", "lib":
        (folder / "build" / part).symlink_to(BUILD / part)
    return folder


def run_in(shell, folder, script, *arguments, **variables):
    return subprocess.run(
        [shutil.which(shell), "-euc", script, shell, *arguments],
        cwd=folder,
        env={"PATH": "/usr/bin:/bin", **variables},
        capture_output=True,
        text=True,
    )


@each_shell
@pytest.mark.parametrize("libraries", [None, "/one:/two"])
def test_twice_from_any_folder(shell, home, libraries):
    script = """
        source "$1/setup_environment"; cd "$1"; source setup_environment; cd /
        printenv WARPSIM_ROOT PATH LD_LIBRARY_PATH
    """
    done = run_in(shell, "/", script, home, **({"LD_LIBRARY_PATH": libraries} if libraries else {}))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        str(home),
        f"{home}/build/bin:/usr/bin:/bin",
        f"{home}/build/lib" + (f":{libraries}" if libraries else ""),
    ]


@each_shell
def test_it_moves_ahead_of_a_toolkit_added_since(shell, home):
    script = """
        source ./setup_environment; LD_LIBRARY_PATH=/toolkit:$LD_LIBRARY_PATH
        source ./setup_environment; printenv LD_LIBRARY_PATH
    """
    assert run_in(shell, home, script).stdout == f"{home}/build/lib:/toolkit\n"


@each_shell
@pytest.mark.parametrize("before", [{}, {"LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "a=1:b=2"}])
def test_it_can_be_undone_even_after_another_checkouts(shell, home, before):
    other = home.parent / "other"
    shutil.copytree(home, other, symlinks=True)
    script = """
        env | sort; echo
        source ../other/setup_environment; printenv LD_PRELOAD
        source ./setup_environment; printenv LD_PRELOAD; echo
        warpsim_deactivate; env | sort; typeset -f | grep warpsim || true
    """
    done = run_in(shell, home, script, **before)
    assert (done.returncode, done.stderr) == (0, "")
    first, hooks, last = done.stdout.split("\n\n")
    assert first.splitlines() == last.splitlines()
    kept = "libm.so.6:" if before else ""
    assert hooks.splitlines() == [f"{kept}{other}/build/lib/{HOOK.name}", f"{kept}{HOOK.name}"]


@each_shell
def test_the_users_own_nvtx_tool_stays(shell, home):
    show = "printenv NVTX_INJECTION64_PATH"
    script = f"source ./setup_environment; {show}; warpsim_deactivate; {show}"
    assert run_in(shell, home, script, NVTX_INJECTION64_PATH="/a.so").stdout == "/a.so\n" * 2


def test_running_it_rather_than_sourcing_it_is_explained(home):
    done = run_in("bash", home, "bash setup_environment")
    assert done.returncode == 1
    assert "source setup_environment" in done.stderr


def test_a_tree_that_is_not_built_is_pointed_out(home):
    (home / "build" / "lib").unlink()
    assert "not built yet" in run_in("bash", home, "source setup_environment").stderr


@each_shell
def test_the_first_experiment(shell, home, sim, cuda):
    script = """
        source ./setup_environment
        mkdir experiment && cd experiment && cp "$WARPSIM_ROOT"/configs/GTX480/* .
        LD_PRELOAD="$2 $LD_PRELOAD" "$1" > output.log
        grep -E "gpu_tot_sim_cycle|gpu_ipc|the GPU is|Test" output.log
        warpsim --version
    """
    preload = sim.environment().get("LD_PRELOAD", "")
    done = run_in(shell, home, script, cuda.build("vector_add"), preload)
    assert (done.returncode, done.stderr) == (0, "")
    gpu, ipc, cycles, verdict, _ = done.stdout.splitlines()
    assert "GTX480 (from ./gpgpusim.config)" in gpu
    assert ipc.startswith("gpu_ipc = ")
    assert cycles.startswith("gpu_tot_sim_cycle = ")
    assert verdict == "Test PASSED"
