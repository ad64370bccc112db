"""Completion, inspection and is_complete. A `|` in a sample is the cursor."""

import pytest
import toolkit
from harness import Kernel

NOTEBOOK = """
#include <cuComplex.h>
#include <string>
#include <vector>
std::vector<float3> points;
std::string title;
template <class T> struct Box { T inside; };
Box<int> box;
struct Body { float3 place; float mass, charge; };
struct Star : Body { int age; };
using Sun = Star;
Sun sun;
enum class Colour : char { Red = 1, Green };
cudaDeviceProp properties;
int counter = 3;
namespace space { int inner() { return ++counter; } }
__global__ void scale(float *x) {
    x[threadIdx.x] *= 2; // doubles
}
%array float ramp[8] = i
%array Body bodies[2]
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assist")
    (folder / "data").mkdir()
    (folder / "data/é 1.npy").touch()
    with Kernel(folder) as running:
        running.ok(NOTEBOOK)
        yield running


def at_cursor(kernel, send, sample):
    return kernel.reply(send(sample.replace("|", ""), sample.index("|")))


@pytest.mark.parametrize(
    ("code", "status", "indent"),
    [
        ("", "complete", None),
        ("int x = 1;", "complete", None),
        ("f(x) + 1", "complete", None),
        ("scale?", "complete", None),
        ("!echo (", "complete", None),
        ('puts("{"); // {', "complete", None),
        ("void f() {\n}", "complete", None),
        ("%%bash\nls\n", "complete", None),
        ("%%bash\nls", "incomplete", ""),
        ("__global__ void k() {\n    if (1) {", "incomplete", " " * 8),
        ("int f(int x)", "incomplete", ""),
        ("for (;;)", "incomplete", ""),
        ("int x =", "incomplete", ""),
        ("/* note", "incomplete", ""),
        ('auto s = R"(a', "incomplete", ""),
        ('auto s = u8R"x(a)"', "incomplete", ""),
        ('R"x(a)x"', "complete", None),
        ('"unclosed', "complete", None),
        ("#define A \\", "incomplete", ""),
        ("#if 1\nint x;", "incomplete", ""),
        ("%array int a[2] = {1,", "incomplete", " " * 4),
        ("f(]", "invalid", None),
    ],
)
def test_a_console_waits_for_unfinished_code(kernel, code, status, indent):
    reply = kernel.reply(kernel.client.is_complete(code))
    assert (reply["status"], reply.get("indent")) == (status, indent)


@pytest.mark.parametrize(
    ("sample", "matches"),
    [
        ("counte| + 1", ["counter"]),
        ("space::|", ["inner"]),
        ("sun.|", ["age", "charge", "mass", "place"]),
        ("bodies[f(1)].place.|", ["x", "y", "z"]),
        ("void f(const Body *b) { b->m|", ["mass"]),
        ("float2 a, b; b.|", ["x", "y"]),
        ("threadIdx.|", ["x", "y", "z"]),
        ("cudaDeviceProp p; p.warpS|", ["warpSize"]),
        ("cudaDeviceSynch|", ["cudaDeviceSynchronize"]),
        ("cudaMemcpyHostToD|", ["cudaMemcpyHostToDevice"]),
        ("__shfl_down_|", ["__shfl_down_sync"]),
        ("sqr|", ["sqrt", "sqrtf"]),
        ("cudaStreamNonB|", ["cudaStreamNonBlocking"]),
        ("cuCmul|", ["cuCmul", "cuCmulf"]),
        ("#include <curand_kernel.h>\ncurand_uniform_d|", ["curand_uniform_double"]),
        ("points.p|", ["pop_back", "push_back"]),
        ("points[0].|", ["x", "y", "z"]),
        ("points.back().|", ["x", "y", "z"]),
        ("std::vector<std::vector<Body>> rows; rows[0].pu|", ["push_back"]),
        ("std::vector<std::vector<Body>> rows; rows[0][1].m|", ["mass"]),
        ("std::map<std::pair<int, int>, Sun> sky; sky[k].a|", ["age"]),
        ("(*bodies).m|", ["mass"]),
        ("properties.multiP|", ["multiProcessorCount"]),
        ("Colour::|", ["Green", "Red"]),
        ("enum class Side { Left, Right }; Side::L|", ["Left"]),
        ("%show ramp --plot h|", ["heat", "hist"]),
        ("title.c_|", ["c_str"]),
        ("box.|", ["inside"]),
        ("%occ|", ["%occupancy"]),
        ("%ptx scale --|", ["--diff", "--from"]),
        ("%show ram|", ["ramp"]),
        ("%cd da|", ["data/"]),
        ("!ls da|", ["data/"]),
        ('%array float a[] = "data/é |', ["data/é 1.npy"]),
        ("#include <cuda_runtime_a|", ["cuda_runtime_api.h"]),
        ("unknown.|", []),
    ],
)
def test_completion_offers_what_fits(kernel, sample, matches):
    assert at_cursor(kernel, kernel.client.complete, sample)["matches"] == matches


def test_positions_count_code_points(kernel):
    reply = at_cursor(kernel, kernel.client.complete, "/*😀é*/ counte|;")
    assert (reply["cursor_start"], reply["cursor_end"]) == (7, 13)


@pytest.mark.parametrize(
    ("sample", "parts"),
    [
        ("sca|le", ["void scale(float *x)", "registers", "// doubles"]),
        ("scale<<<1, 8>>>(|", ["registers"]),
        ("counter|", ["counter: int"]),
        ("cudaMalloc(&p, |", ["cudaMalloc(void **devPtr, size_t size)", "Allocate memory"]),
        ("atomicAdd|", ["int atomicAdd(int *address, int val)"]),
        ("rhypotf|", ["1/√(x^2+y^2)", "rhypotf(±∞,y) returns +0"]),
        ("cuCabsf|", ["float cuCabsf"]),
        ("%pt|x scale", ["%ptx KERNEL"]),
    ],
)
def test_inspection_explains_the_name_or_the_call(kernel, sample, parts):
    text = at_cursor(kernel, kernel.client.inspect, sample)["data"]["text/plain"]
    assert [part for part in parts if part not in text] == []


def test_a_library_is_known_by_the_names_that_its_manual_uses(start_kernel):
    kernel = start_kernel()
    assert at_cursor(kernel, kernel.client.complete, "cublasCreat|")["matches"] == []
    if not toolkit.has_header("cublas_v2.h"):
        pytest.skip("the toolkit has no cublas_v2.h")
    kernel.ok("#include <cublas_v2.h>")
    assert "cublasCreate" in at_cursor(kernel, kernel.client.complete, "cublasCreat|")["matches"]
    assert at_cursor(kernel, kernel.client.complete, "CUBLAS_OP_N|")["matches"] == ["CUBLAS_OP_N"]
    assert "cublasStatus_t cublasSgemm_v2(cublasHandle_t handle" in kernel.ok("cublasSgemm?").text


def test_an_array_is_explained_by_its_summary(kernel):
    text = at_cursor(kernel, kernel.client.inspect, "ramp|")["data"]["text/plain"]
    assert kernel.ok("ramp").value in text


def test_a_question_cell_explains_and_runs_nothing(kernel):
    assert "++counter" in kernel.ok("space::inner?").text
    assert kernel.ok("counter").value == "3"
    kernel.fails("UsageError", "missing?")


def test_any_cursor_in_broken_code_gets_a_reply(kernel):
    code = '.a->)]. ,b.c::"é\n%\n%%\n#\n!\n, x > x. struct S : {(<<< /*'
    for cursor in range(-1, len(code) + 2):
        assert kernel.reply(kernel.client.complete(code, cursor))["status"] == "ok"
        assert kernel.reply(kernel.client.inspect(code, cursor))["status"] == "ok"
