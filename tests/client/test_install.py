"""The command line, and the kernelspec that `icuda install` writes."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import BINARY, ROOT
from jupyter_client.kernelspec import KernelSpecManager

LOCATING = ("JUPYTER_DATA_DIR", "XDG_DATA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX")


@pytest.fixture
def icuda(tmp_path):
    """Runs the program in an empty folder that is also its home."""
    base = {name: value for name, value in os.environ.items() if name not in LOCATING}

    def run(*arguments, binary=BINARY, **env):
        env = base | {"HOME": str(tmp_path)} | env
        command = [binary, *arguments]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)

    return run


def installed(data_folder):
    return KernelSpecManager(kernel_dirs=[str(data_folder / "kernels")]).get_kernel_spec("icuda")


@pytest.mark.parametrize(
    ("arguments", "variable", "data_folder"),
    [
        ([], None, ".local/share/jupyter"),
        (["--user"], None, ".local/share/jupyter"),
        (["--user"], "XDG_DATA_HOME", "there/jupyter"),
        (["--user"], "JUPYTER_DATA_DIR", "there"),
        (["--sys-prefix"], "VIRTUAL_ENV", "there/share/jupyter"),
        (["--sys-prefix"], "CONDA_PREFIX", "there/share/jupyter"),
        (["--prefix", "a b"], None, "a b/share/jupyter"),
        (["--prefix=a"], None, "a/share/jupyter"),
    ],
)
def test_the_spec_goes_where_jupyter_looks(icuda, tmp_path, arguments, variable, data_folder):
    env = {variable: str(tmp_path / "there")} if variable else {}
    assert icuda("install", *arguments, **env).returncode == 0
    spec = installed(tmp_path / data_folder)
    assert spec.argv == [str(BINARY), "kernel", "-f", "{connection_file}"]
    assert (spec.display_name, spec.interrupt_mode) == ("CUDA C", "message")
    assert spec.metadata["supported_encryption"] == ["curve"]


def test_the_logos_are_installed(icuda, tmp_path):
    icuda("install", "--prefix", ".")
    for name in ("logo-64x64.png", "logo-svg.svg"):
        copy = tmp_path / "share/jupyter/kernels/icuda" / name
        assert copy.read_bytes() == (ROOT / "kernelspec" / name).read_bytes()


def test_the_whole_extension_is_installed_with_the_programs_version(icuda, tmp_path):
    icuda("install", "--prefix", ".")
    folder = tmp_path / "share/jupyter/labextensions/icuda"
    scripts = {path.name: path.read_bytes() for path in ROOT.glob("package/labextension/*.js")}
    assert scripts and scripts == {path.name: path.read_bytes() for path in folder.glob("*.js")}
    package = json.loads((folder / "package.json").read_text())
    assert icuda("--version").stdout == f"icuda {package['version']}\n"


def test_installing_again_names_the_new_binary_whatever_its_path_holds(icuda, tmp_path):
    moved = shutil.copy(BINARY, tmp_path / 'it\'s "é" \\ here')
    icuda("install", "--prefix", ".")
    assert icuda("install", "--prefix", ".", binary=moved).returncode == 0
    assert installed(tmp_path / "share/jupyter").argv[0] == str(moved)


def test_a_folder_that_cannot_be_made_is_named(icuda, tmp_path):
    (tmp_path / "taken").touch()
    process = icuda("install", "--prefix", "taken")
    assert process.returncode == 1
    assert "taken/share/jupyter" in process.stderr


@pytest.mark.parametrize(
    "line", ["", "dance", "kernel", "kernel -f", "install --prefix", "install --user --sys-prefix"]
)
def test_misuse_prints_the_usage_and_writes_nothing(icuda, tmp_path, line):
    process = icuda(*line.split())
    assert process.returncode == 2
    assert "icuda install" in process.stderr
    assert not list(tmp_path.iterdir())


def test_help_and_version_go_to_stdout(icuda):
    assert "icuda install" in icuda("--help").stdout
    assert icuda("--version").stdout.startswith("icuda 0.")


def test_doctor_sees_the_kernelspec_once_it_is_registered(icuda, tmp_path):
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    env = {"PATH": path, "JUPYTER_PATH": str(tmp_path / "share/jupyter")}
    assert str(tmp_path / "share") not in icuda("doctor", **env).stdout
    icuda("install", "--prefix", tmp_path)
    report = icuda("doctor", **env)
    assert report.returncode == 0, report.stdout
    assert f"kernelspec     {tmp_path}/share/jupyter/kernels/icuda\n" in report.stdout


@pytest.mark.parametrize(
    ("env", "status", "remedy"),
    [
        ({"CXX": "false"}, 1, "Install g++"),
        ({"ICUDA_DEVICE": "abacus"}, 1, "auto, gpu or cpu"),
        ({"ICUDA_CACHE_DIR": "/dev/null/cache"}, 0, "Set ICUDA_CACHE_DIR"),
    ],
)
def test_doctor_names_a_remedy_and_fails_only_if_cells_cannot_run(icuda, env, status, remedy):
    report = icuda("doctor", **env)
    assert report.returncode == status
    assert remedy in report.stdout
