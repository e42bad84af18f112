"""Reading stats files as users keep them, and writing what is made of them."""

import gzip
import json
import random

import pytest
from harness import FOR_SYSTEM_PROGRAMS, WARPSIM, passed
from stats_samples import save


def refusal(sim, content):
    done = sim.warpsim("report", *save(sim, bad=content), "-o", "out.html")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("warpsim: bad.json ")
    assert not (sim.folder / "out.html").exists()
    return done.stderr


def test_files_of_other_kinds_are_named(sim, samples):
    text = samples.text()
    sim.warpsim("stat", "--json", "-o", "summary.json", samples.program)
    cases = [
        ("", "is empty"),
        ("\ufeff \r\n", "is empty"),
        ("GPGPU-Sim: *** exit detected ***\n", "is not a stats file"),
        ("[1, 2]", "is not a stats file"),
        ({"traceEvents": [{"ph": "X"}]}, "is not a stats file"),
        ({"format": "other", "launches": 1}, "is not a stats file"),
        ((sim.folder / "summary.json").read_text(), "is the summary of `warpsim stat --json`"),
        ({"format": "warpsim-stats", "version": 2, "launches": [1]}, "version 2 of the format"),
        (text.encode("utf-16"), "is in UTF-16"),
        (gzip.compress(text.encode()), "is compressed"),
        (text + text, "more follows the end"),
        (text.encode().replace(b"transpose", b"trans\xffose"), "damaged at line 3: unable to dec"),
        (text.replace(',"device"', ' "device"', 1), "damaged at line 3: ',' or '}' expected"),
        ('{"format": "warpsim-stats", "gpu": ' + "[" * 100000, "is damaged"),
    ]
    for content, cause in cases:
        assert cause in refusal(sim, content)
    assert "cannot read none.json: No such file" in sim.warpsim("merge", "none.json").stderr
    assert ". cannot be read: Is a directory" in sim.warpsim("merge", ".").stderr


def test_a_file_cut_anywhere_says_so(sim, samples):
    text = samples.text().rstrip()
    launch = text.index('{"number":1')
    chance = random.Random(1)
    cuts = [1, 5, len(text) - 1, text.index("true", launch) + 2, text.index('"rates"', launch) + 22]
    cuts += chance.sample(range(1, len(text)), 8) + chance.sample(range(launch, launch + 600), 8)
    for cut in cuts:
        line = text.count("\n", 0, cut) + 1
        assert f"is cut short at line {line};" in refusal(sim, text[:cut]), cut


GONE = object()


def changed(stats, path, value):
    owner = stats
    for step in path[:-1]:
        owner = owner[step]
    if value is GONE:
        del owner[path[-1]]
    else:
        owner[path[-1]] = value
    return stats


def test_damage_is_named_by_its_key(sim, samples):
    cases = [
        (["peaks"], GONE, "peaks is missing"),
        (["launches"], GONE, "launches is missing"),
        (["launches"], {}, "launches should be a list"),
        (["version"], "1", "version should be a whole number"),
        (["total"], GONE, "total is missing"),
        (["config", "core_clock"], 0, "config.core_clock should be a clock"),
        (["launches", 1, "grid"], [1, 1], "launches[1].grid should be a list of 3"),
        (["launches", 1, "mode"], "fast", "launches[1].mode should be"),
        (["launches", 2, "end_ns"], 0, "launches[2] ends before it starts"),
        (["launches", 0, "counters", "cycles"], GONE, "launches[0].counters.cycles is missing"),
        (["launches", 3, "counters", "blocks"], GONE, "launches[3].counters.blocks is missing"),
        (
            ["launches", 0, "counters", "blocks"],
            -1,
            "launches[0].counters.blocks should be a count",
        ),
        (["launches", 0, "counters", "blocks"], 2**64, "counters.blocks should be a count"),
        (["launches", 0, "rates", "ipc"], "1", "launches[0].rates.ipc should be a number"),
        (
            ["kernels", 1, "lines", 0, "caused"],
            [],
            "kernels[1].lines[0].caused should be an object",
        ),
        (["spans", 0, "kind"], "nap", "spans[0].kind should be"),
        (["series", 0, "points", 1, 2], None, "series[0].points[1][2] should be"),
    ]
    for path, value, cause in cases:
        assert cause in refusal(sim, changed(samples.get(), path, value))
    killed = changed(json.loads(samples.killed()), ["config", "gpgpu_n_clusters"], "many")
    assert "has a config that this warpsim cannot use" in refusal(sim, killed)


