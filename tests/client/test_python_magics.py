"""%load_ext icuda, in a real ipykernel.

ICUDA_PYTHON names another interpreter, which has ipykernel, NumPy and the package.
"""

import os
import sys

import pytest
from harness import WITH_PACKAGE, Kernel, on_gpu
from test_docs import PYTHON, examples, run

SAXPY = """\
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
"""
ARRAYS = "import numpy as np\nx = np.arange(1000, dtype='f4'); y = np.ones_like(x); n = 1000"


def ipykernel(folder, **env):
    interpreter = os.environ.get("ICUDA_PYTHON")
    env |= {"IPYTHONDIR": folder / "ipython"} | (
        {"ICUDA_BINARY": None} if interpreter else WITH_PACKAGE
    )
    kernel = Kernel(folder, env, interrupt_mode="signal")
    # After an error, ipykernel aborts cells until a moment after its reply.
    kernel.stop_on_error = False
    launcher = ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel.manager.kernel_spec.argv = [interpreter or sys.executable, *launcher]
    return kernel


@pytest.fixture
def python(tmp_path):
    with ipykernel(tmp_path) as kernel:
        kernel.ok(f"%load_ext icuda\n{ARRAYS}")
        yield kernel


def test_the_page_runs_as_it_says(python):
    for example in examples(PYTHON.read_text(), "python"):
        run(python, example)


def test_arrays_and_numbers_go_in_and_out(python):
    result = python.ok(
        f"%%icuda -i x, y -i n -o z,n\n{SAXPY}saxpy<<<4, 256>>>(n, 2.0f, x, y);\n"
        '%array float z[n] = y[i] * y[i]\nprintf("{%d} $n\\n", n++);\nz'
    )
    assert (result.stdout, result.value[:14]) == ("{1000} $n\n", "z: float[1000]")
    assert [row["kernel"] for row in result.metadata["launches"]] == ["saxpy"]
    assert {"text/plain", "text/html", "image/png"} <= {
        k for d in result.displays for k in d["data"]
    }
    shown = python.ok("print(y[2], np.asarray(z)[2], n, type(z) is icuda.Array)")
    assert shown.stdout == "5.0 25.0 1001 True\n"
    python.ok("icuda.kernel('saxpy')[4, 256](3, -2, x, y); assert y[2] == 1")


def test_a_line_sees_a_functions_names_and_the_lasting_state(python):
    python.ok("%icuda int total = 0;")
    python.ok("def add(step):\n    %icuda -i step for (int i = 0; i < 2; i++) { total += step; }")
    assert python.ok("add(1); add(20)\n%icuda total").text.strip().endswith("42")
    assert "%timeit" in python.ok("%icuda %help").stdout


def test_a_failure_has_its_name_and_line_and_stops_the_cells_after_it(python):
    python.ok(f"%%icuda\n{SAXPY}")
    failing = python.client.execute("%%icuda -i x,y\n\nsaxpy<<<4, 256>>>(1001, 2, x, y);")
    waiting = python.client.execute("ran = True")
    result = python.collect(failing)
    assert (result.ename, python.reply(waiting)["status"]) == ("InvalidAccess", "aborted")
    assert result.reply["traceback"][0].startswith("\x1b[1mInvalidAccess\x1b[0m: saxpy reads x[")
    assert "\x1b" not in result.reply["evalue"]
    for part in ("In[2]:4   if (i < n)", "launched at In[3]:3"):
        assert part in result.text
    assert "Traceback" not in result.text
    while (after := python.run("assert (y == 1).all()")).status == "aborted":
        pass  # ipykernel goes on aborting for a moment.
    assert after.status == "ok", after.text


@pytest.mark.parametrize(
    ("line", "text"),
    [("-i x,absent", "called absent"), ("-o absent", "called absent"), ("-q x", "not -q x")],
)
def test_a_wrong_line_says_what_is_wrong(python, line, text):
    assert text in python.fails("UsageError", f"%%icuda {line}\nint a;").text


def test_a_cell_may_have_its_own_cell_magic_and_replaces_its_own_overloads(python):
    python.run_in("mine", "%%icuda\nint f(int) { return 1; }")
    python.run_in("mine", "%%icuda\nint f(double) { return 2; }")
    assert python.ok("%icuda f(0)").text.strip() == "2"
    timed = python.ok(f"%%icuda -i x,y\n%%check\n{SAXPY}%timeit saxpy<<<4, 256>>>(9, 1, x, y);")
    assert timed.metadata["timeit"]["median_us"] > 0
    python.ok("assert (y == 1).all()")


@pytest.mark.parametrize("loop", ["spin<<<1, 1>>>(y);", "for (volatile int i = 0;; i = 1) {}"])
def test_an_interrupt_costs_one_cell(python, loop):
    spin = "__global__ void spin(volatile float *p) { *p = 2; while (*p) {} }"
    cell = f'%%icuda -i y\n{spin}\nputs("started"); fflush(stdout);\n{loop}'
    python.fails("KeyboardInterrupt", cell, interrupt_on="started")
    python.ok("%icuda -i n -o n n = 5;\nassert (y[0], n) == (1, 5)")


def test_a_cell_can_prompt_and_animate(python):
    cell = '%%icuda -o typed\nint typed = 0; scanf("%d", &typed);'
    python.ok(cell, inputs=["12"])
    python.ok("assert typed == 12")
    python.ok(cell)
    python.ok("assert typed == 0")
    python.fails("KeyboardInterrupt", cell, allow_stdin=True, interrupt_after=1)
    frames = python.ok("%%icuda -i x\nfor (int i = 0; i < 3; i++) icuda::show(x);")
    assert frames.contents("update_display_data")
    assert len({each["transient"]["display_id"] for each in frames.displays}) == 2


def test_nvcc4jupyters_magics_are_there(python):
    program = '__global__ void hi() { printf("%d\\n", N); }\nint main() { hi<<<1, 1>>>(); }'
    assert python.ok(f'%%cuda -c "-DN=4"\n{program}').stdout == "4\n"
    python.ok(f"%%cuda_group_save -n main.cu -g demo\n{program}")
    assert python.ok('%cuda_group_run -g demo -c "-DN=5"').stdout == "5\n"
    python.ok("%reload_ext icuda\n%cuda_group_delete -g demo")


@pytest.mark.skipif(on_gpu(), reason="with a GPU, nvcc is left alone")
def test_what_nvcc_builds_runs_with_no_gpu_until_the_extension_is_unloaded(python):
    python.ok(
        "%%writefile a.cu\n#include <cstdio>\n__global__ void set(int *p) { *p = 42; }\n"
        "int main() { int *d, h = 0; cudaMalloc(&d, 4); set<<<1, 1>>>(d);\n"
        'cudaMemcpy(&h, d, 4, cudaMemcpyDeviceToHost); printf("got %d\\n", h); }'
    )
    assert "got 42" in python.ok("!nvcc a.cu -o a\n!./a").stdout
    python.ok("icuda.notebook.stop(); icuda.run('')")  # The next engine has a folder of its own.
    is_stand_in = '!test "$(command -v ncu)" = "$ICUDA_STAND_INS/ncu" && echo stand-in'
    assert "stand-in" in python.ok(is_stand_in).stdout
    folder = python.ok("!echo $$ICUDA_STAND_INS").stdout.strip()
    left = python.ok("%unload_ext icuda\n!env").stdout
    assert "PATH=" in left and folder not in left and "libicuda-hook" not in left
