"""Fixtures for the client tests.

ICUDA_BINARY names the program under test (build/icuda), and ICUDA_DEVICE its device.
"""

import contextlib
import os
import signal

import pytest
import toolkit
from harness import BINARY, Kernel, on_gpu
from servers import jupyter_environment


def pytest_configure():
    """A shell's background job ignores SIGINT, and so would the programs that tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("needs_gpu") and not on_gpu():
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """CUDA 12's wheels have no nvcc, and only running a cell shows whether it needs one."""
    try:
        return (yield)
    except (AssertionError, pytest.fail.Exception) as failure:
        if "(nvcc), which this cell needs" in str(failure) and not toolkit.has_nvcc():
            pytest.skip("the toolkit has no nvcc")
        raise


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """One compile cache for the whole run, apart from the user's own."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ICUDA_CACHE_DIR", str(folder / "cache"))
        patch.setenv("ICUDA_BINARY", str(BINARY))  # For the Python package, from any folder.
        yield folder / "cache"


@pytest.fixture
def start_kernel(tmp_path):
    """start_kernel(env=..., cwd=...) gives a Kernel that is shut down after the test."""
    with contextlib.ExitStack() as kernels:
        yield lambda cwd=tmp_path, **options: kernels.enter_context(Kernel(cwd, **options))


@pytest.fixture
def kernel(start_kernel):
    """A new kernel in an empty folder."""
    return start_kernel()


@pytest.fixture(scope="session")
def jupyter_env(tmp_path_factory, shared_cache):
    """An environment in which Jupyter's programs find icuda, and none of the user's settings."""
    return jupyter_environment(tmp_path_factory.mktemp("jupyter"))
