"""The compile cache: what must hit, what must not, and what becomes of a damaged entry."""

import itertools
import os
import shutil
import subprocess
import time
from pathlib import Path

import harness
import pytest
from harness import PATIENCE_S, POLL_S, ROOT

TOOLKIT = Path(subprocess.check_output([ROOT / ".ci/find-toolkit"], text=True).strip())
COMPILER = shutil.which("c++")

# Prints VALUE as the device has it, and as the host has.
BOTH_SIDES = r"""
__global__ void put(int *to) { *to = VALUE; }
int *slot, got;
cudaMalloc(&slot, sizeof got);
put<<<1, 1>>>(slot);
cudaMemcpy(&got, slot, sizeof got, cudaMemcpyDeviceToHost);
printf("%d %d\n", got, VALUE);
"""
SEVEN = BOTH_SIDES.replace("VALUE", "7")
PROGRAM = '#include {}\nint main() {{ printf("%d\\n", VALUE); }}'


def printed(kernel, cell):
    return kernel.ok(cell).stdout.splitlines()[-1]


def is_hit(kernel, cell=SEVEN):
    result = kernel.ok(cell)
    assert "7 7" in result.stdout.splitlines()
    return result.metadata["compile"]["cached"]


def write(path, text):
    """In place and with the old time, as `cp -p` may leave a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (1, 1))
    return path


def define(path, value):
    return write(path, f"#define VALUE {value}\n")


def script(path, command):
    """By renaming: an earlier kernel may be starting the old one, which then cannot be written."""
    draft = write(path.with_name("draft"), f"#!/bin/sh\n{command}\n")
    draft.chmod(0o755)
    return draft.replace(path)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def restart(start_kernel, cache):
    """Each call gives one more kernel on the test's own cache."""
    return lambda **env: start_kernel(env={"ICUDA_CACHE_DIR": cache} | env)


# What must hit


def test_an_unchanged_cell_runs_no_compiler_even_after_a_restart(restart, tmp_path):
    log = tmp_path / "log"
    wrapper = script(tmp_path / "logging-c++", f'echo "$*" >> "{log}"; exec {COMPILER} "$@"')
    first = restart(CXX=wrapper)
    assert not is_hit(first)
    assert "unit.cpp" in log.read_text()
    log.write_text("")
    assert is_hit(first)
    assert is_hit(restart(CXX=wrapper))
    assert "unit.cpp" not in log.read_text()


def test_an_edit_that_is_undone_hits_again(restart):
    kernel = restart()
    assert not is_hit(kernel)
    assert printed(kernel, BOTH_SIDES.replace("VALUE", "8")) == "8 8"
    assert is_hit(kernel)


def test_the_toolkits_own_folder_on_cpath_spoils_no_hit(restart):
    kernel = restart(CPATH=TOOLKIT / "include")
    cell = "#include <cuda_fp16.h>\n" + BOTH_SIDES.replace("VALUE", "int(sizeof(half) + 5)")
    assert not is_hit(kernel, cell)
    assert is_hit(kernel, cell)


# The user's files and flags


@pytest.mark.parametrize(
    ("start", "edited"),
    [
        ('#include "value.h"', "value.h"),
        ('#include "outer.h"', "deep/value.h"),
        ("%flags -Ideep\n#include <value.h>", "deep/value.h"),
    ],
    ids=["quoted", "nested", "-I"],
)
def test_an_edited_header_reaches_both_sides(kernel, tmp_path, start, edited):
    write(tmp_path / "outer.h", '#include "deep/middle.h"\n')
    write(tmp_path / "deep/middle.h", '#include "value.h"\n')
    for value in 1, 2:
        define(tmp_path / edited, value)
        assert printed(kernel, start + BOTH_SIDES) == f"{value} {value}"


@pytest.mark.parametrize(
    "setting",
    ["%env CPATH={}", "%env CPLUS_INCLUDE_PATH={}", "%flags -Xcompiler -isystem{}"],
    ids=["CPATH", "CPLUS_INCLUDE_PATH", "-Xcompiler"],
)
def test_an_edit_in_a_folder_that_only_the_host_searches_is_seen(kernel, tmp_path, setting):
    write(tmp_path / "system/outer.h", "#include <inner/value.h>\n")
    kernel.ok(setting.format(tmp_path / "system"))
    for value in 1, 2:
        define(tmp_path / "system/inner/value.h", value)
        assert printed(kernel, PROGRAM.format("<outer.h>")) == str(value)


