"""The programs that are timed."""

from pathlib import Path

from common.basics import ROOT
from common.compiler import Compiler
from common.csv_files import read_table

EXAMPLES = ROOT / "examples"
LAUNCHES = "launches"  # the tool's own program


def read_baseline() -> dict[str, float | None]:
    """Every workload, with GPGPU-Sim's recorded CPU seconds if it can run it."""
    records = read_table(ROOT / "bench" / "baseline.csv", ("workload", "timing_cpu_s"))
    return {record["workload"]: record.number("timing_cpu_s") for record in records}


def build_program(name: str, nvcc: Compiler) -> Path:
    source = (Path(__file__).parent if name == LAUNCHES else EXAMPLES) / f"{name}.cu"
    flags = ["-O2", f"-arch={nvcc.architecture}", "-cudart", "shared"]
    return nvcc.build(source, [EXAMPLES / "workload.h"], flags)
