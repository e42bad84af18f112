"""What libcudart offers to the loader, and the ways in which nvcc packs device code."""

import os
import re
import shutil
import struct
import subprocess

import pytest
from harness import BUILD, PROGRAMS, ROOT

PLAIN = ("-arch=sm_80", "-Xfatbin=-compress=false")


def exports(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" T (\S+)", listing)), set(re.findall(r" [^TA] (\S+)", listing))


def compile_only(cuda, *arguments):
    return cuda.run(*arguments, "-o", os.devnull)


def gencode(*codes):
    return [f"-gencode=arch=compute_{code.split('_')[1]},code={code}" for code in codes]


def test_every_name_of_the_real_library_is_exported_and_nothing_else(cuda_any):
    soname = f"libcudart.so.{cuda_any.major}"
    real, _ = exports(cuda_any.library(soname))
    functions, others = exports(BUILD / "lib" / soname)
    assert len(real) > 300
    assert real <= functions
    assert all(re.fullmatch(rf"(__)?cuda[A-Z]\w+@@{soname}", name) for name in functions)
    assert others == {f"warpsim_service@@{soname}", f"warpsim_debugger@@{soname}"}


def test_types_and_signatures_match_the_toolkit(cuda_any):
    flags = ["-c", "-w", "-std=c++17", f"-I{ROOT}", f"-DMAJOR={cuda_any.major}"]
    compile_only(cuda_any, *flags, PROGRAMS / "runtime_abi.cpp")


def test_the_library_works_copied_alone(sim, cuda):
    shutil.copy(BUILD / "lib" / f"libcudart.so.{cuda.major}", sim.folder)
    env = {"LD_LIBRARY_PATH": sim.folder, "LD_BIND_NOW": 1}
    result = sim.execute(cuda.build("runtime_small", *PLAIN, "-cudart", "shared"), env=env)
    assert "status 0 ran 80 " in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize(
    "flags",
    [
        PLAIN,
        ("-arch=sm_80", "-Xfatbin=-compress-all"),
        (*gencode("sm_80"), "-lineinfo"),
    ],
    ids=["plain", "all_compressed", "ptx_inside_cubin"],
)
def test_ptx_is_found(sim, cuda_any, flags):
    result = sim.run(cuda_any.build("runtime_small", *flags))
    assert result.stdout.startswith("status 0 ran 80 ptx 80 "), result.stderr


@pytest.mark.parametrize(("gpu", "chosen"), [("GTX480", 75), ("RTX3070", 80), ("H100", 90)])
def test_the_newest_ptx_for_the_gpu_runs(sim, cuda, gpu, chosen):
    program = cuda.build("runtime_small", *gencode("compute_80", "compute_90", "compute_75"))
    assert sim.run(program, gpu=gpu).stdout.startswith(f"status 0 ran {chosen} ptx {chosen} ")


def test_registers_are_those_that_ptxas_used(sim, cuda_any):
    said = compile_only(cuda_any, "-cubin", "-Xptxas=-v", *PLAIN, PROGRAMS / "runtime_small.cu")
    registers = re.search(r"Used (\d+) registers", said)[1]
    result = sim.run(cuda_any.build("runtime_small", *PLAIN))
    assert result.stdout.endswith(f" registers {registers}\n")


def refusal(sim, program, status):
    result = sim.swap(program)
    assert result.returncode == 0, result.stderr
    assert f"status {status} ran 0 " in result.stdout
    assert result.stderr.count("warpsim: ") == 1
    return result.stderr


def test_without_ptx_the_user_is_told_how_to_build(sim, cuda_any):
    program = cuda_any.build("runtime_small", *gencode("sm_80", "sm_90"), "-DTOUCH_MANAGED")
    message = refusal(sim, program, 209)
    assert "machine code for sm_80, machine code for sm_90" in message
    assert "-gencode arch=compute_80,code=compute_80" in message


def edited(sim, program, edit):
    data = bytearray(program.read_bytes())
    edit(data)
    copy = sim.folder / "edited"
    copy.write_bytes(data)
    copy.chmod(0o755)
    return copy


def ptx_entry(data):
    """The offsets of the container with PTX, of that entry and of its payload."""
    for match in re.finditer(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)), data):
        entry = match.start() + 16
        end = entry + struct.unpack_from("<Q", data, match.end())[0]
        while entry < end:
            kind, _, header_bytes, payload_bytes = struct.unpack_from("<HHIQ", data, entry)
            if kind == 1:
                return {"container": match.start(), "entry": entry, "payload": entry + header_bytes}
            entry += header_bytes + payload_bytes
    raise AssertionError("no PTX entry")


@pytest.mark.parametrize(
    ("part", "offset"),
    [("container", 0), ("container", 8), ("entry", 4), ("entry", 56), ("payload", 0)],
    ids=["magic", "container_size", "header_size", "uncompressed_size", "compressed_data"],
)
def test_damage_is_named(sim, cuda_any, part, offset):
    def overwrite(data):
        struct.pack_into("<I", data, ptx_entry(data)[part] + offset, 0x7FFF0000)

    program = cuda_any.build("runtime_small", "-arch=sm_80", "-Xfatbin=-compress-all")
    message = refusal(sim, edited(sim, program, overwrite), 200)
    assert "the fat binary in edited is damaged" in message


def test_broken_ptx_is_pointed_at(sim, cuda):
    def break_ret(data):
        data[data.index(b"ret;", ptx_entry(data)["payload"]) + 3] = ord("]")

    message = refusal(sim, edited(sim, cuda.build("runtime_small", *PLAIN), break_ret), 218)
    assert re.search(r"edited\.sm_80\.ptx:\d+:\d+: .*\n.*ret\]\n.*\^", message)