def test_an_edit_of_a_forced_header_is_seen(kernel, tmp_path):
    write(tmp_path / "forced.h", '#include "value.h"\n')
    kernel.ok("%flags -Xcompiler -include,forced.h")
    for value in 1, 2:
        define(tmp_path / "value.h", value)
        assert printed(kernel, PROGRAM.format("<stdio.h>")) == str(value)


def test_a_new_header_that_hides_an_old_one_is_seen(kernel, tmp_path):
    (tmp_path / "first").mkdir()
    kernel.ok("%flags -Ifirst -Isecond")
    for value, folder in (1, "second"), (2, "first"):
        define(tmp_path / folder / "value.h", value)
        assert printed(kernel, PROGRAM.format("<value.h>")) == str(value)


def test_each_working_folder_has_its_own_headers(kernel, tmp_path):
    for value in 1, 2:
        folder = define(tmp_path / str(value) / "value.h", value).parent
        kernel.ok(f"%cd {folder}")
        assert printed(kernel, '#include "value.h"' + BOTH_SIDES) == f"{value} {value}"


def test_a_new_flag_reaches_both_sides(kernel):
    for value in 1, 2:
        kernel.ok(f"%flags -DMY_VALUE={value}")
        assert printed(kernel, BOTH_SIDES.replace("VALUE", "MY_VALUE")) == f"{value} {value}"


def test_each_architecture_has_its_own_build(kernel):
    kernel.ok("__global__ void put(int *to) { *to = __CUDA_ARCH__; }")
    for architecture in 80, 86:
        kernel.ok(f"%flags -arch=sm_{architecture}")
        assert f" {architecture}0;" in kernel.ok("%ptx put").text


@pytest.mark.parametrize(
    "setting",
    [
        "%flags -Llib -lvalue",
        "%flags -Llib -l:libvalue.a",
        "%env LIBRARY_PATH=lib\n%flags -lvalue",
        "%flags -Xlinker lib/value.o",
    ],
    ids=["-l", "-l:", "LIBRARY_PATH", "object"],
)
def test_a_rebuilt_archive_is_linked_again(kernel, tmp_path, setting):
    for value in 1, 2:
        folder = write(tmp_path / "lib/value.cpp", f"int value() {{ return {value}; }}").parent
        subprocess.run([COMPILER, "-fPIC", "-c", "value.cpp"], cwd=folder, check=True)
        subprocess.run(["ar", "rcs", "libvalue.a", "value.o"], cwd=folder, check=True)
        kernel.ok(setting)
        assert printed(kernel, 'int value();\nint main() { printf("%d\\n", value()); }') == str(
            value
        )


# The tools


def test_another_compiler_behind_the_same_wrapper_is_no_hit(restart, tmp_path):
    wrapper = script(tmp_path / "wrapper", f'exec "{tmp_path}/real" "$@"')
    for value in 1, 2:
        script(tmp_path / "real", f'exec {COMPILER} -DVALUE={value} "$@"')
        assert printed(restart(CXX=wrapper), PROGRAM.format("<stdio.h>")) == str(value)


def test_another_cc1plus_behind_the_same_driver_is_no_hit(restart, tmp_path):
    real = subprocess.check_output([COMPILER, "-print-prog-name=cc1plus"], text=True).strip()
    if not Path(real).is_file():
        pytest.skip("needs GCC")
    wrapper = script(tmp_path / "wrapper", f'exec {COMPILER} "-B{tmp_path}/stages/" "$@"')
    for value in 1, 2:
        script(tmp_path / "stages/cc1plus", f'exec {real} -DVALUE={value} "$@"')
        assert printed(restart(CXX=wrapper), PROGRAM.format("<stdio.h>")) == str(value)


@pytest.fixture
def toolkit(tmp_path):
    """A toolkit of links to the real one's files."""
    root = tmp_path / "toolkit"
    libraries = next(path for path in (TOOLKIT / "lib64", TOOLKIT / "lib") if path.is_dir())
    for name, real in ("include", TOOLKIT / "include"), ("lib", libraries):
        (root / name).mkdir(parents=True)
        for path in real.iterdir():
            (root / name / path.name).symlink_to(path)
    return root


def test_an_edit_deep_in_an_installed_header_is_no_hit(restart, toolkit):
    write(toolkit / "include/outer.h", "#include <inner/value.h>\n")
    for value in 1, 2:
        define(toolkit / "include/inner/value.h", value)
        assert printed(restart(CUDA_HOME=toolkit), PROGRAM.format("<outer.h>")) == str(value)


