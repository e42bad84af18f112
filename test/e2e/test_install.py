"""make install, uninstall and deb, and every part of warpsim from a copy that has been moved."""

import csv
import json
import re
import shutil
import subprocess

import pytest
from harness import PROGRAMS, ROOT, needs, passed
from installed import make, shell

pytestmark = pytest.mark.plain_build
# Declared here, so that the host's compilers are enough.
FILL = """int cudaMalloc(void **, unsigned long), cudaMemset(void *, int, unsigned long);
void fill(void) { void *device; cudaMalloc(&device, 64); cudaMemset(device, 0, 20); }
"""
# Such a program is linked with the toolkit's runtime, for which warpsim's stands in here.
WITH_PKG_CONFIG = """export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
build() { eval "$* '$PREFIX/lib/warpsim/lib/libcudart.so' $(pkg-config --cflags --libs warpsim)"; }
"""


def files_in(folder):
    return {p for p in folder.rglob("*") if p.is_symlink() or not p.is_dir()}


def stand_ins_outside_their_folder(prefix):
    return {p for p in prefix.rglob("libcuda*") if p.parent != prefix / "lib/warpsim/lib"}


def test_the_copy_holds_no_way_out_and_hides_its_stand_ins(prefix):
    prefix = prefix.resolve()
    for file in files_in(prefix):
        assert file.resolve(strict=True).is_relative_to(prefix)
        assert file.stat().st_mode & 0o066 == 0o044
        if not (content := file.read_bytes() if file.is_file() else b"").startswith(b"\x7fELF"):
            assert b"/opt/first" not in content, file
    assert not stand_ins_outside_their_folder(prefix)
    for part in "configs/*/*", "examples/**/*.*", "docs/*.md", "include/*":
        for file in ROOT.glob(part):
            assert (prefix / "lib/warpsim" / file.relative_to(ROOT)).is_file()


def test_every_command(prefix, tmp_path, cuda):
    script = """
        ln -s "$PREFIX/bin/warpsim" link
        ./link run --gpu V100 --stats run.json -- sh -c 'echo "from $LD_LIBRARY_PATH"; "$0" 2' "$1"
        warpsim stat -- "$1" 1
        warpsim check --kernel count_to -- "$1" 0 template
        warpsim report run.json -o run.html
        warpsim merge run.json
        warpsim trace --gpu V100 -o traces -- "$1" 2
        warpsim replay --stats replay.json traces
        accel-sim.out -config "$PREFIX/lib/warpsim/configs/V100/gpgpusim.config"
        warpsim disasm "$1"
        source "$PREFIX/lib/warpsim/setup_environment"
        echo "root $WARPSIM_ROOT"; "$1" 1; warpsim_deactivate; echo "left ${LD_PRELOAD-nothing}"
    """
    output = shell(prefix, tmp_path, script, cuda.build("launches"))
    own = prefix.resolve() / "lib/warpsim"
    assert {f"from {own}/lib", f"root {own}", "left nothing"} < set(output.splitlines())
    assert "add_table is limited by" in output
    assert output.count("gpu_tot_sim_cycle") == 3  # accel-sim.out's two, and the plain swap's one
    assert "add_table" in (tmp_path / "run.html").read_text()
    for name in "run", "replay":
        assert len(json.loads((tmp_path / f"{name}.json").read_text())["launches"]) == 2


def debug(prefix, folder, cuda):
    script = """warpsim gdb -nx -batch -ex 'set cuda break_on_launch application' -ex run \
        -ex 'print blockDim.x' --args "$1" 1"""
    return shell(prefix, folder, script, cuda.build("launches"))


@needs("gdb")
def test_gdb(prefix, tmp_path, cuda):
    assert "$1 = 32\n" in debug(prefix, tmp_path, cuda)


@needs("gfortran")
def test_the_counter_library_from_fortran(prefix, tmp_path):
    shutil.copy(PROGRAMS / "counter_module.f90", tmp_path)
    script = """module=$(pkg-config --variable=includedir warpsim)/warpsim.f90
        build gfortran "$module" counter_module.f90; warpsim run -- ./a.out"""
    assert "T 0 0 320 blocks" in shell(prefix, tmp_path, WITH_PKG_CONFIG + script)


@needs("papi_native_avail")
def test_the_counter_library_from_c_and_papi(prefix, tmp_path):
    source = (PROGRAMS / "counter_tools.c").read_text()
    (tmp_path / "app.c").write_text(source.replace('"include/warpsim.h"', "<warpsim.h>"))
    script = WITH_PKG_CONFIG + "build cc app.c -lpapi; warpsim run -- ./a.out"
    assert "read 20\nstopped 320\ntotal 321\n" in shell(prefix, tmp_path, script)


