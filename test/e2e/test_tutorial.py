"""Runs the commands of docs/tutorial.md on an installed copy, and checks what the page says."""

import json
import re

import pytest
from harness import ROOT
from installed import shell

pytestmark = pytest.mark.plain_build
NUMBER = r"\d+(?:\.\d+)?"
ROW = rf"vector_add +1 +(\d+) +({NUMBER}) us +\S+ +(\S+)% +\S+ +(\S+)% +\S+ +(\w+)"


def is_like(shown, printed):
    """The words are the same, and the figures near enough for another compiler."""
    figures = ([float(n) for n in re.findall(NUMBER, line)] for line in (shown, printed))
    same_words = re.sub(NUMBER, "0", shown).split() == re.sub(NUMBER, "0", printed).split()
    return same_words and next(figures) == pytest.approx(next(figures), rel=0.08)


def test_the_tutorial(prefix, tmp_path):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```\n\n(?:```text\n(.*?)```)?", page, re.DOTALL)
    assert len(steps) == page.count("```sh") > 0
    script = "echo NEXT STEP\n".join(commands for commands, _ in steps)
    output = shell(prefix, tmp_path, script, start=prefix / "lib" / "warpsim")

    for (commands, shown), printed in zip(steps, output.split("NEXT STEP\n"), strict=True):
        lines = iter(printed.splitlines())
        for line in shown.splitlines():
            assert any(is_like(line, each) for each in lines), f"{line}\n{commands}{printed}"

    rows = re.findall(ROW, output)
    base, few_registers, large_l1, more_sms, few_sms, fast_dram = (int(row[0]) for row in rows)
    assert f"gpu_tot_sim_cycle = {base}\n" in output
    assert float(rows[0][1]) == pytest.approx(12e6 / 177e3, rel=0.08)  # bytes, and bytes per us
    assert few_registers / base == pytest.approx(1.5, abs=0.15)
    assert large_l1 == pytest.approx(base, rel=0.02)
    assert more_sms == pytest.approx(base, rel=0.02)
    assert 1.7 < few_sms / base < 2
    assert fast_dram / base == pytest.approx(2 / 3, abs=0.06)
    assert {row[2] for row in rows} == {"0.0"}  # L1's hits

    script = """for registers in 32768 8192; do
        warpsim run --set gpgpu_shader_registers=$registers --stats $registers.json -- ./vectorAdd
    done"""
    folder = tmp_path / "first-experiment"
    shell(prefix, folder, script)
    for registers, blocks in (32768, 6), (8192, 2):
        (launch,) = json.loads((folder / f"{registers}.json").read_text())["launches"]
        assert (launch["registers_per_thread"], launch["blocks_per_sm"]) == (12, blocks)
