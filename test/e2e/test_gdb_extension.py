"""The parts of gdb's extension that need no gdb."""

import ctypes
import importlib.util
import re

import pytest
from harness import BUILD, ROOT, passed

pytestmark = pytest.mark.plain_build


def load(module):
    """One of the extension's that needs no gdb."""
    spec = importlib.util.spec_from_file_location(module, ROOT / f"debug/warpsim_gdb/{module}.py")
    loaded = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loaded)
    return loaded


def test_python_and_c_agree_on_the_layout(sim):
    layout = load("layout")
    facts = {name: value for name, value in vars(layout).items() if isinstance(value, int)}
    facts |= {f"EVENT_{each.name}": each.value for each in layout.Event}
    facts |= {f"offsetof(struct debugger_hook, {e.name.lower()})": e.value for e in layout.Hook}
    facts |= {"SHADOWS_ADDRESS": layout.SHADOWS.start}
    facts |= {f"SHADOWS_ADDRESS + SHADOWS_BYTES < {layout.SHADOWS.stop}": 1}
    for space, name in (("shared", "SHARED"), ("local", "LOCAL"), ("parameter", "PARAM")):
        facts[f"WINDOW_ADDRESS(WINDOW_{name})"] = layout.WINDOWS[space]
    structs = {"link": layout.Link, "user_breakpoint": layout.UserBreakpoint}
    for name, struct in (structs | {"shown_register": layout.Register}).items():
        facts[f"sizeof(struct {name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            facts[f"offsetof(struct {name}, {field})"] = getattr(struct, field).offset
    (sim.folder / "layout.c").write_text(
        '#include "debug/layout.h"\n#include "libcudart/debugger.h"\n'
        + "".join(f'_Static_assert(({c}) == {value}, "{c}");\n' for c, value in facts.items())
    )
    folders = [f"-I{folder}" for folder in (ROOT, ROOT / "include", BUILD / "generated")]
    passed(sim.execute("cc", "-fsyntax-only", "-D_GNU_SOURCE", *folders, "layout.c"))


@pytest.mark.parametrize(
    "condition",
    [
        "threadIdx.x == 3",
        "(threadIdx.x >= 2) && (threadIdx.x < 5) && blockIdx.x > 1",
        "threadIdx.x == 3 || blockIdx.x == 1",
        "threadIdx.x == 3 && i == 0 || i == 1",
        "!(i && threadIdx.x == 3 && i)",
        "threadIdx.x == 3 + i",
        "i + threadIdx.x <= 3 && (i == 1 || blockIdx.x == 2)",
        "threadIdx.x == 1 == i",
    ],
)
def test_no_thread_that_meets_a_condition_is_passed_over(condition):
    least, most = load("conditions").bounds(condition)
    python = (
        condition.replace("&&", "and").replace("||", "or").replace("!", "not ").replace(".x", "")
    )
    python = python.replace("threadIdx == 1 ==", "(threadIdx == 1) ==")
    cases = [(thread, block, i) for thread in range(6) for block in range(4) for i in range(2)]
    admitted = {c for c in cases if least[0] <= c[0] <= most[0] and least[3] <= c[1] <= most[3]}
    met = {
        c for c in cases if eval(python, dict(zip(("threadIdx", "blockIdx", "i"), c, strict=True)))
    }
    assert met <= admitted
    if not re.search(r"\bi\b|\|", condition):
        assert met == admitted