@needs("mpicc")
def test_the_mpi_meter(prefix, tmp_path):
    main = """#include <mpi.h>
    int main(int argc, char **argv) {
        char out[7] = {0}, in[7];
        MPI_Status status;
        MPI_Init(&argc, &argv), fill();
        MPI_Sendrecv(out, 7, MPI_CHAR, 0, 0, in, 7, MPI_CHAR, 0, 0, MPI_COMM_SELF, &status);
        return MPI_Finalize();
    }"""
    (tmp_path / "app.c").write_text(FILL + main)
    script = "build mpicc app.c; UCX_TLS=self warpsim run --stats run.json -- ./a.out"
    shell(prefix, tmp_path, WITH_PKG_CONFIG + script)
    (region,) = json.loads((tmp_path / "run.json").read_text())["regions"]
    assert (region["counters"]["fill_bytes"], region["host"]["host_mpi_sent_bytes"]) == (20, 7)


def test_an_example_plug_in_is_swept(prefix, tmp_path, cuda):
    script = """export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
        cp "$PREFIX/lib/warpsim/examples/policies/srrip.c" my.c
        cc -shared -fPIC $(pkg-config --cflags warpsim) -o my.so my.c
        warpsim sweep --gpu V100 --vary policy=none,my.so --set srrip.bits=3 -o out -- "$1" 1
    """
    shell(prefix, tmp_path, script, cuda.build("launches"))
    rows = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    assert [row["srrip.promotions"].isdigit() for row in rows] == [False, True]


def test_the_links_of_the_installed_manual_lead_somewhere(prefix):
    for page in (prefix / "lib/warpsim").rglob("*.md"):
        for link in re.findall(r"\]\((?!https?:)([^)\s#]+)", page.read_text()):
            assert (page.parent / link).exists(), page


def test_pkg_config_leads_no_linker_to_our_runtime(prefix, tmp_path):
    script = """for folder in lib lib/warpsim/lib; do
        eval "set -- $(PKG_CONFIG_PATH=$PREFIX/$folder/pkgconfig pkg-config --libs-only-L warpsim)"
        ls "${1#-L}"
    done"""
    assert shell(prefix, tmp_path, script).split() == ["libwarpsim.a"] * 2


def test_installing_again_and_uninstalling_touch_only_their_own_files(tmp_path):
    own, where = tmp_path / "lib/warpsim", f"PREFIX={tmp_path}"
    passed(make("install", where))
    (own / "dropped since").touch()
    with open(own / "installed-files", "a") as manifest:
        manifest.write("lib/warpsim/dropped since\n")
    users = {tmp_path / "bin/other", own / "configs/V100/mine.config"}
    for file in users:
        file.touch()
    passed(make("install", where))
    assert not (own / "dropped since").exists()
    passed(make("uninstall", where))
    assert files_in(tmp_path) == users
    assert "has put nothing in" in make("uninstall", where).stderr


@pytest.mark.parametrize("file", ["bin/accel-sim.out", "lib/warpsim/LICENSE"])
def test_nothing_else_is_overwritten(tmp_path, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("mine")
    done = make("install", f"PREFIX={tmp_path}")
    assert done.returncode
    assert f"{file} is there already" in done.stderr
    assert [path.read_text() for path in files_in(tmp_path)] == ["mine"]


@pytest.mark.parametrize(("bad", "why"), [("~/x", "absolute"), ("", "absolute"), ("/a:b", "':'")])
def test_a_prefix_that_cannot_work_is_refused(tmp_path, bad, why):
    done = make("install", f"DESTDIR={tmp_path}/", f"PREFIX={bad}")
    assert done.returncode
    assert why in done.stderr
    assert not list(tmp_path.iterdir())


@needs("dpkg-shlibdeps")
def test_the_debian_package(tmp_path, cuda):
    package, prefix = tmp_path / "warpsim.deb", tmp_path / "root/usr"
    passed(make("deb", f"DEB={package}", DPKG_DEB_COMPRESSOR_TYPE="none"))
    subprocess.run(["dpkg-deb", "--extract", package, prefix.parent], check=True)
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert {"libc6", "libjansson4", "libzstd1"} < set(re.findall(r"lib[\w+.-]+", depends))
    assert not re.search("mpi|cuda", depends)
    assert not stand_ins_outside_their_folder(prefix)
    assert all(file.exists() for file in files_in(prefix))

    script = """warpsim run --gpu GTX480 -- "$1"
        export PKG_CONFIG_PATH=$PREFIX/lib/x86_64-linux-gnu/pkgconfig
        ls "$(pkg-config --variable=includedir warpsim)"
    """
    output = shell(prefix, tmp_path, script, cuda.build("vector_add"))
    assert {"Test PASSED", "warpsim.h"} < set(output.splitlines())
    assert re.search(r"vector_add +1 +\d+", output)
    if shutil.which("gdb"):  # which must do without the symbols that were stripped
        assert "$1 = 32\n" in debug(prefix, tmp_path, cuda)


def test_the_dockerfile_runs_only_what_ci_runs():
    script, packages = re.findall(r"^RUN (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert f" {script}\n" in (ROOT / ".ci/run").read_text()
    assert packages == "bash -ec 'source scripts/setup.sh; need_packages gdb'"
    assert re.search(r"TEST_PACKAGES=\([^)]*\bgdb\b", (ROOT / "scripts/setup.sh").read_text())
