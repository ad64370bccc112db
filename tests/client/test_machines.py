"""The GPU's code on machines that tests/driver/ plays. played.h says what each variable means."""

import os
import subprocess
import sys

import pytest
from harness import BINARY, WITH_PACKAGE

MIB, GIB = 1 << 20, 1 << 30
DRIVER = BINARY.parent / "played/libcuda.so.1"
MORTAL = "device arrays may be lost"

SAXPY = """\
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
%array float x[1000] = i
%array float y[1000] = 1
saxpy<<<4, 256>>>(1000, 2.0f, x, y);
y"""
OVERRUN = "saxpy<<<4, 256>>>(1001, 2.0f, x, y);"
CRASH = "abort();"
PROGRAM = """\
__global__ void answer(int *p) { *p = 42; }
int main() {
    int *p, got = 0;
    if (cudaMalloc(&p, sizeof *p)) return 1;
    answer<<<1, 1>>>(p);
    cudaMemcpy(&got, p, sizeof got, cudaMemcpyDeviceToHost);
    printf("got %d\\n", got);
}"""


def playing(**machine):
    assert DRIVER.exists(), "make client builds it"
    return {
        "LD_LIBRARY_PATH": str(DRIVER.parent),
        "ICUDA_DEVICE": "gpu",
        "ICUDA_CPU_BOUNDS": "off",
        "ICUDA_CUPTI": "",
    } | {f"PLAY_{name.upper()}": str(value) for name, value in machine.items()}


@pytest.fixture
def machine(start_kernel):
    return lambda **played: start_kernel(env=playing(**played))


def doctor(**machine):
    env = os.environ | playing(**machine)
    return subprocess.run([BINARY, "doctor"], env=env, capture_output=True, text=True)


def compute_and_check(kernel):
    """Returns what the first cell showed."""
    first = kernel.ok(SAXPY)
    assert "sum 1000000" in first.value
    assert "x[1000]" in kernel.fails("InvalidAccess", OVERRUN).text
    return first.text


@pytest.mark.parametrize(
    "played",
    [{}, {"address_bits": 40}, {"address_bits": 40, "largest_range": 16 * GIB}],
    ids=["ordinary", "40 bits", "32 GiB refused"],
)
def test_arrays_outlive_a_crash_in_any_address_space(machine, played):
    kernel = machine(**played)
    assert MORTAL not in compute_and_check(kernel)
    assert "device arrays and variables are kept" in kernel.fails("HostCrash", CRASH).text
    assert "sum 1000000" in kernel.ok("y").value


@pytest.mark.parametrize(
    "played",
    [{"largest_shared": 0}, {"ignores_hints": 1}, {"largest_range": 0}],
    ids=["no export", "no fixed address", "no mapping"],
)
def test_a_driver_that_cannot_keep_arrays_is_named_once(machine, played):
    kernel = machine(**played)
    assert compute_and_check(kernel).count(MORTAL) == 1
    assert "device pointer, into x" in kernel.fails("HostCrash", "x[0] = 1;").text
    assert "handles: x, y." in kernel.fails("HostCrash", CRASH).text
    kernel.fails("LostValue", "y")
    assert MORTAL not in compute_and_check(kernel)
    program = kernel.ok(PROGRAM)
    assert "got 42" in program.stdout
    assert MORTAL not in program.text


def test_only_a_block_too_large_to_export_is_lost(machine):
    kernel = machine(largest_shared=2 * MIB)
    assert MORTAL not in compute_and_check(kernel)
    assert MORTAL in kernel.ok(f"float *big; cudaMalloc(&big, {4 * MIB});").text
    assert "handles: big." in kernel.fails("HostCrash", CRASH).text
    assert "sum 1000000" in kernel.ok("y").value


def test_allocations_go_on_when_the_slots_run_out(machine):
    kernel = machine(largest_range=GIB)
    filled = kernel.ok("int *all[100]; for (int *&p : all) cudaMalloc(&p, 4);")
    assert "no more addresses" in filled.text
    compute_and_check(kernel)
    assert kernel.ok("for (int *p : all) cudaFree(p);\n(int)cudaGetLastError()").value == "0"


