"""The sweep file."""

import json

import pytest
from harness import EXAMPLES

SWEEP = """\ufeff# Saved on Windows.
version: 1
gpu: GTX480
config: [more.config]
set:
  l2_size: 384KB

variants:
  base:
  "2, in turn": {gpgpu_scheduler: lrr, gpgpu_n_clusters: 2}
vary:
  ptx_opcode_latency_int: ["4,13,4,5,145", "40,13,40,50,145"]
programs:
  reader:
    folder: data
    command: [../../swept, stdin]
    stdin: n
    set: {l2_size: 1536KB, gpgpu_n_clusters: 3}
""".replace("\n", "\r\n")


@pytest.mark.plain_build
def test_a_file_with_everything_from_another_folder(sweep):
    sweep.write("study/more.config", "-gpgpu_shader_registers 16384")
    sweep.write("study/data/n", "3")
    sweep("--file", sweep.write("study/s.yml", SWEEP).relative_to(sweep.folder), "--gpu", "V100")
    assert sweep.column("variant") == ["base"] * 2 + ["2, in turn"] * 2
    assert sweep.column("ptx_opcode_latency_int") == ["4,13,4,5,145", "40,13,40,50,145"] * 2
    cycles = [int(value) for value in sweep.column("cycles")]
    assert cycles[0] < cycles[1]
    stats = [json.loads((folder / "stats.json").read_text()) for folder in sweep.run_folders()]
    assert [each["peaks"]["sms"] for each in stats] == [3, 3, 2, 2]
    assert [each["config"]["gpgpu_scheduler"] for each in stats] == ["gto", "gto", "lrr", "lrr"]
    assert {(each["gpu"], each["config"]["gpgpu_shader_registers"]) for each in stats} == {
        ("V100", 16384)
    }


@pytest.mark.plain_build
def test_the_example_names_every_example(sweep):
    sweep.write("sweep.yml", (EXAMPLES / "sweep.yml").read_text())
    names = sorted(source.stem for source in EXAMPLES.glob("*.cu"))
    for name in names:
        (sweep.folder / name).symlink_to("/bin/false")
    sweep("--file", "sweep.yml", status=1)
    assert sweep.column("program") == [name for name in names for _ in range(6)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "s.yml:1: a sweep file starts with 'version: 1'"),
        (b"new: key\nversion: 2", "s.yml:2: this warpsim reads only version 1"),
        (b"version: 1\n\nprogram: x", "s.yml:3: unknown key 'program'"),
        (b"version: 1\ngpu: V100\ngpu: A100", "s.yml:3: 'gpu' comes twice"),
        (b"version: 1\nset:\n\ta: 1", "indent with spaces, not tabs"),
        (b"version: 1\nset:\n  l1_size:16KB", "s.yml:3: expected NAME: VALUE"),
        (b"version: 1\n# caf\xe9\n", "save it as text in UTF-8"),
        (b"version: 1\n---\nversion: 1", "s.yml:3: a file holds one sweep"),
        (b"version: 1\nvary:\n  l1_size: 16KB,32KB", "s.yml:3: expected a list of values"),
        (b"version: 1\nvary: {l1_size: []}\nprograms: {a: ./swept}", "s.yml:2: l1_size has no"),
        (b"version: 1\nprograms:\n  a: ./swept 1", "s.yml:3: no shell splits a command"),
        (b"version: 1\nprograms:\n  a:\n", "s.yml:3: 'a' needs either a command or traces"),
        (b"version: 1\nprograms:\n  a: ./gone", "s.yml:3: cannot run "),
        (b"version: 1\nprograms:\n  a: {traces: gone}", "s.yml:3: "),
        (b'version: 1\nprograms:\n  a: [./swept, "\\0"]', "s.yml:3: a value holds a NUL"),
        (b"version: 1\nprograms: &x {a: [*x]}", "s.yml:2: expected one value"),
        (
            b"version: 1\nprograms: {a: ./swept}\nvariants:\n  x:\n    l1_sise: 1",
            "s.yml:5: unknown option -l1_sise",
        ),
        (
            b"version: 1\nprograms: {a: ./swept}\nvariants: {x: {gpu: V100}}\nvary: {gpu: [A100]}",
            "s.yml:4: gpu is also varied by s.yml:3",
        ),
        pytest.param(b"#" * 2**21, "over the limit of 1 MiB", id="large"),
    ],
)
def test_a_mistake_has_its_line(sweep, text, message):
    sweep.write("s.yml", text)
    assert message in sweep("-f", "s.yml", status=2)
    assert not (sweep.folder / "out").exists()
