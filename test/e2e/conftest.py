"""The fixtures of the end-to-end tests."""

import pytest
from gdb_driver import DEBUG
from harness import SANITIZED, Simulator, find_toolkits
from installed import install_and_move
from stats_samples import Samples
from sweeper import Sweeper

TOOLKITS = find_toolkits()
SUPPORTED_MAJORS = (12, 13)


def pytest_runtest_setup(item):
    if SANITIZED and item.get_closest_marker("plain_build"):
        pytest.skip("adds too little under a sanitizer")


def toolkit_of(major):
    for toolkit in TOOLKITS:
        if toolkit.major == major:
            return toolkit
    return pytest.skip(f"no nvcc {major}: name one in WARPSIM_EXTRA_NVCC")


@pytest.fixture(scope="session")
def cuda():
    """The compiler on PATH."""
    assert TOOLKITS, "no nvcc on PATH: test/run installs one"
    return TOOLKITS[0]


@pytest.fixture(scope="session", params=SUPPORTED_MAJORS, ids=lambda major: f"nvcc{major}")
def cuda_any(request):
    """Each major version in turn."""
    return toolkit_of(request.param)


@pytest.fixture(scope="session")
def cuda12():
    return toolkit_of(12)


@pytest.fixture
def sim(tmp_path):
    return Simulator(tmp_path)


@pytest.fixture(scope="session")
def samples(cuda, tmp_path_factory):
    return Samples(cuda, tmp_path_factory.mktemp("samples"))


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Of an installed copy, which has been moved since."""
    return install_and_move(tmp_path_factory.mktemp("installed"))


@pytest.fixture
def sweep(sim, cuda):
    return Sweeper(sim, cuda)


@pytest.fixture
def debugged(cuda_any):
    return cuda_any.build("debugged", *DEBUG)
