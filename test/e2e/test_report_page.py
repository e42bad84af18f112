"""The page of `warpsim report`, in a real browser. Every step checks for errors and requests."""

import json
import os

import pytest
from browser import CHROMIUM, Browser
from harness import passed
from stats_samples import ODD_TEXTS, add_region, region_span, save, save_ranks
from trace_builder import one_warp, replay, write_traces

pytestmark = [
    pytest.mark.plain_build,
    pytest.mark.skipif(not CHROMIUM, reason="no Chromium"),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(sim, browser):
    def show(*files):
        passed(sim.warpsim("report", *files, "-o", "page.html"))
        browser.open(sim.folder / "page.html")
        return browser

    return show


def about(share):
    """A share, as the page rounds it."""
    return pytest.approx(100 * share, abs=0.0501)


def percent(text):
    return float(text.removesuffix("%") or 0)


def datasets(page, selector):
    return page.each(f"{selector} canvas", "Chart.getChart(e)?.data.datasets.map((d) => d.data)")


def test_the_figures_are_those_of_the_file(sim, samples, show):
    stats = samples.get()
    page = show(*save(sim, a=stats))
    assert page.texts("#verdict h2, #verdict p") == stats["kernels"][0]["verdict"]["text"]
    cycles = [f"{owner['counters']['cycles']:,}" for owner in [*stats["kernels"], stats["total"]]]
    assert page.texts("#kernels [data-figure=cycles]") == cycles

    page.click("#kernels tr.choice", "transpose")
    [kernel] = [kernel for kernel in stats["kernels"] if kernel["name"] == "transpose"]
    rates = kernel["rates"]
    assert page.texts("#verdict h2, #verdict p") == kernel["verdict"]["text"]
    [shown] = page.texts("#verdict [data-figure=bank_conflict_share]")
    assert percent(shown) == about(rates["bank_conflict_share"])

    tree = dict(page.each("[data-slots]", "[e.dataset.slots, e.cells[1].textContent]"))
    assert {"issued", "front_end", "back_end", "memory", "synchronization", "idle"} <= set(tree)
    for name, text in tree.items():
        assert percent(text) == about(kernel["slots"][name])

    # 256 x 256 floats are each read, doubled and written.
    assert page.texts("[data-level=l1] b") == ["524 kB"]
    [[at_l1], *_] = datasets(page, "#roofline")[0]
    assert at_l1 == pytest.approx({"x": 1 / 8, "y": rates["fp32_flops_per_second"]})

    busy_slots = kernel["counters"]["issue_slots"] - kernel["counters"]["stall_idle"]
    for table, key, text in ("#source", "lines", "text"), ("#ptx", "instructions", "ptx"):
        rows = page.rows(f"{table} tr.choice")
        assert [row[1] for row in rows] == [item[text] for item in kernel[key]]
        for row, item in zip(rows, kernel[key], strict=True):
            caused = sum(item["caused"].values()) / busy_slots
            assert percent(row[2]) == about(caused)
            assert row[5] == (f"{item['ops']:,}" if "ops" in item else "")
    page.click("#source tr.choice", "tile[threadIdx.x][row]")
    assert any(row[1].startswith("ld.shared") for row in page.rows("#ptx tr.chosen"))

    assert page.each("[data-map]", "e.dataset.map") == list(kernel["maps"])
    pixels = "e.getContext('2d').getImageData(0, 0, e.width, e.height).data"
    painted = page.each("[data-map] canvas", f"[...{pixels}.filter((_, i) => i % 4 == 3)]")
    for alphas, heat in zip(painted, kernel["maps"].values(), strict=True):
        assert alphas == [255 * bool(count) for row in heat["rows"][::-1] for count in row]

    page.click("#counters summary")
    counters = dict(page.each("#counters [data-figure]", "[e.dataset.figure, e.textContent]"))
    assert {name: counters[name] for name in kernel["counters"]} == {
        name: f"{count:,}" for name, count in kernel["counters"].items()
    }
    assert page.texts("#regions [data-figure=copy_in_bytes]") == ["262 kB"]
    assert page.texts("#regions th.host")[0] == "host measurements"
    assert "Permission is hereby granted" in page.texts("#credits pre")[0]


def test_the_timeline_zooms_and_tells_of_a_launch(sim, samples, show):
    stats = samples.get()
    page = show(*save(sim, a=stats))

    def view():
        ends = "(({ min, max }) => [min, max])(Chart.getChart(e).scales.x)"
        ipc, l2, dram = page.each("#timeline .chart canvas", ends)
        assert ipc == l2 == dram
        return ipc

    start, end = view()
    page.click("#timeline button", "Zoom in")
    assert view() == pytest.approx([start + (end - start) / 4, end - (end - start) / 4])
    page.click("#timeline button", "Kernels")
    start, end = view()

    [launch] = [launch for launch in stats["launches"] if launch["stream"] == 0]
    scrolled = "(e.scrollIntoView({ block: 'center' }), e.getBoundingClientRect().toJSON())"
    [box] = page.each("#timeline .scroll canvas", scrolled)
    middle = (launch["start_ns"] + launch["end_ns"]) / 2
    x = box["x"] + 160 + (middle - start) / (end - start) * (box["width"] - 160)
    y = box["y"] + 2.5 * 22  # under the axis and the regions
    page.mouse("mouseMoved", x, y)
    [tip] = page.texts("#tip")
    assert f"launch {launch['number']}: {launch['counters']['cycles']:,} cycles" in tip
    for kind in "mousePressed", "mouseReleased":
        page.mouse(kind, x, y, button="left", clickCount=1)
    assert page.texts("#verdict h2")[0].startswith("transpose")
    page.mouse("mouseWheel", x, y, deltaX=0, deltaY=-100, modifiers=2)
    assert start < view()[0] < middle < view()[1] < end


def test_text_stays_text(sim, samples, show):
    odd = " ".join(ODD_TEXTS)
    stats = samples.get()
    stats["command"] = [odd]
    stats["kernels"][0]["name"] = odd
    for line in stats["kernels"][0]["lines"]:
        line.update(file=odd, text=odd)
    for name in ODD_TEXTS:
        add_region(stats, name)
    path = os.fsdecode(b"<b>caf\xc3\xa9 \xff")
    page = show(*save(sim, **{path: stats, "plain": samples.text()}))
    assert page.texts("#runs button") == ["<b>café ?.json", "plain.json"]
    for selector in "header code", "#kernels td", "#source .group td", "#source .choice .source":
        assert page.texts(selector)[0] == odd
    assert [row[0] for row in page.rows("#regions tbody tr")] == ["main", *ODD_TEXTS]
    page.click("#kernels tr.choice", "transpose")
    assert any(text.endswith("</script><!-- \"&amp;'") for text in page.texts("#source .source"))
    assert page.value("document.scripts.length") == 4


def test_two_runs_show_what_differs(sim, samples, show):
    first, second = samples.get(), samples.get("other")
    page = show(*save(sim, first=first, second=second))
    settings = {name: values for name, *values in page.rows("#settings tbody tr")}
    assert set(settings) == {"command", "-core_clock", "-gpgpu_vis_inst"}
    assert settings["-core_clock"] == ["1410", "700"]
    rows = page.rows("#results tbody tr")
    assert rows[:2] == [["total"], ["launches", "4", "2", "\u221250.0%"]]
    cycles = [f"{stats['total']['counters']['cycles']:,}" for stats in (first, second)]
    assert next(row for row in rows if row[0] == "cycles")[1:3] == cycles
    page.click("#compare input")
    assert ["blocks", "70", "66", "\u22125.7%"] in page.rows("#results tbody tr")
    page.click("#runs button", "second")
    assert page.texts("#kernels .sum [data-figure=cycles]") == cycles[1:]
    assert page.texts("[data-map=address_by_instruction] h3") == ["Instruction against address"]


def test_ranks_stand_side_by_side(sim, samples, show):
    files = save_ranks(sim, samples.ranks([1000, 6000, 2000]))
    page = show(*files[::-1])
    assert datasets(page, "#ranks") == [[[1000, 6000, 2000]]]
    assert page.rows("#ranks tr.chosen") == [
        ["cycles", "1,000", "3,000", "6,000", "100.0%", "rank 1"]
    ]
    assert page.texts("#runs button") == ["rank 0", "rank 1", "rank 2"]
    assert page.texts(".note") == []
    assert show(*files[:2]).texts(".note") == ["Of the job's 3 ranks, these are missing: 2."]
    assert show(*save(sim, both=samples.text("forked"))).texts("#ranks h2")[0][:11] == "2 processes"


def test_runs_that_lack_something_say_what(sim, samples, show):
    cases = [
        (samples.killed(), "was killed", 3, True),
        (samples.text("functional"), "in functional mode", 3, False),
        (samples.text("selection"), "cover 1 of the 4 launches", 4, True),
        (samples.text("no launches"), "No kernel was launched", 0, False),
        (samples.text("no GPU"), "No kernel was launched", 0, False),
    ]
    files = save(sim, **{f"run{index}": case[0] for index, case in enumerate(cases)})
    for file, (_, notice, rows, has_stalls) in zip(files, cases, strict=True):
        page = show(file)
        assert notice in "".join(page.texts(".note"))
        assert len(page.rows("#kernels tbody tr")) == rows
        assert bool(page.texts("#stalls")) == has_stalls
        text = page.value("document.body.innerText")
        assert not any(word in text for word in ("NaN", "undefined", "null", "false"))
    assert len(show(*files).texts("#runs button")) == len(files)


def test_a_replay_says_which_opcodes_were_unknown(sim, show):
    passed(replay(sim, write_traces(sim, one_warp("NEW.X", "NEW.Y", "ODD"))))
    assert "timed as integer ops: NEW (2), ODD (1)." in "".join(show("stats.json").texts(".note"))


def test_a_long_run_makes_a_bounded_page(sim, samples, show):
    stats = samples.get()
    stats["spans"] = [region_span("step", 1, 100 * i, 100 * i + 60) for i in range(50000)]
    stats["kernels"] *= 60
    page = show(*save(sim, long=stats))
    tracks = json.loads(page.texts("#data")[0])["timeline"]["tracks"]
    [bars] = tracks[0]["rows"]
    assert 5000 < len(bars) <= 20000
    assert sum(count for _, _, _, count in bars) == 50000
    assert (bars[0][0], bars[-1][1]) == (0, 4999960)
    text = page.value("document.body.innerText")
    assert "are joined" in text
    assert "20 more kernels" in text


def test_a_replays_code_is_sass(sim, show):
    passed(replay(sim, write_traces(sim, one_warp("R4 = FADD R2 R3"))))
    page = show("stats.json")
    assert page.texts("#code h3") == ["SASS"]
    assert page.texts("#code td.source") == ["0000: FADD R4, R2, R3", "0010: EXIT"]
    assert "PTX" not in page.value("document.body.innerText")