@pytest.mark.parametrize("library", ["nvrtc", "nvJitLink"])
def test_another_release_of_a_toolkit_library_is_no_hit(restart, toolkit, tmp_path, library):
    link = next(toolkit.glob(f"lib/lib{library}.so.??"), None)
    if not link:
        pytest.skip(f"needs {library}")
    # The library changes behind a second link, so the toolkit's own folder does not.
    real, current = link.resolve(), tmp_path / "current"
    current.symlink_to(real)
    link.unlink()
    link.symlink_to(current)
    assert not is_hit(restart(CUDA_HOME=toolkit))
    assert is_hit(restart(CUDA_HOME=toolkit))
    current.unlink()
    shutil.copy2(real, current)
    assert not is_hit(restart(CUDA_HOME=toolkit))
    current.unlink()


@pytest.fixture
def installation(tmp_path, monkeypatch):
    """A copy of icuda, from which the test's kernels start."""
    built, folder = harness.BINARY.parent, tmp_path / "installation"
    shutil.copytree(built / "include", folder / "include")
    for program in built.glob("icuda*"):
        shutil.copy2(program, folder)
    if (built / "lib").is_dir():
        (folder / "lib").symlink_to(built / "lib")
    monkeypatch.setattr(harness, "BINARY", folder / "icuda")
    monkeypatch.setenv("CUDA_HOME", str(TOOLKIT))
    return folder


def test_an_edit_of_icudas_own_headers_is_no_hit(restart, installation):
    paths = [installation / f"include/{side}/icuda/{side}.h" for side in ("host", "device")]
    originals = {path: path.read_text() for path in paths}
    for value in 1, 2:
        for path, text in originals.items():
            write(path, f"{text}\n#define ICUDA_VALUE {value}\n")
        assert printed(restart(), BOTH_SIDES.replace("VALUE", "ICUDA_VALUE")) == f"{value} {value}"


def test_another_build_of_icuda_is_no_hit(restart, installation):
    assert not is_hit(restart())
    assert is_hit(restart())
    Path(shutil.copy(installation / "icuda", installation / "new")).replace(installation / "icuda")
    assert not is_hit(restart())


# Sharing and damage


def test_kernels_that_build_the_same_cells_at_once_all_get_them_whole(restart):
    kernels = [restart(), restart()]
    for value in range(4):
        cell = BOTH_SIDES.replace("VALUE", str(value))
        requests = [kernel.client.execute(cell) for kernel in kernels]
        for kernel, request in zip(kernels, requests, strict=True):
            result = kernel.collect(request)
            assert f"{value} {value}" in result.stdout.splitlines(), result
    assert restart().ok(cell).metadata["compile"]["cached"]


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def fill_with_garbage(path):
    path.write_bytes(b"\xa5" * path.stat().st_size)


def change_one_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGES = [truncate, fill_with_garbage, change_one_byte, Path.unlink]


def files_of(cache, suffix):
    return [path for path in cache.glob("*/*") if path.is_file() and path.suffix == suffix]


@pytest.mark.parametrize("suffix", ["", ".library", ".ptx", ".cubin"], ids=lambda s: s or "record")
def test_a_damaged_build_is_made_again(restart, cache, suffix):
    kernel = restart()
    for number, damage in enumerate(DAMAGES):
        cell = SEVEN.replace("put", f"put{number}")
        before = set(files_of(cache, suffix))
        assert not is_hit(kernel, cell)
        for path in set(files_of(cache, suffix)) - before:
            # As a new file: the running worker has the old one mapped.
            Path(shutil.copy(path, cache / "copy")).replace(path)
            damage(path)
        kernel = restart()
        assert not is_hit(kernel, cell), damage
        assert is_hit(kernel, cell), damage


def work_until(kernel, numbers, is_done):
    """A typo reads the expanded header, a build the precompiled one; either publishes new ones."""
    deadline = time.monotonic() + PATIENCE_S
    while not is_done():
        assert time.monotonic() < deadline, "the header was never made"
        number = next(numbers)
        kernel.fails("CompileError", f"__global__ void typo() {{ undefined{number}(); }}")
        assert kernel.ok(f"abs(-{number})").value == str(number)
        time.sleep(10 * POLL_S)


@pytest.mark.parametrize("damage", DAMAGES, ids=lambda damage: damage.__name__)
@pytest.mark.parametrize("suffix", [".gch", ".ii"])
def test_a_damaged_precompiled_header_is_made_again(restart, cache, suffix, damage):
    kernel, numbers = restart(), itertools.count()
    work_until(kernel, numbers, lambda: files_of(cache, suffix))
    (path,) = files_of(cache, suffix)
    damage(path)

    def contents():
        return path.read_bytes() if path.exists() else None

    damaged = contents()
    work_until(kernel, numbers, lambda: contents() not in (None, damaged))
    assert kernel.ok("sqrt(16.0)").value.startswith("4")
