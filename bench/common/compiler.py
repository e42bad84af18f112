"""Finds nvcc, and builds programs with it."""

import fcntl
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .basics import ROOT, BenchError


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise BenchError(f"{shlex.join(command)} failed:\n{done.stderr.strip()}")
    return done.stdout


@dataclass(frozen=True)
class Compiler:
    path: Path
    release: str

    @property
    def architecture(self) -> str:
        """The baseline's, or the oldest that nvcc 13 has."""
        return "sm_70" if self.release.startswith("12.") else "sm_75"

    def build(self, source: Path, headers: Iterable[Path], flags: list[str]) -> Path:
        """Compiles once, whichever threads and processes ask."""
        key = hashlib.sha256(repr((self.release, flags)).encode())
        for path in [source, *sorted(headers)]:
            key.update(path.read_bytes())
        program = ROOT / "build" / "bench" / key.hexdigest()[:16] / source.stem
        program.parent.mkdir(parents=True, exist_ok=True)
        with open(program.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                partial = program.with_suffix(".partial")
                path_variable = f"{self.path.parent}{os.pathsep}{os.environ['PATH']}"
                command = [str(self.path), *flags, "-o", str(partial), str(source)]
                output_of(command, {**os.environ, "PATH": path_variable, "LD_PRELOAD": ""})
                partial.rename(program)
        return program


def find_compiler(name: str) -> Compiler:
    path = shutil.which(name) or shutil.which(name, path=ROOT / "build" / "cuda" / "bin")
    if not path:
        raise BenchError(f"there is no {name}; scripts/quickstart installs one")
    version = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
    if not (release := re.search(r"release ([\d.]+)", version.stdout)):
        raise BenchError(f"{path} is not nvcc: its --version names no release")
    return Compiler(Path(path).absolute(), release[1])
