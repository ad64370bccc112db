"""The kernel starts the worker of its toolkit's major version, or none."""

import shutil
import subprocess

import harness
import psutil
import pytest
import toolkit

OTHER_MAJOR = {12: 13, 13: 12}


@pytest.fixture
def installation(tmp_path, monkeypatch):
    """A copy of icuda whose only worker is a program that fails, named for the other version."""
    built, folder = harness.BINARY, tmp_path / "installation"
    shutil.copytree(built.with_name("include"), folder / "include")
    shutil.copy(built, folder)
    if built.with_name("lib").is_dir():
        (folder / "lib").symlink_to(built.with_name("lib"))
    shutil.copy(shutil.which("false"), folder / f"icuda-worker-{OTHER_MAJOR[toolkit.release()[0]]}")
    monkeypatch.setattr(harness, "BINARY", folder / "icuda")
    return folder


def test_the_matching_worker_is_chosen_among_several(installation, start_kernel):
    name = f"icuda-worker-{toolkit.release()[0]}"
    shutil.copy(toolkit.BINARY.with_name(name), installation)
    kernel = start_kernel()
    assert kernel.ok("6 * 7").value == "42"
    assert name in [child.name() for child in psutil.Process(kernel.pid).children()]


def test_a_toolkit_without_its_worker_is_refused(installation, start_kernel):
    major, minor = toolkit.release()
    reason = f"is CUDA {major}.{minor}, and this icuda was built for CUDA {OTHER_MAJOR[major]}"
    assert reason in start_kernel().fails("Unsupported", "6 * 7").text
    doctor = subprocess.run([installation / "icuda", "doctor"], capture_output=True, text=True)
    assert doctor.returncode == 1
    assert reason in doctor.stdout


def test_another_versions_headers_ahead_of_the_toolkits_are_refused(start_kernel, tmp_path):
    version = OTHER_MAJOR[toolkit.release()[0]] * 1000
    (tmp_path / "other").mkdir()
    (tmp_path / "other/cuda_runtime.h").write_text(
        f"#include_next <cuda_runtime.h>\n#undef CUDART_VERSION\n#define CUDART_VERSION {version}\n"
    )
    kernel = start_kernel(env={"CPATH": tmp_path / "other"})
    assert "another CUDA version's headers" in kernel.fails("CompileError", "6 * 7").text
