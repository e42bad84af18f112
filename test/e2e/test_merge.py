"""`warpsim merge`."""

import csv
import io
import json

import pytest
from harness import FOR_SYSTEM_PROGRAMS, passed
from stats_samples import ODD_TEXTS, add_region, save, save_ranks


def merged(sim, *words):
    rows = csv.DictReader(io.StringIO(passed(sim.warpsim("merge", "--csv", *words)).stdout))
    return {(row["scope"], row["name"], row["metric"]): row for row in rows}


def spread(row):
    return pytest.approx([float(row[key]) for key in ("least", "mean", "most", "imbalance")])


def test_least_mean_most_and_imbalance(sim, samples):
    ranks = samples.ranks([1000, 6000, 2000, 3000])
    kernel = ranks[0]["kernels"][0]["name"]
    for stats, sent in zip(ranks[:3], [10, 20, 60], strict=True):
        stats["regions"][0]["host"].update(host_mpi_sent_bytes=sent, host_file_written_bytes=sent)
    ranks[3]["regions"][0]["host"].pop("host_mpi_sent_bytes", None)
    ranks[3]["regions"][0]["host"]["host_file_written_bytes"] = 30
    rare = ranks[2]["kernels"].pop()["name"]
    add_region(ranks[1], "solve")
    files = save_ranks(sim, ranks)[::-1]
    rows = merged(sim, *files)

    for owner in ("total", ""), ("kernel", kernel), ("region", "main"):
        row = rows[*owner, "cycles"]
        assert spread(row) == [1000, 3000, 6000, 1]
        assert (row["count"], row["least_at"], row["most_at"]) == ("4", "rank 0", "rank 1")
    # A kernel or a region that a rank never came to is 0 there. What was not measured is left out.
    assert spread(rows["kernel", rare, "launches"]) == [0, 0.75, 1, 1 / 3]
    assert spread(rows["region", "main/solve", "passes"]) == [0, 0.25, 1, 3]
    for owner in ("total", ""), ("region", "main"):
        assert spread(rows[*owner, "host_mpi_sent_bytes"]) == [10, 30, 60, 1]
        assert rows[*owner, "host_mpi_sent_bytes"]["count"] == "3"
        assert spread(rows[*owner, "host_file_written_bytes"]) == [10, 30, 60, 1]

    lines = [line.split() for line in passed(sim.warpsim("merge", *files)).stdout.splitlines()]
    assert lines[0][:2] == ["4", "ranks"]
    assert lines.count(["cycles", "1,000", "3,000", "6,000", "100.0%", "rank", "1"]) == 3


def test_chosen_counters(sim, samples):
    files = save_ranks(sim, samples.ranks([1, 1]))
    assert ("total", "", "blocks") not in merged(sim, *files)
    rows = merged(sim, "-e", "blocks,active_lanes", "-e", "fp64_flops", *files)
    assert rows["total", "", "blocks"]["most"] == str(8 * 8 + 3 * 2)
    assert rows["kernel", "transpose", "active_lanes"]["mean"] == "32"
    assert rows["total", "", "fp64_flops"]["imbalance"] == ""
    done = sim.warpsim("merge", "-e", "cycels", *files)
    assert done.returncode == 2
    assert "unknown counter 'cycels'; the nearest is cycles" in done.stderr
    done = passed(sim.warpsim("merge", "-e", "cycles", *save(sim, f=samples.text("functional"))))
    assert done.stderr == "warpsim: cycles was not counted in these runs\n"


@pytest.mark.parametrize(("kind", "busier"), [("forked", "process 2"), ("ranks in one", "rank 1")])
def test_processes_that_share_a_file(sim, samples, kind, busier):
    rows = merged(sim, *save(sim, both=samples.text(kind)))
    assert spread(rows["kernel", "scale<int>", "launches"]) == [1, 2, 3, 0.5]
    assert rows["kernel", "scale<int>", "launches"]["most_at"] == busier
    # The kernels overlap, and a total counts each cycle once.
    alone = samples.get()["total"]["counters"]["cycles"]
    assert alone < sum(launch["counters"]["cycles"] for launch in samples.get()["launches"])
    assert int(rows["total", "", "cycles"]["most"]) == alone
    assert int(rows["region", "main", "cycles"]["most"]) == alone


def test_a_rank_that_forked_is_one_rank(sim, samples):
    ranks = [samples.get("forked"), samples.get()]
    for number, stats in enumerate(ranks):
        stats["rank"] = {"number": number, "count": 2, "job": "same"}
    rows = merged(sim, *save_ranks(sim, ranks))
    assert spread(rows["total", "", "launches"]) == [4, 5, 6, 0.2]
    assert spread(rows["region", "main", "copy_in_bytes"]) == [2**18, 1.5 * 2**18, 2**19, 1 / 3]


@pytest.mark.parametrize("kind", ["plain", "functional", "selection"])
def test_a_killed_run_has_the_totals_that_it_would_have_written(sim, samples, kind):
    whole, killed = save(sim, whole=samples.text(kind), killed=samples.killed(kind))
    expected, rows = merged(sim, "-e", "all", whole), merged(sim, "-e", "all", killed)
    assert {key for key in expected if "kernel" in key[0]} < set(rows)
    assert ("total", "", "ptx_warp_insts") in rows
    for key, row in rows.items():
        assert float(row["most"]) == pytest.approx(float(expected[key]["most"]), rel=1e-9), key
    assert "killed.json is from a run that was killed" in sim.warpsim("merge", killed).stderr


def test_files_that_are_not_one_whole_job_are_named(sim, samples):
    def refusal(*files):
        done = sim.warpsim("merge", *files)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    ranks = samples.ranks([1] * 6)
    for stats in ranks[:2]:
        stats["rank"]["job"] = f"job {stats['rank']['number']}"
    ranks[3]["config"]["l2_ways"] = 8
    ranks[4]["command"].append("more")
    ranks[5]["rank"]["count"] = 7
    r = save_ranks(sim, ranks)
    assert "of the job's 6 ranks, these are missing: 1, 3-5;" in refusal(r[2], r[0])
    assert "rank 0 is repeated, in r0.json and ./r0.json" in refusal(r[0], r[2], "./r0.json")
    assert "r0.json and r1.json are from different jobs" in refusal(r[0], r[1])
    assert "r0.json and r3.json have different configs: -l2_ways" in refusal(r[0], r[3])
    assert "their commands differ" in refusal(r[0], r[4])
    assert "their numbers of ranks differ" in refusal(r[0], r[5])
    assert "lone.json is not from a rank" in refusal(r[0], *save(sim, lone=samples.text()))
    forced = passed(sim.warpsim("merge", "--force", r[0], r[2]))
    assert forced.stdout.startswith("2 ranks")
    assert "missing: 1, 3-5" in forced.stderr


def test_a_rank_records_its_job(sim):
    env = {
        "PMI_RANK": 1,
        "PMI_SIZE": 2,
        "PMIX_NAMESPACE": "job@7",
        **FOR_SYSTEM_PROGRAMS,
    }
    passed(sim.warpsim("run", "--stats", "s.json", "true", env=env))
    rank = json.loads((sim.folder / "s.rank1.json").read_text())["rank"]
    assert rank == {"number": 1, "count": 2, "job": "job@7"}


def test_names_stay_text(sim, samples):
    stats = samples.get()
    stats["kernels"][0]["name"] = formula = ODD_TEXTS[2]
    [file] = save(sim, odd=stats)
    assert ("kernel", f"'{formula}", "cycles") in merged(sim, file)
    assert "\x1b" not in passed(sim.warpsim("merge", file)).stdout
