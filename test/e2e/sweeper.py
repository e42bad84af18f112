"""Runs `warpsim sweep` on a copy of programs/swept.cu, in a test's own folder."""

import csv
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import HANG_SECONDS, WARPSIM

GPU = ("--gpu", "GTX480")
TWO_SIZES = ("--vary", "l1_size=16KB,48KB")
# Each start is a line of $STARTS. A run whose folder's name matches $HELD waits for $GATE.
GATED = """
echo "$PWD" >>"$STARTS"
case $PWD in $HELD)
    setsid sleep 300 &
    echo $$ $! >>"$STARTS.held"
    until test -e "$GATE"; do sleep 0.05; done
esac
exec ./swept
"""


class Sweeper:
    def __init__(self, sim, cuda):
        self.sim, self.folder = sim, sim.folder
        self.variables = {"STARTS": sim.folder / "starts", "GATE": sim.folder / "gate", "HELD": "-"}
        self.prepare = lambda environment: environment
        shutil.copy(cuda.build("swept"), sim.folder)
        (sim.folder / "gated.sh").write_text(GATED)

    @contextmanager
    def start(self, *arguments, out="out", stdin=subprocess.DEVNULL):
        with subprocess.Popen(
            [WARPSIM, "sweep", "-o", out, *arguments],
            cwd=self.folder,
            env=self.prepare(self.sim.environment(self.variables)),
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def __call__(self, *arguments, status=0, **more):
        """Gives all that it printed."""
        with self.start(*arguments, **more) as process:
            return self.finish(process, status)

    def finish(self, process, status):
        text = "".join(process.communicate(timeout=HANG_SECONDS))
        assert process.returncode == status, text
        return text

    def gated(self, held="-"):
        self.variables["HELD"] = held
        return ("--input", "swept", "--", "sh", "gated.sh")

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def started(self):
        """The points that have started since the last call."""
        points = sorted(Path(line).parent.name for line in self.lines("starts"))
        (self.folder / "starts").unlink(missing_ok=True)
        return points

    def held_processes(self):
        pids = " ".join(self.lines("starts.held")).split()
        return [pid for pid in pids if os.path.exists(f"/proc/{pid}/cwd")]

    def rows(self, table="results", out="out"):
        path = self.folder / out / f"{table}.csv"
        with open(path, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file, strict=True))

    def column(self, name, **more):
        return [row[name] for row in self.rows(**more)]

    def run_folders(self, out="out"):
        return [self.folder / out / folder for folder in self.column("folder", out=out)]

    def tables(self, out="out"):
        names = ("results.csv", "kernels.csv", "speedup.svg")
        return [(self.folder / out / name).read_bytes() for name in names]

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path
