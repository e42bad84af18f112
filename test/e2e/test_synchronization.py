"""libcu++ and cooperative groups give right answers, whichever instructions a target gives them."""

import pytest
from conftest import toolkit_of
from test_instructions import assert_all_right


@pytest.mark.parametrize(
    ("major", "target", "flags"),
    [
        (13, "compute_75", []),
        (12, "compute_80", []),
        (13, "compute_90", []),
        pytest.param(12, "compute_90", ["-G"], marks=pytest.mark.plain_build),
    ],
)
def test_both_modes(sim, major, target, flags):
    gencode = f"-gencode=arch={target},code={target}"
    binary = toolkit_of(major).build("synchronization", "-O0", "-std=c++17", gencode, *flags)
    for functional in (False, True):
        assert_all_right(sim.run(binary, functional=functional, threads=2))
