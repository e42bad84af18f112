"""Times warpsim on the examples, and compares it with GPGPU-Sim as bench/README.md describes."""

import argparse
import csv
import os
import re
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
GPU_FOLDER = ROOT / "configs" / "V100"


@dataclass
class Measurement:
    cpu_seconds: float
    peak_mib: float
    warp_instructions: int


@dataclass
class Compiler:
    path: str
    release: str

    @property
    def architecture(self) -> str:
        """The baseline's, or the oldest that nvcc 13 has."""
        return "sm_70" if self.release.startswith("12.") else "sm_75"


def find_compiler(name: str) -> Compiler:
    path = shutil.which(name) or shutil.which(name, path=ROOT / "build" / "cuda" / "bin")
    if not path:
        sys.exit(f"bench: there is no {name}; scripts/quickstart installs one")
    version = subprocess.check_output([path, "--version"], text=True)
    return Compiler(path, re.findall(r"release ([\d.]+)", version)[0])


def compile_example(name: str, nvcc: Compiler, folder: Path) -> Path:
    source, program = EXAMPLES / f"{name}.cu", folder / f"nvcc-{nvcc.release}" / name
    newest = max(path.stat().st_mtime for path in (source, EXAMPLES / "workload.h"))
    if not program.exists() or program.stat().st_mtime < newest:
        program.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-O2", f"-arch={nvcc.architecture}", "-cudart", "shared"]
        path = f"{Path(nvcc.path).parent}{os.pathsep}{os.environ['PATH']}"
        command = [nvcc.path, *flags, "-o", str(program), str(source)]
        subprocess.run(command, check=True, env={**os.environ, "PATH": path})
    return program


def measure_once(command: list[str], environment: dict[str, str]) -> Measurement:
    """Runs the plain library swap, which is how GPGPU-Sim was run."""
    with subprocess.Popen(
        command, cwd=GPU_FOLDER, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        log = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    counts = re.findall(r"^gpgpu_n_tot_w_icount = (\d+)", log, re.MULTILINE)
    if status or "Test PASSED" not in log or not counts:
        sys.exit(f"bench: {command[0]} did not pass on warpsim")
    return Measurement(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, int(counts[-1]))


def measure(program: Path, options: argparse.Namespace) -> Measurement:
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": str(options.build.resolve() / "lib"),
        "WARPSIM_THREADS": "1",
        "PTX_SIM_MODE_FUNC": "0",
    }
    runs = [measure_once([str(program)], environment) for _ in range(options.runs)]
    return Measurement(
        statistics.median(run.cpu_seconds for run in runs),
        max(run.peak_mib for run in runs),
        runs[0].warp_instructions,
    )


def read_baseline() -> dict[str, float | None]:
    """GPGPU-Sim's CPU seconds, for the workloads that it can run."""
    with open(ROOT / "bench" / "baseline.csv", newline="") as file:
        return {
            row["workload"]: float(row["timing_cpu_s"]) if row["timing_cpu_s"] else None
            for row in csv.DictReader(file)
        }


def parse_options(workloads: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=workloads, help="default: all")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--nvcc", default="nvcc", help="the compiler; the baseline's is 12.4")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is taken")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not set(options.workloads) <= set(workloads):
        parser.error(f"the workloads are: {' '.join(workloads)}")
    return options


def main() -> None:
    baseline = read_baseline()
    options = parse_options(list(baseline))
    nvcc = find_compiler(options.nvcc)
    print(f"V100, one thread, the median of {options.runs}; ", end="")
    print(f"nvcc {nvcc.release} for {nvcc.architecture}", flush=True)
    folder = options.build.resolve() / "bench"
    programs = {name: compile_example(name, nvcc, folder) for name in options.workloads}

    row = "{:<14}{:>8}{:>10}{:>19}{:>13}{:>8}".format
    print(row("workload", "CPU s", "peak MiB", "PTX warp insts/s", "GPGPU-Sim s", "ratio"))
    ratios = []
    for name, program in programs.items():
        result = measure(program, options)
        comparison = ["-", "-"]
        if peer_seconds := baseline[name]:
            ratios.append(peer_seconds / result.cpu_seconds)
            comparison = [f"{peer_seconds:.1f}", f"{ratios[-1]:.0f}x"]
        rate = f"{result.warp_instructions / result.cpu_seconds:,.0f}"
        figures = [f"{result.cpu_seconds:.3f}", f"{result.peak_mib:.0f}", rate]
        print(row(name, *figures, *comparison), flush=True)
    if ratios:
        print(f"geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.0f}x")


if __name__ == "__main__":
    main()
