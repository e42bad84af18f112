"""Gives gdb the symbols of a file's kernels at once, long before their code is in memory."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import gdb

from . import link

TOOL = Path(__file__).parents[1] / "warpsim-symbols"
SECTION_NAMES_BYTES = 1 << 16  # they come at the end of a file, before only their headers

folder = tempfile.TemporaryDirectory(prefix="warpsim-gdb-")
modules_of_files: dict[str, set[range]] = {}


def architecture() -> str:
    """Which of a file's PTX will run. After a wrong guess, the simulator supplies the symbols."""
    config = os.environ.get("WARPSIM_RUN_CONFIG", "")
    return "".join(re.findall(r"-gpgpu_compute_capability_m\w+or (\d+)", config)) or "80"


def has_kernels(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - SECTION_NAMES_BYTES))
        return b".nv_fatbin\0" in file.read()


def loaded() -> dict[int, str]:
    names = (objfile.filename or "" for objfile in gdb.objfiles())
    return {int(Path(name).name, 16): name for name in names if name.startswith(folder.name)}


def add(path: str) -> None:
    """It is called again for a file that has been rebuilt."""
    if not has_kernels(path):
        return
    with tempfile.TemporaryDirectory(dir=folder.name) as fresh:
        done = subprocess.run([TOOL, path, architecture(), fresh], capture_output=True, text=True)
        if done.returncode:
            gdb.write(f"warpsim: no device symbols yet for {path}: {done.stderr}", gdb.STDERR)
        modules = {
            range(*(int(word, 16) for word in line.split())) for line in done.stdout.splitlines()
        }
        before = loaded()
        for stale in modules_of_files.get(path, set()) - modules:
            if stale.start in before:
                gdb.execute(f"remove-symbol-file -a {stale.start}", to_string=True)
        modules_of_files[path] = modules
        for start in sorted({module.start for module in modules} - before.keys()):
            # gdb reads a file again whenever its time changes, so one in use stays untouched.
            kept = Path(fresh, f"{start:x}").rename(Path(folder.name, f"{start:x}"))
            # At once, since names that gdb reads under `set demangle-style none` stay mangled.
            gdb.execute(f'add-symbol-file -readnow "{kept}"', to_string=True)


def is_absent(address: int) -> bool:
    """Whether it is in a module that the running program has yet to load."""
    has_process = gdb.selected_inferior().pid != 0
    return has_process and not (link.exists() and link.is_readable(address))