def test_no_damage_crashes_it(sim, samples):
    chance = random.Random(2)
    for _ in range(30):
        stats = owner = samples.get("forked")
        path = [chance.choice(["launches", "kernels", "regions", "spans", "series", "total"])]
        while isinstance(owner := owner[path[-1]], dict | list) and owner and chance.random() < 0.8:
            path.append(
                chance.choice(list(owner if isinstance(owner, dict) else range(len(owner))))
            )
        value = chance.choice([GONE, None, "x", -1, 0, 2**31 - 1, 2**63 - 1, 1e300, [], {}])
        done = sim.warpsim("report", *save(sim, bad=changed(stats, path, value)), "-o", "/dev/null")
        is_refused = done.returncode == 1 and done.stderr.startswith("warpsim: bad.json ")
        assert is_refused or done.returncode == 0, (path, value, done.stderr)


def test_a_file_saved_another_way_reads_the_same(sim, samples):
    def figures(content):
        done = passed(sim.warpsim("merge", "--csv", "-e", "all", *save(sim, saved=content)))
        return sorted(done.stdout.splitlines())

    text, stats = samples.text("forked"), samples.get("forked")
    clean = figures(text)
    assert figures("\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n") == clean
    for launch in stats["launches"]:
        launch["counters"]["of a later warpsim"] = 1
    assert figures(json.dumps({**stats, "later": [{}]}, indent=2, sort_keys=True)) == clean
    script = 'cat saved.json | "$0" merge --csv -e all /dev/stdin'
    piped = sim.execute("sh", "-c", script, WARPSIM, env=FOR_SYSTEM_PROGRAMS)
    assert sorted(piped.stdout.splitlines()) == clean


@pytest.mark.parametrize("command", ["report", "merge"])
def test_no_stats_file_is_overwritten(sim, samples, command):
    save(sim, a=samples.text(), b=samples.text())
    (sim.folder / "soft").symlink_to("a.json")
    (sim.folder / "hard").hardlink_to(sim.folder / "a.json")
    for output in "a.json", "./a.json", "soft", "hard", "b.json":
        done = sim.warpsim(command, "-o", output, "a.json")
        assert done.returncode == 2
        assert "would overwrite" in done.stderr
        assert (sim.folder / output).read_text() == samples.text()


def test_a_failed_write_leaves_what_was_there(sim, samples):
    save(sim, a=samples.text())
    old = sim.folder / "old.html"
    old.write_text("old")
    old.chmod(0o640)
    for output in "old.html", "new.html":
        script = f'ulimit -f 64; exec "$0" report a.json -o {output}'
        done = sim.execute("sh", "-c", script, WARPSIM, env=FOR_SYSTEM_PROGRAMS)
        assert done.returncode == 1
        assert done.stderr == f"warpsim: cannot write {output}: File too large\n"
    assert sorted(path.name for path in sim.folder.iterdir()) == ["a.json", "old.html"]
    assert old.read_text() == "old"
    for output, cause in ("/dev/full", "No space left"), ("none/a.html", "No such file"):
        done = sim.warpsim("report", "a.json", "-o", output)
        assert done.returncode == 1
        assert f"cannot write {output}: {cause}" in done.stderr

    (sim.folder / "link.html").symlink_to("old.html")
    passed(sim.warpsim("report", "a.json", "-o", "link.html"))
    assert old.read_text().endswith("</html>\n")
    assert old.stat().st_mode & 0o777 == 0o640


def test_a_command_line_that_lacks_something(sim):
    for words, cause in (["report", "a"], "give -o FILE"), (["merge"], "give a file"):
        done = sim.warpsim(*words)
        assert done.returncode == 2
        assert cause in done.stderr
