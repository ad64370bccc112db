"""A compiler that hangs, crashes or eats memory costs one cell."""

import os
import shutil
import signal
from pathlib import Path

import pytest

KERNEL = "__global__ void put(int *a) { *a = %d; }\nput<<<1, 1>>>(a);\na"
DOUBLINGS = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
ENDLESS = {
    "host": "#define M0 1,\n"
    + DOUBLINGS
    + "int table() { int t[] = {M40}; return t[0]; }\ntable()",
    "device": "#define M0 1,\n"
    + DOUBLINGS
    + "__global__ void k(int *p) { int t[] = {M40}; *p = t[*p]; }",
}


def assert_unharmed(kernel):
    assert kernel.ok("kept + 1").value == "42"
    assert "777" in kernel.ok(KERNEL % 777).value


def fill(kernel):
    kernel.ok("int kept = 41;\n%array int a[1]")
    kernel.ok(KERNEL % 1)
    return kernel


def device_compilers(kernel):
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            is_compiler = (folder / "cmdline").read_bytes().endswith(b"icuda\0compiler\0")
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
        except OSError:
            continue
        if is_compiler and parent == kernel.pid:
            yield int(folder.name)


@pytest.mark.parametrize("side", ENDLESS)
def test_a_compiler_is_stopped_at_its_limit_of_memory(kernel, side):
    fill(kernel).ok("%env ICUDA_COMPILE_MIB=300")
    assert "300 MiB" in kernel.fails("UsageError", ENDLESS[side]).text
    kernel.ok("%env ICUDA_COMPILE_MIB=4000")
    assert_unharmed(kernel)


def test_a_hung_device_compiler_is_stopped_at_its_limit_of_time(kernel):
    fill(kernel).ok("%env ICUDA_COMPILE_SECONDS=1")
    for pid in device_compilers(kernel):
        os.kill(pid, signal.SIGSTOP)
    assert "1 seconds" in kernel.fails("UsageError", KERNEL % os.getpid()).text
    for pid in device_compilers(kernel):
        os.kill(pid, signal.SIGKILL)
    kernel.ok("%env ICUDA_COMPILE_SECONDS=300")
    assert_unharmed(kernel)


@pytest.mark.parametrize(
    ("mishap", "ename", "words"),
    [("sleep 600", "UsageError", "1 seconds"), ("kill -SEGV $$", "CompileError", "crashed")],
)
def test_a_host_compiler_that_fails_costs_one_cell(start_kernel, tmp_path, mishap, ename, words):
    compiler, switch = tmp_path / "c++", tmp_path / "misbehave"
    compiler.write_text(
        f'#!/bin/sh\n[ ! -e "{switch}" ] || {mishap}\nexec {shutil.which("c++")} "$@"\n'
    )
    compiler.chmod(0o755)
    kernel = fill(start_kernel(env={"CXX": compiler}))
    kernel.ok("%env ICUDA_COMPILE_SECONDS=1")
    switch.touch()
    assert words in kernel.fails(ename, "kept = 0;").text
    switch.unlink()
    kernel.ok("%env ICUDA_COMPILE_SECONDS=300")
    assert_unharmed(kernel)
