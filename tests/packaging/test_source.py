"""Installing from the source: `pip install git+URL`, and `make install`."""

import shutil

import pytest
from environments import (
    FIRST_NOTEBOOK,
    ROOT,
    Environment,
    attempt,
    check_first_notebook,
    clone,
    files_in,
    files_naming,
    hiding_toolkits,
    machine_toolkit,
    run,
    without_toolkit,
)

pytestmark = pytest.mark.timeout(1200)  # The first test waits for a whole build.


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Built with no toolkit in sight where one can be hidden, and unoptimised, to be quick."""
    checkout = clone(tmp_path_factory.mktemp("checkout"))
    environment = Environment.create(tmp_path_factory.mktemp("git-env"))
    environment.install(
        f"icuda[cuda] @ git+file://localhost{checkout}",
        "nbconvert",
        before=hiding_toolkits() or (),
        CFLAGS="-O0 -g1",
        TMPDIR=tmp_path_factory.mktemp("pip-checkout"),
    )
    shutil.rmtree(checkout)
    return environment


def test_from_git_nbconvert_runs_the_first_notebook(from_git, tmp_path):
    check_first_notebook(from_git.execute(FIRST_NOTEBOOK, tmp_path, **machine_toolkit()))


def test_from_git_the_cuda_extra_stands_in_for_a_toolkit(from_git, tmp_path):
    check_first_notebook(from_git.execute(FIRST_NOTEBOOK, tmp_path, before=without_toolkit()))


def test_from_git_nothing_installed_names_a_checkout(from_git, tmp_path_factory):
    assert files_naming(tmp_path_factory.getbasetemp(), from_git.files()) == []


def test_a_missing_library_is_named_as_its_package(tmp_path):
    command = ["make", "install", f"PREFIX={tmp_path}"]
    process = attempt(*command, cwd=ROOT, PKG_CONFIG_LIBDIR=tmp_path, PKG_CONFIG_PATH="")
    assert process.returncode != 0
    assert "apt-get install libglib2.0-dev libjansson-dev libzmq3-dev" in process.stderr
    assert files_in(tmp_path) == []


def make(goal, stage):
    run("make", goal, f"DESTDIR={stage}", "PREFIX=/opt/it's here", cwd=ROOT, **machine_toolkit())
    return stage / "opt/it's here"


def test_what_make_installs_runs_wherever_it_is_moved(tmp_path):
    moved = Environment(make("install", tmp_path / "stage").rename(tmp_path / "moved"))
    assert sorted(moved.files()) == files_in(moved.prefix)
    assert files_naming(ROOT, moved.files()) == files_naming(tmp_path, moved.files()) == []
    cells = moved.execute_by_other_jupyter(FIRST_NOTEBOOK, tmp_path, **machine_toolkit())
    check_first_notebook(cells)


def test_make_uninstall_leaves_only_the_files_of_others(tmp_path):
    prefix = make("install", tmp_path)
    others = [prefix / "bin/other", prefix / "share/jupyter/kernels/other"]
    for path in others:
        path.touch()
    make("uninstall", tmp_path)
    assert files_in(tmp_path) == others
