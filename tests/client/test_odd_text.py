"""Folders whose names a shell would misread, and cells pasted from Windows or a web page."""

import os
import shutil

import pytest
from harness import BINARY, Kernel

ODD_NAMES = ["a b 'c' \"d\" é漢", "$(touch ran) `touch ran` $HOME,;&\\*%s"]

HEADER = "__host__ __device__ inline int six() { return 6; }\n"
FILL = '#include "six.h"\n__global__ void fill(int *x) { *x = six(); }\n'
SHOW = 'int n; cudaMemcpy(&n, x, 4, cudaMemcpyDefault); printf("%d\\n", n);'
PROGRAM = f"{FILL}int main() {{ int *x; cudaMalloc(&x, 4); fill<<<1, 1>>>(x); {SHOW} }}"
FROM_HEADER = "#include <seven.h>\n__global__ void set(int *x) { store(x); }\n"
THROUGH_NVCC = f"""
#include <seven.h>
template <class F> __global__ void apply(int *x, F f) {{ store(x); *x += f(); }}
apply<<<1, 1>>>(x, [] __device__() {{ return six(); }});
{SHOW} printf("%d\\n", eight());
"""


@pytest.mark.parametrize("name", ODD_NAMES, ids=["quotes", "shell"])
def test_every_route_works_in_folders_with_odd_names(tmp_path, name):
    work, temporary, installed = (tmp_path / name / part for part in ("work", "tmp", "bin"))
    for folder in (work / "more", temporary, installed):
        folder.mkdir(parents=True)
    shutil.copytree(BINARY.with_name("include"), installed / "include")
    for program in BINARY.parent.glob("icuda*"):
        shutil.copy(program, installed)
    (work / "six.h").write_text(HEADER)
    (work / "more/seven.h").write_text(
        "#pragma once\nint eight();\n__device__ inline void store(int *x) { *x = 7; }\n"
    )
    (work / "eight.cpp").write_text("int eight() { return 8; }\n")
    kernel = Kernel(work, {"TMPDIR": temporary, "ICUDA_CACHE_DIR": tmp_path / name / "cache"})
    kernel.manager.kernel_spec.argv[0] = str(installed / "icuda")
    with kernel:
        assert kernel.ok(f"%array int x[1]\n{FILL}fill<<<1, 1>>>(x); {SHOW}").stdout == "6\n"
        assert kernel.ok(PROGRAM).stdout == "6\n"
        kernel.ok("%array float noise[8] = randu() + __shfl_xor_sync(255, 1.0f, 1)")
        assert "st.global" in kernel.ok("%ptx fill").text
        assert len(kernel.ok("%%tune N=1,2\nfill<<<N, 1>>>(x);").metadata["tune"]) == 2
        kernel.ok('%save x "x é.npy"\n%array int y[] = load("x é.npy")\n%compare x y')
        assert "scratch" not in kernel.fails("CompileError", "int m = missing;").text
        kernel.ok("!c++ -shared -fPIC eight.cpp -o more/libeight.so\n%flags -Imore -Lmore -leight")
        assert kernel.ok(f"{FROM_HEADER}set<<<1, 1>>>(x); {SHOW}").stdout == "7\n"
        assert kernel.ok(THROUGH_NVCC).stdout == "13\n8\n"
    assert list(tmp_path.rglob("ran")) == list(temporary.iterdir()) == []


def test_a_kernel_needs_no_variable_but_path(start_kernel, shared_cache):
    # The cache is named only so that the test keeps out of the user's own.
    env = dict.fromkeys(os.environ) | {"PATH": os.environ["PATH"], "ICUDA_CACHE_DIR": shared_cache}
    kept = ("ICUDA_DEVICE", "CUDA_HOME", "ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS")
    kernel = start_kernel(env=env | {name: os.environ.get(name) for name in kept})
    assert kernel.ok(f"%array int x[1] = 3\n{SHOW}").stdout == "3\n"


PASTINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "NBSP": lambda text: text.replace(" ", "\u00a0"),
}
NOTEBOOK = [
    (
        "#include <vector>\n#define TWICE(v) \\\n  (2 * (v))\nint n = 2;\n"
        "%array unsigned int x[n] = i + 1\n"
        "__global__ void twice(unsigned *x) {\n  *x = TWICE(*x);\n}\n"
        f"twice<<<1, 1>>>(x);\n{SHOW}\n",
        "2\n",
    ),
    ('%flags -DA=1 -DB=2\n#if A && B\n  puts("on");\n#endif\n', "on\n"),
    ("!echo a  b\n  !echo c\n", "a b\nc\n"),
    ("%%bash -s one two\necho\t$2\n", "two\n"),
    ("%%program one two\nint main(int n, char **a) {\n  puts(a[2]);\n}\n", "two\n"),
    ('%%cuda\n#include <stdio.h>\nint main() {\n  puts("cuda");\n}\n', "cuda\n"),
    ("%save x x.npy\n%free x\n", ""),
]


@pytest.mark.parametrize("pasting", PASTINGS)
def test_pasted_cells_work(kernel, pasting):
    paste = PASTINGS[pasting]
    for cell, printed in NOTEBOOK:
        assert kernel.ok(paste(cell)).stdout.endswith(printed)
    assert kernel.ok(paste("n + 1\n")).value == "3"
    assert "twice" in kernel.ok(paste("twice? \n")).text
    assert ":2" in kernel.fails("CompileError", paste("int a;\nint b = missing;\n")).text


def test_a_non_breaking_space_is_kept_in_quotes_and_in_files(kernel, tmp_path):
    assert kernel.ok('puts("a\u00a0b");\n!echo\u00a0"c\u00a0d"').stdout == "a\u00a0b\nc\u00a0d\n"
    kernel.ok("%%writefile\u00a0f\n!a\u00a0b\n")
    assert (tmp_path / "f").read_text() == "!a\u00a0b\n"
