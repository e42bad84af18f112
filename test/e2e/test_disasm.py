"""`warpsim disasm`."""

import re

import pytest


def opcodes(listing):
    return re.findall(r"^    (?:@ )?([A-Z][\w.]*)", listing, re.M)


def test_it_shows_the_ops_that_a_run_issues(sim, cuda_any):
    program = cuda_any.build("vector_add")
    listing = sim.warpsim("disasm", "--gpu", "V100", program).stdout
    assert re.search(r"^    FADD R\d+ = R\d+, R\d+ +\d+  add\.f32 ", listing, re.M)
    assert re.search(r"^    - +\d+  cvta\.to\.global", listing, re.M)
    assert len(opcodes(listing)) in (15, 16)  # nvdisasm shows 16, with a second EXIT
    [launch] = sim.run(program, gpu="V100", flags=["--launches=1", "--stop"]).launches
    warps = launch["counters"]["blocks"] * launch["block"][0] // 32
    assert launch["counters"]["machine_ops"] == pytest.approx(warps * len(opcodes(listing)), abs=99)


def test_sgemm_has_its_shared_loads_merged(sim, cuda):
    found = opcodes(sim.warpsim("disasm", "--gpu", "V100", cuda.build("sgemm")).stdout)
    assert (found.count("LDS"), found.count("LDS.128")) == (16, 4)  # as in nvdisasm


@pytest.mark.parametrize("flags", [["-ptx"], ["-fatbin"], ["-c"], ["-dc"], ["-rdc=true"], ["-G"]])
def test_any_file_with_ptx_is_read(sim, cuda, flags):
    result = sim.warpsim("disasm", cuda.build("vector_add", *flags), "--kernel", "add")
    assert result.returncode == 0, result.stderr
    assert "FADD" in opcodes(result.stdout)


def test_a_kernel_that_cannot_run_hides_no_other(sim, tmp_path):
    (tmp_path / "two.ptx").write_bytes(
        b"\xef\xbb\xbf.version 8.0\r\n.target sm_90\r\n.address_size 64\r\n"
        b".entry new() { wgmma.fence.sync.aligned; }\r\n.entry old() {\r\nret;\r\n}\r\n"
    )
    result = sim.warpsim("disasm", "two.ptx")
    assert result.returncode == 1
    assert "wgmma" in result.stderr
    assert re.search(r"EXIT +6", result.stdout)


def test_each_text_chooses_kernels_and_comments_stay_text(sim, tmp_path):
    kernels = "".join(f".entry {name}() {{ ret; }} // \x1b[2J\n" for name in ("one", "two", "six"))
    (tmp_path / "k.ptx").write_text(f".version 8.0 .target sm_70 .address_size 64\n{kernels}")
    listing = sim.warpsim("disasm", "k.ptx", "--kernel=on", "--kernel=ix").stdout
    assert sorted(re.findall(r"^kernel (\w+)", listing, re.M)) == ["one", "six"]
    assert "// ?[2J" in listing


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "takes one file"),
        (["absent"], 1, "cannot read absent"),
        (["."], 1, "it is not a file"),
        (["/bin/sh"], 1, "holds no CUDA kernels"),
        (["empty"], 1, "empty is empty"),
        (["one.ptx", "--kernel", "other"], 1, "no kernel whose name holds other"),
    ],
)
def test_mistakes_are_named(sim, tmp_path, arguments, status, message):
    (tmp_path / "empty").touch()
    (tmp_path / "one.ptx").write_text(".version 8.0 .target sm_70 .address_size 64 .entry k() {}")
    result = sim.warpsim("disasm", *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
