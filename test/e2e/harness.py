"""Builds CUDA programs and runs them on warpsim. conftest.py hands these out as fixtures.

WARPSIM_BUILD        the build folder to test (default: build)
WARPSIM_EXTRA_NVCC   further compilers to test with, separated by colons
WARPSIM_TEST_PRELOAD a sanitizer's runtime, which an unsanitised program must load first
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("WARPSIM_BUILD", "build")
WARPSIM = BUILD / "bin" / "warpsim"
HOOK = BUILD / "lib" / "libwarpsim_preload.so"
PROGRAMS = ROOT / "test" / "e2e" / "programs"
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
# One cache serves every build folder: the programs do not depend on warpsim.
CACHE = ROOT / "build" / "programs"
HANG_SECONDS = 300


class Toolkit:
    """One CUDA compiler."""

    def __init__(self, nvcc):
        self.nvcc = Path(nvcc)

    @cached_property
    def version(self):
        text = subprocess.check_output([self.nvcc, "--version"], text=True)
        return tuple(map(int, re.search(r"release (\d+)\.(\d+)", text).groups()))

    @property
    def major(self):
        return self.version[0]

    @property
    def root(self):
        return self.nvcc.resolve().parents[1]

    def library(self, name):
        return next(self.root.glob(f"lib*/{name}"))

    def run(self, *arguments, cwd=None):
        """Runs nvcc, and gives what it said."""
        env = {**os.environ, "PATH": f"{self.nvcc.parent}{os.pathsep}{os.environ['PATH']}"}
        command = [self.nvcc, *arguments]
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def build(self, source, *flags):
        """Compiles a path, or the name of a test program or an example, once."""
        source = find_source(source)
        flags = self.with_defaults([str(flag) for flag in flags])
        key = hashlib.sha256(repr((self.version, flags)).encode())
        for path in [source, *included_files(source), *filter(os.path.isfile, flags)]:
            key.update(Path(path).read_bytes())
        binary = CACHE / key.hexdigest()[:16] / source.stem
        binary.parent.mkdir(parents=True, exist_ok=True)
        with open(binary.parent.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may be compiling it
            if not binary.exists():
                partial = binary.with_suffix(f".{os.getpid()}")
                self.run(*flags, "-o", partial, source)
                partial.rename(binary)
        return binary

    def with_defaults(self, flags):
        def has(*names):
            return any(flag.lstrip("-").startswith(names) for flag in flags)

        defaults = [] if has("O") else ["-O2"]
        if self.major == 12 and not has("arch", "gencode", "gpu-architecture"):
            defaults.append("-arch=sm_70")
        return defaults + flags


def passed(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def find_source(source):
    name = Path(source).with_suffix(Path(source).suffix or ".cu")
    for folder in (PROGRAMS, EXAMPLES, ROOT):
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(source)


def marked_lines(source, word):
    """The number of each line that ends with `// WORD name`, by that name."""
    lines = enumerate(find_source(source).read_text().splitlines(), 1)
    return {line.split(f"// {word} ")[1]: n for n, line in lines if f"// {word} " in line}


def included_files(source):
    for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
        header = source.parent / name
        if header.exists():
            yield header
            yield from included_files(header)


def find_toolkits():
    """The compiler on PATH comes first."""
    extra = os.environ.get("WARPSIM_EXTRA_NVCC", "").split(os.pathsep)
    return [Toolkit(nvcc) for nvcc in [shutil.which("nvcc"), *extra] if nvcc]


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str
    log: str
    stats: dict | None

    @property
    def launches(self):
        return self.stats["launches"]

    def total(self, counter):
        return sum(launch["counters"][counter] for launch in self.launches)


SANITIZED = bool(os.environ.get("WARPSIM_TEST_PRELOAD"))
# Shells and Python leak, and a sanitizer's runtime may be preloaded into them too.
FOR_SYSTEM_PROGRAMS = {"ASAN_OPTIONS": "detect_leaks=0"}


class Simulator:
    """Runs programs with `folder` as their working directory."""

    def __init__(self, folder):
        self.folder = folder

    def environment(self, env=None):
        settings = ("LD_PRELOAD", "WARPSIM_", "PTX_SIM_", "NVTX_")
        clean = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
        if preload := os.environ.get("WARPSIM_TEST_PRELOAD"):
            clean["LD_PRELOAD"] = preload
        return {**clean, **{name: str(value) for name, value in (env or {}).items()}}

    def swap_variables(self):
        """What setup_environment sets."""
        preload = f"{self.environment().get('LD_PRELOAD', '')} {HOOK}"
        options = "verify_asan_link_order=0:intercept_tls_get_addr=0"
        return {"LD_LIBRARY_PATH": BUILD / "lib", "LD_PRELOAD": preload, "ASAN_OPTIONS": options}

    def execute(self, *command, env=None):
        return subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=HANG_SECONDS,
            check=False,
        )

    @contextmanager
    def start(self, *command, env=None, **options):
        """Starts a command in a session of its own, and kills that if it is left running."""
        with subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment(env),
            text=True,
            start_new_session=True,
            **options,
        ) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def warpsim(self, *args, env=None):
        """Runs the command itself."""
        return self.execute(WARPSIM, *args, env=env)

    def run(
        self, program, *args, gpu=None, sets=(), flags=(), functional=False, threads=None, env=None
    ):
        """Runs `warpsim run`."""
        flags = list(flags)
        if gpu:
            flags += ["--gpu", gpu]
        if functional:
            flags.append("--functional")
        if threads:
            flags += ["--threads", threads]
        return self.simulate("run", flags, sets, ["--", program, *args], env)

    def simulate(self, command, flags, sets, operands, env):
        """Runs a command that writes a log and stats. `sets` holds NAME=VALUE strings."""
        log, stats = self.folder / "run.log", self.folder / "stats.json"
        log.unlink(missing_ok=True)
        stats.unlink(missing_ok=True)
        flags = [*flags, "--log", log, "--stats", stats, *(f"--set={setting}" for setting in sets)]
        done = self.warpsim(command, *flags, *operands, env=env)
        return Result(
            done.returncode,
            done.stdout,
            done.stderr,
            log.read_text() if log.exists() else "",
            json.loads(stats.read_text()) if stats.exists() else None,
        )

    def swap(self, program, *args, gpu=None, sets=(), functional=False, threads=None, env=None):
        """Runs the program alone, as after `source setup_environment`.

        `gpu` (a built-in name or a folder) and `sets` become ./gpgpusim.config.
        """
        if gpu or sets:
            for file in (ROOT / "configs" / (gpu or "A100")).iterdir():
                shutil.copyfile(file, self.folder / file.name)
            with open(self.folder / "gpgpusim.config", "a") as config:
                for setting in sets:
                    name, value = setting.lstrip("-").split("=", 1)
                    config.write(f"\n-{name} {value}\n")
        env = {**self.swap_variables(), **(env or {})}
        if functional:
            env["PTX_SIM_MODE_FUNC"] = 1
        if threads:
            env["WARPSIM_THREADS"] = threads
        done = self.execute(program, *args, env=env)
        return Result(done.returncode, done.stdout, done.stderr, done.stdout, None)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"no {program}: run test/run")
