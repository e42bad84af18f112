"""`warpsim report --perfetto`."""

import json
import random
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from harness import passed
from stats_samples import region_span, save, save_ranks


def events_of(sim, *files):
    done = passed(sim.warpsim("report", "--perfetto", *files, "-o", "-"))
    return json.loads(done.stdout)["traceEvents"]


def names_of(events, kind, key):
    return {event[key]: event["args"]["name"] for event in events if event["name"] == kind}


def nest(events):
    """Asserts Perfetto's rule, that a thread's slices nest. Gives each with the one around it."""
    stacks, slices = defaultdict(list), []
    for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"]):
        start = round(event["ts"] * 1000)
        end = start + round(event["dur"] * 1000)
        stack = stacks[event["pid"], event["tid"]]
        while stack and stack[-1][0] <= start:
            stack.pop()
        assert not stack or end <= stack[-1][0]
        slices.append((event["name"], start, end, stack[-1][1] if stack else None))
        stack.append((end, event["name"]))
    return slices


def test_every_span_is_a_slice_on_its_track(sim, samples):
    stats = samples.get()
    events = events_of(sim, *save(sim, a=stats))
    names = {kernel["kernel"]: kernel["name"] for kernel in stats["kernels"]}
    expected = Counter(
        (
            names.get(span.get("kernel")) or span.get("name") or span["kind"],
            int(span["start_ns"] + 0.5),
            int(span["end_ns"] + 0.5),
            None,
        )
        for span in stats["launches"] + stats["spans"]
    )
    assert Counter(nest(events)) == expected
    threads = names_of(events, "thread_name", "tid")
    assert {e["name"]: threads[e["tid"]] for e in events if e["ph"] == "X"} == {
        "main": "regions",
        "transpose": "GPU 0, stream 0",
        "scale<int>": "GPU 0, stream 1",
        "copy_in": "GPU 0, copies",
        "copy_out": "GPU 0, copies",
    }


def test_counter_tracks_add_up_to_the_series(sim, samples):
    stats = samples.get()
    events = events_of(sim, *save(sim, a=stats))
    last = stats["series"][0]["points"][-1]
    sm_cycles_per_ns = 108 * 1.41
    for name, column, scale in ("IPC", 1, sm_cycles_per_ns), ("L2", 2, 1), ("DRAM", 3, 1):
        points = [
            (e["ts"] * 1000, *e["args"].values()) for e in events if e["name"] == f"GPU 0 {name}"
        ]
        area = sum((end - start) * value for (start, value), (end, _) in pairwise(points))
        assert area * scale == pytest.approx(last[column], rel=0.01)
        assert points[-1][1] == 0


def test_regions_nest_and_overlapping_ones_part(sim, samples):
    stats = samples.get("no launches")
    # `b` begins while the work of `a` goes on.
    spans = [("a1", 2, 10, 50), ("a", 1, 10, 50), ("b1", 2, 21, 30), ("b", 1, 20, 70)]
    spans += [("c", 1, 70, 100), ("main", 0, 0, 100)]
    stats["spans"] = [region_span(*span) for span in spans]
    around = {name: outer for name, _, _, outer in nest(events_of(sim, *save(sim, a=stats)))}
    assert around == {"main": None, "a": "main", "a1": "a", "b": None, "b1": "b", "c": "main"}


def test_any_overlaps_are_laid_out(sim, samples):
    stats, chance = samples.get(), random.Random(3)

    def times():
        start = chance.randrange(200)
        return {"start_ns": start, "end_ns": start + chance.randrange(40)}

    stats["launches"] = [{**stats["launches"][0], **times()} for _ in range(40)]
    stats["spans"] = [region_span("r", chance.randrange(4), **times()) for _ in range(300)]
    slices = nest(events_of(sim, *save(sim, a=stats)))
    assert len(slices) == 340
    assert {outer for name, _, _, outer in slices if name != "r"} == {None}


def test_ranks_are_processes(sim, samples):
    events = events_of(sim, *save_ranks(sim, samples.ranks([1, 1])))
    assert list(names_of(events, "process_name", "pid").values()) == ["rank 0", "rank 1"]
    threads = {(event["pid"], event["tid"]) for event in events if event["ph"] == "X"}
    assert len({tid for _, tid in threads}) == len(threads) == 8
