"""Jobs of a real MPI, on this machine: each rank's files, and its traffic."""

import json
import re
import subprocess

import pytest
from harness import BUILD, PROGRAMS, ROOT, SANITIZED, WARPSIM, needs, passed

pytestmark = [
    needs("mpirun"),
    pytest.mark.skipif(SANITIZED, reason="MPI leaks, and replaces the allocator's hooks"),
]
LIB = BUILD / "lib"
# For MPICH and for Open MPI: shared memory and the loopback only, as root, on few cores.
ON_THIS_MACHINE = {
    "UCX_TLS": "self,sm",
    "HYDRA_LAUNCHER": "fork",
    "HYDRA_IFACE": "lo",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": 1,
    "OMPI_ALLOW_RUN_AS_ROOT": 1,
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
}

# The integers that ranks 0 to 3 send, and those that they receive. The root is rank 1.
RING = [1, 2, 3, 4], [4, 1, 2, 3]
RING_CALLS = "blocking sendrecv waitall waitany waitsome testall testany testsome test matched"
INTEGERS = {
    **dict.fromkeys(RING_CALLS.split(), RING),
    "persistent": ([3, 6, 9, 12], [12, 3, 6, 9]),
    "strided": ([5] * 4, [5] * 4),
    "nothing": ([0] * 4, [0] * 4),
    "bcast": ([0, 10, 0, 0], [10, 0, 10, 10]),
    "gather": ([10, 0, 10, 10], [0, 30, 0, 0]),
    "gatherv": ([1, 0, 3, 4], [0, 8, 0, 0]),
    "scatter": ([0, 30, 0, 0], [10, 0, 10, 10]),
    "scatterv": ([0, 8, 0, 0], [1, 0, 3, 4]),
    "allgather": ([10] * 4, [30] * 4),
    "allgatherv": ([1, 2, 3, 4], [9, 8, 7, 6]),
    "alltoall": ([30] * 4, [30] * 4),
    "alltoallv": ([3, 6, 9, 12], [9, 8, 7, 6]),
    "alltoallw": ([3, 6, 9, 12], [9, 8, 7, 6]),
    "reduce": ([10, 0, 10, 10], [0, 10, 0, 0]),
    "iallreduce": ([10] * 4, [10] * 4),
    "reduce_scatter": ([9, 8, 7, 6], [1, 2, 3, 4]),
    "reduce_scatter_block": ([30] * 4, [10] * 4),
    "scan": ([10, 10, 10, 0], [0, 10, 10, 10]),
}
# Another PMPI tool, which must keep working.
TOOL = """#include <mpi.h>
#include <stdio.h>
int MPI_Bcast(void *data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    puts("the tool saw it");
    return PMPI_Bcast(data, count, type, root, comm);
}
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The program's references to MPI are read-only once it starts, and the tool's are lazy."""
    folder = tmp_path_factory.mktemp("mpi")
    (folder / "tool.c").write_text(TOOL)
    flags = ["-std=c++17", "-DMPICH_SKIP_MPICXX", "-DOMPI_SKIP_MPICXX", "-Wl,-z,relro,-z,now"]
    warpsim = [f"-I{ROOT}/include", f"-L{LIB}", "-lwarpsim", "-lcudart"]
    for command in (
        ["mpicxx", *flags, "-o", "app", PROGRAMS / "mpi_traffic.cpp", *warpsim],
        ["mpicc", "-shared", "-fPIC", "-o", "tool.so", "tool.c"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    return folder


def mpirun(sim, ranks, *command, env=None):
    env = {**ON_THIS_MACHINE, **(env or {})}
    return passed(sim.execute("mpirun", "-np", ranks, *command, env=env))


def regions_of(sim, rank):
    stats = json.loads((sim.folder / f"s.rank{rank}.json").read_text())
    assert stats["rank"]["number"] == rank
    return {region["name"]: region for region in stats["regions"]}


def traffic_of(region):
    return tuple(region["host"].get(f"host_mpi_{way}_bytes") for way in ("sent", "received"))


def test_each_rank_has_its_own_gpu_files_and_traffic(sim, built):
    flags = ["--stats", "s.json", "--log", "s.log"]
    done = mpirun(sim, 4, WARPSIM, "stat", *flags, "--", built / "app", "counted")
    names = {f"s.rank{rank}.{kind}" for rank in range(4) for kind in ("json", "log")}
    assert {path.name for path in sim.folder.iterdir()} == names
    for rank in range(4):
        regions = regions_of(sim, rank)
        expected = {name: (4 * out[rank], 4 * into[rank]) for name, (out, into) in INTEGERS.items()}
        expected["main"] = tuple(map(sum, zip(*expected.values(), strict=True)))
        assert {name: traffic_of(region) for name, region in regions.items()} == expected
        assert regions["main"]["counters"]["fill_bytes"] == 100 * (rank + 1)
    # Each rank's report is in one piece: its heading, and then its own fill and its traffic.
    marks = re.findall(r"rank (\d) of 4|fills +(\d)00[.0]* B|(Traffic)\.", done.stderr)
    reports = re.findall("...", "".join(mark[0] for mark in map("".join, marks)))
    assert sorted(reports) == ["0T1", "1T2", "2T3", "3T4"]
    assert "host: MPI, both" in done.stderr
    merged = passed(sim.warpsim("merge", "--csv", *sim.folder.glob("s.*.json"))).stdout
    assert "region,main/blocking,,host_mpi_sent_bytes,bytes,4,4,10,16,0.6,rank 0,rank 3" in merged


@pytest.mark.parametrize(
    ("plugin", "reason"), [(False, "called MPI_Win_create"), (True, "opened a library that calls")]
)
def test_what_is_not_counted_is_left_out_and_said(sim, built, plugin, reason):
    command = [built / "app", "uncounted", *([built / "tool.so"] if plugin else [])]
    done = mpirun(sim, 2, WARPSIM, "run", "--stats", "s.json", "--", *command)
    assert done.stderr.count(f"MPI's traffic is left out from here on: the program {reason}") == 2
    traffic = {name: traffic_of(region) for name, region in regions_of(sim, 0).items()}
    assert traffic == {"before": (0, 40), "both": (None, None), "main": (None, None)}


def test_another_pmpi_tool_works_beside_it_behind_a_script(sim, built):
    script = f'LD_PRELOAD="$LD_PRELOAD:{built}/tool.so" {built}/app uncounted; cat /proc/self/maps'
    done = mpirun(sim, 2, WARPSIM, "run", "--stats", "s.json", "--", "sh", "-c", script)
    assert done.stdout.count("the tool saw it") == 4
    assert traffic_of(regions_of(sim, 1)["before"]) == (40, 0)
    assert "libmpi" not in done.stdout  # nothing of MPI's is in a program without it


def test_the_plain_swap_gives_each_rank_a_log(sim, built):
    done = mpirun(sim, 2, built / "app", "uncounted", env=sim.swap_variables())
    assert done.stdout.count("region main/before:") == done.stdout.count("exit detected") == 2
    assert "called MPI_Win_create" in done.stderr


def test_an_mpi_of_another_abi_gets_no_meter(sim):
    (sim.folder / "mpi.c").write_text("int PMPI_Init(void) { return 0; }")
    (sim.folder / "app.c").write_text(
        "int PMPI_Init(void), cudaDeviceSynchronize(void);\n"
        "int main(void) { return PMPI_Init() + cudaDeviceSynchronize(); }"
    )
    passed(sim.execute("cc", "-shared", "-o", "libmpi.so.999", "mpi.c"))
    passed(sim.execute("cc", "app.c", "./libmpi.so.999", f"-L{LIB}", "-lcudart"))
    result = passed(sim.run("./a.out"))
    assert "uses libmpi.so.999; run `make MPICC=" in result.stderr
    assert traffic_of(result.stats["regions"][0]) == (None, None)


@needs("gfortran")
def test_a_fortran_program_is_measured_with_no_change(sim):
    passed(sim.execute("mpifort", PROGRAMS / "mpi_fortran.f90", f"-L{LIB}", "-lcudart"))
    mpirun(sim, 2, WARPSIM, "stat", "--stats", "s.json", "--", "./a.out")
    assert [traffic_of(regions_of(sim, rank)["main"]) for rank in (0, 1)] == [(80, 0), (0, 80)]
