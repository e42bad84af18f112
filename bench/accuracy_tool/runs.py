"""Runs each program under `warpsim run`, once for all the rows that it can answer."""

import hashlib
import json
import re
import shlex
import signal
import subprocess
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from common.basics import BenchError

from .conditions import Conditions, Shortcut
from .rows import Row

OUTCOME_VERSION = 1


@dataclass
class Run:
    suite: str
    program: str
    shortcut: Shortcut
    conditions: Conditions | None
    rows: list[Row]

    @property
    def folder_name(self) -> str:
        first = self.rows[0]
        key = repr((first.origin, first.gpu, self.suite, first.arguments, first.scope))
        digest = hashlib.sha256(key.encode()).hexdigest()[:6]
        return f"{self.program}-{first.origin}-{digest}".replace("/", "_")


@dataclass
class Outcome:
    """Kept as run.json, beside the run's stats.json."""

    command: list[str]
    wall_seconds: float = 0
    failure: str = ""
    timed_out: bool = False
    version: int = OUTCOME_VERSION


def plan_runs(
    rows: list[Row],
    conditions: dict[tuple[str, str], Conditions],
    shortcuts: dict[tuple[str, str, str], Shortcut],
) -> list[Run]:
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        key = (row.origin, row.gpu, row.suite, row.program, row.arguments, row.scope)
        groups.setdefault(key, []).append(row)
    runs = []
    for (origin, gpu, suite, program, arguments, scope), group in groups.items():
        shortcut = Shortcut(arguments)
        # Fewer repeats would change a sum, a mean or a later launch.
        if scope == "launch" and not any(row.launch_index for row in group):
            shortcut = shortcuts.get((suite, program, arguments), shortcut)
        runs.append(Run(suite, program, shortcut, conditions.get((origin, gpu)), group))
    return runs


def selection_flags(rows: list[Row], program: Path) -> list[str]:
    if rows[0].scope == "program_sum":
        return []
    # Another toolkit may mangle a name differently, and then the plain name has to do.
    binary = program.read_bytes()
    names = {
        row.symbol if row.symbol and row.symbol.encode() in binary else row.kernel or row.symbol
        for row in rows
    }
    flags = [f"--kernel={name}" for name in sorted(names)]
    if rows[0].scope == "launch":
        last = max(row.launch_index for row in rows) + 1
        flags += [f"--kernel-launches=1-{last}", "--stop"]
    return flags


def last_complaint(path: Path) -> str:
    """warpsim's last message, leaving out the summary's heading."""
    lines = path.read_text(errors="replace").splitlines()
    messages = [line for line in lines if line.startswith("warpsim") and "; took " not in line]
    return f": {messages[-1]}" if messages else ""


@dataclass
class Runner:
    warpsim: Path
    programs: Path
    output: Path
    overrides: list[str]
    threads: int
    timeout_seconds: float
    reuses: bool

    def folder(self, run: Run) -> Path:
        return self.output / "runs" / run.folder_name

    def gpu_flags(self, conditions: Conditions) -> list[str]:
        """The crossbar and L2 slow down with the SMs; DRAM does not."""
        flags = [f"--gpu={conditions.config}"]
        overrides = [f"--set={each}" for each in (*conditions.overrides, *self.overrides)]
        self.show_config(flags + overrides)  # a wrong override is no failure of the row
        if conditions.core_mhz:
            shown = self.show_config(flags)
            mhz = dict(re.findall(r"^-(core|icnt|l2)_clock (\S+)", shown, re.MULTILINE))
            scale = conditions.core_mhz / float(mhz["core"])
            flags += [f"--set={part}_clock={float(mhz[part]) * scale:.0f}" for part in mhz]
        return [*flags, *overrides, f"--caches={conditions.caches}"]

    def show_config(self, flags: list[str]) -> str:
        done = subprocess.run([self.warpsim, "config", *flags], capture_output=True, text=True)
        if done.returncode:
            raise BenchError(done.stderr.strip())
        return done.stdout

    def execute(self, run: Run) -> Outcome:
        program, folder = self.programs / run.suite / run.program, self.folder(run)
        if not run.conditions:
            return Outcome([], failure="no conditions are given for this origin and GPU")
        if not program.is_file():
            return Outcome([], failure=f"{run.suite}/{run.program} is not built")
        command = [
            *(str(self.warpsim), "run", "--stats=stats.json", f"--threads={self.threads}"),
            *self.gpu_flags(run.conditions),
            *selection_flags(run.rows, program),
            *(["--skip-untimed"] if run.shortcut.skips_untimed else []),
            *("--", str(program), *shlex.split(run.shortcut.arguments)),
        ]
        record = folder / "run.json"
        if self.reuses and (earlier := read_outcome(record)) and earlier.command == command:
            return earlier
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("run.json", "stats.json", "data"):
            (folder / name).unlink(missing_ok=True)
        if (data := program.with_name(f"{program.name}.data")).is_dir():
            (folder / "data").symlink_to(data)
        outcome = self.launch(command, folder)
        if not outcome.timed_out:
            record.write_text(json.dumps(asdict(outcome), indent=1))
        return outcome

    def launch(self, command: list[str], folder: Path) -> Outcome:
        outcome, start = Outcome(command), time.monotonic()
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            try:
                status = subprocess.run(
                    command,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    timeout=self.timeout_seconds,
                ).returncode
            except subprocess.TimeoutExpired:
                status, outcome.timed_out = 0, True
                outcome.failure = f"timed out after {self.timeout_seconds:g} s"
        if status == -signal.SIGINT:
            raise KeyboardInterrupt
        if status < 0:
            outcome.failure = signal.strsignal(-status) or f"signal {-status}"
        elif status:
            outcome.failure = f"exit status {status}{last_complaint(folder / 'stderr')}"
        outcome.wall_seconds = time.monotonic() - start
        return outcome


def read_outcome(path: Path) -> Outcome | None:
    try:
        outcome = Outcome(**json.loads(path.read_text()))
    except (OSError, ValueError, TypeError):
        return None
    return outcome if outcome.version == OUTCOME_VERSION else None