def test_python_is_told_why_an_array_cannot_be_shared(tmp_path):
    script = (
        "import numpy; from IPython import InteractiveShell\n"
        "shell = InteractiveShell.instance(user_ns={'a': numpy.ones(4, 'float32')})\n"
        "shell.run_line_magic('load_ext', 'icuda')\n"
        "shell.run_cell('%%icuda -i a\\na')\n"
        "shell.run_cell('%%icuda -o b\\n%array float b[4] = i')\n"
    )
    env = os.environ | WITH_PACKAGE | playing(largest_shared=0) | {"IPYTHONDIR": str(tmp_path)}
    ran = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert (ran.stdout + ran.stderr).count("cannot pass between Python and a cell") == 2


FOLLOW = """\
__global__ void follow(const int *from, int *to, int at) { to[from[at]] = 7; }
%array int order[4] = i
int *heap = (int *)aligned_alloc(64, 64);
heap[0] = 3;"""


def test_host_pointers_are_legal_only_where_the_gpu_reaches_them(machine):
    launch = "follow<<<1, 1>>>(order, heap, 2); cudaDeviceSynchronize();\nheap[2]"
    kernel = machine()
    kernel.ok(FOLLOW)
    assert "host" in kernel.fails("InvalidAccess", launch).text

    kernel = machine(pageable=1)
    kernel.ok(FOLLOW)
    assert kernel.ok(launch).value == "7"
    on_stack = (
        "{ alignas(64) int s[4] = {1}; follow<<<1, 1>>>(s, order, 0); cudaDeviceSynchronize(); }"
    )
    assert "[0, 7, 2, 3]" in kernel.ok(f"{on_stack}\norder").value
    assert "order[4]" in kernel.fails("InvalidAccess", "follow<<<1, 1>>>(order, heap, 4);").text
    wild = kernel.fails("InvalidAccess", "follow<<<1, 1>>>(heap, (int *)0x300000000000, 0);")
    assert "The launch was not applied" in wild.text


@pytest.mark.parametrize(
    ("played", "words"),
    [
        ({"driver": 12020}, ["driver is too old: it is for CUDA 12.2", "Upgrade the driver"]),
        ({"arch": 35}, ["Played GPU (sm_35) is too old", "ICUDA_DEVICE=cpu"]),
        ({"arch": 990}, ["Played GPU (sm_990) is too new", "or later, set CUDA_HOME"]),
    ],
    ids=["old driver", "old GPU", "new GPU"],
)
def test_the_doctor_and_the_first_cell_name_the_same_remedy(machine, played, words):
    examined, first = doctor(**played), machine(**played).fails("Unsupported", SAXPY)
    assert examined.returncode == 1
    for text in (examined.stdout, first.text):
        assert [word for word in words if word not in text] == []


def test_the_doctor_passes_a_machine_that_suits():
    examined = doctor()
    assert examined.returncode == 0
    assert "Played GPU, sm_80" in examined.stdout


def test_an_exclusive_gpu_serves_programs_until_the_notebook_has_it(machine, tmp_path):
    kernel = machine(exclusive=tmp_path / "gpu")
    for _ in range(2):
        assert "got 42" in kernel.ok(PROGRAM).stdout
    compute_and_check(kernel)
    refused = kernel.run(PROGRAM)
    assert refused.status == "error"
    assert "exclusive-process mode" in refused.text
    kernel.fails("HostCrash", CRASH)
    assert "sum 1000000" in kernel.ok("y").value


def test_a_check_gives_way_to_the_watchdog_and_a_timeout_is_explained(machine):
    kernel = machine(watchdog_ms=3000)
    kernel.ok(
        "__global__ void chase(const int *next, int *last) {\n"
        "    int at = 0;\n"
        "    *last = 5;\n"
        "    while (at >= 0) at = next[at];\n"
        "    *last = at;\n"
        "}\n"
        "%array int next[2] = 1 - i\n"
        "%array int last[1] = 0"
    )
    stopped = kernel.fails("CudaError", "chase<<<1, 1>>>(next, last);")
    assert "chase runs for longer than the watchdog" in stopped.text
    assert "[5]" in kernel.ok("last").value  # It was the kernel that was stopped, not its check.
