"""%export --kernels and %export --torch.

The tests that take `built` need PyTorch, and share one build of one file: run them in one process.
"""

import subprocess
import types

import numpy as np
import pytest
import toolkit
from harness import BINARY, PATIENCE_S, Kernel

SMOOTH = """
#define T float
#define UNUSED 1
const float PI = 3.14159f;
const float TAU = 2 * PI;
const int OFFSETS[] = {-1, 0, 1};
struct Range { int low, high; };
struct Unused { int nothing; };
__constant__ T WEIGHTS[3] = {1, 2, 1};
__device__ int unused(int i) { return i; }
__device__ int inside(int i, Range range) { return max(range.low, min(i, range.high)); }
__global__ void smooth(const T *in, T *out) {
    T sum = 0; // Of three neighbours.
    for (int k = 0; k < 3; k++)
        sum += WEIGHTS[k] * in[inside(threadIdx.x + OFFSETS[k], {0, N - 1})];
    out[threadIdx.x] = std::min(sum, TAU) + __half2float(half(0.5f) * half(3));
}
__global__ void other(int *a) { *a = unused(UNUSED); }
"""
# It comes to need what was defined after it.
EDIT = """
__device__ int wrapped(int i, int count) { return (i + count) % count; }
__device__ int inside(int i, Range range) { return wrapped(i, range.high + 1); }
"""
USE_SMOOTH = """
    float host[8] = {0, 1, 0, 0, 9, 0, 0, 0.25f}, *in, *out;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    smooth<<<1, 8>>>(in, out);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    for (float value : host) printf("%.3f ", value);
"""
SMOOTHED = "2.750 3.500 2.500 7.783 7.783 7.783 1.750 2.000 "


def export_smooth(kernel):
    """Leaves main.cu, which includes the header twice. Returns the export's result."""
    kernel.ok("%flags -DN=8 --use_fast_math\n" + SMOOTH)
    kernel.ok(EDIT)
    include = '#include "smooth.cuh"\n'
    (kernel.cwd / "main.cu").write_text(f"{include * 2}int main() {{{USE_SMOOTH}}}\n")
    return kernel.ok("%export --kernels smooth")


def nvcc(kernel, arguments):
    if not toolkit.has_nvcc():
        pytest.skip("the toolkit has no nvcc")
    assert kernel.ok(f"!nvcc {arguments} && echo built").text == "built\n"


def test_a_header_gives_the_notebooks_answer(kernel):
    export_smooth(kernel)
    assert kernel.ok(USE_SMOOTH).stdout == SMOOTHED
    command = [BINARY, "run", "main.cu"]
    ran = subprocess.run(
        command, cwd=kernel.cwd, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert ran.stdout == SMOOTHED, ran.stderr


def test_nvcc_compiles_a_header_with_the_flags_that_it_names(kernel):
    flags = export_smooth(kernel).stdout.removeprefix("Wrote smooth.cuh. Compile it with: ")
    assert "--use_fast_math" in flags
    nvcc(kernel, f"-c main.cu {flags.strip()}")


def test_a_header_has_what_its_kernels_reach_and_no_more(kernel):
    assert "WEIGHTS starts as it was declared" in export_smooth(kernel).stderr
    text = (kernel.cwd / "smooth.cuh").read_text()
    assert "T sum = 0; // Of three neighbours." in text
    assert "unused" not in text.lower()
    assert "other" not in text
    assert "range.low" not in text


def test_a_header_of_all_the_kernels_has_templates_that_are_not_in_use(kernel):
    kernel.fails("UsageError", "%export --kernels")
    kernel.ok("""#include <cooperative_groups.h>
namespace cg = cooperative_groups;
int limit = 3;
struct Pair { int a, b; bool is_big() const { return a > limit; } };
namespace lib { template <class V> __global__ void fill(V *a, V v) { *a = v; } }
__global__ void swap(Pair *p) { *p = {p->b, __shfl(p->a, 0)}; cg::this_thread_block().sync(); }
%array int a[4] = i""")
    assert "limit is only declared" in kernel.ok("%export --kernels").stderr
    (kernel.cwd / "main.cu").write_text(
        '#include "kernels.cuh"\nvoid *both[] = {(void *)lib::fill<Pair>, (void *)swap};\n'
    )
    nvcc(kernel, "-w -c main.cu")


def test_a_file_that_was_not_named_is_replaced_only_if_it_is_an_export(kernel):
    kernel.ok("__global__ void k(int *a) {}")
    for option, name in ("--torch", "k.cu"), ("--kernels", "k.cuh"):
        (kernel.cwd / name).write_text("mine")
        assert f"{name} exists" in kernel.fails("UsageError", f"%export {option} k").text
        assert (kernel.cwd / name).read_text() == "mine"
        kernel.ok(f"%export {name} {option} k")
        kernel.ok(f"%export {option} k")


def test_what_cannot_be_exported_is_refused_by_name_and_writes_nothing(kernel):
    kernel.ok("""struct Size { int w, h; };
typedef Size Alias;
__constant__ int gain;
__global__ void fine(int *a) { *a = gain; }
__global__ void set_gain(int *a) {}
__global__ void rows(int n, float **table) {}
__global__ void call(float (*function)(float)) {}
__global__ void move(float3 by) {}
extern "C" __global__ void plain(Alias size) {}
template <class V> __global__ void any(V value) {}""")
    kernel.ok("__global__ void own() {}\nint main() {}")
    for ename, line, said in [
        ("Unsupported", "--torch fine rows", "parameter table is a pointer to pointers"),
        ("Unsupported", "--torch call", "parameter function is a function"),
        ("Unsupported", "--torch move", "parameter by is a struct or a vector"),
        ("Unsupported", "--torch plain", "parameter size is a struct"),
        ("Unsupported", "--torch any<Size>", "parameter value is a struct"),
        ("Unsupported", "--torch fine set_gain", "set_gain for the variable gain"),
        ("UsageError", "--torch any", "give its arguments"),
        ("UsageError", "--torch fien", "there is no kernel fien"),
        ("UsageError", "--kernels own", "own is private to a program"),
        ("UsageError", "--torch fine notes.ipynb", "writes a .cu file, not notes.ipynb"),
        ("UsageError", "--kernels fine fine.cu", "writes a .cuh file, not fine.cu"),
        ("UsageError", "--torch", "the form is"),
        ("UsageError", "--torch --kernels fine", "the form is"),
        ("UsageError", "--torch fine a.cu b.cu", "the form is"),
        ("UsageError", "fine a.cu", "the form is"),
    ]:
        assert said in kernel.fails(ename, f"%export {line}").text
    assert list(kernel.cwd.iterdir()) == []


def test_the_python_lines_have_names_that_python_can_spell(kernel):
    kernel.ok("""%flags -DN=4 --fmad=false -I'a $b'
namespace a { __global__ void k(int, float in[], int grid, int grid_) {} }
namespace b { __global__ void k() {} }
__global__ void pass(int *whole) {}
__global__ void pass(const float *real) {}
template <class V, int COUNT> __global__ void fill(V *a) {}
template <class V> __global__ void one(V *a) {}""")
    printed = kernel.ok(
        "%export --torch a::k, b::k pass(int*) 'pass(const float *)' fill<int, 2> fill<half,2> "
        "one<int> one<int> '2 \"x\".cu'"
    ).stdout
    assert printed.splitlines()[2:] == [
        'torch.utils.cpp_extension.load("op_2_x", ["2 \\"x\\".cu"], is_python_module=False, '
        f"""extra_cuda_cflags=["--fmad=false", "'-I{kernel.cwd}/a $$b'"])""",
        "torch.ops.op_2_x.a_k(arg0, in_, grid_, grid__, grid, block)",
        "torch.ops.op_2_x.b_k(grid, block)",
        "torch.ops.op_2_x.pass_int(whole, grid, block)",
        "torch.ops.op_2_x.pass_float_const(real, grid, block)",
        "torch.ops.op_2_x.fill_int_2(a, grid, block)",
        "torch.ops.op_2_x.fill_half_2(a, grid, block)",
        "torch.ops.op_2_x.one(a, grid, block)",
    ]


# Operators. The macros and some names are ones that PyTorch's headers and the launcher have too.

KERNELS = """%flags -DN=3 -DBLOCK_SIZE=64 --fmad=false
#include <cooperative_groups.h>
#include <cuda/std/complex>
using namespace std;
#define T float
#define CHECK(i) if ((i) >= n) return
#define library 2
typedef const T *__restrict__ Input;
enum class Mode : unsigned char { ADD, SUBTRACT };
struct Record { int key; float value; };
const float LIMITS[] = {-0.5f, 0.5f};
__constant__ float taps[N];
__device__ int calls = 5;

__device__ int place() { return blockIdx.x * blockDim.x + threadIdx.x; }
__global__ void saxpy(int n, T a, Input x, T *y) {
    CHECK(place());
    y[place()] = a * x[place()] + y[place()];
}
template <class V, int WIDTH> __global__ void softmax(const V *in, V *out) {
    __shared__ V row[WIDTH];
    row[threadIdx.x] = exp(in[place()]);
    __syncthreads();
    V sum = 0;
    for (V each : row) sum += each;
    out[place()] = row[threadIdx.x] / sum;
}
__global__ void narrow(const half *h, __nv_bfloat16 *b, __nv_fp8_e4m3 *f, half by) {
    half product = h[place()] * by;
    b[place()] = float(product);
    f[place()] = __nv_fp8_e4m3(product);
}
__global__ void norm(const float4 *v, const cuComplex *z, cuda::std::complex<double> *w) {
    w[place()] = {v[place()].w, cuCimagf(z[place()])};
}
__global__ void scalars(long long *out, size_t grid, bool lambda, Mode mode, signed char block,
                        double real, const Record *records, const unsigned *bits) {
    long long all[] = {(long long)grid, lambda, mode == Mode::SUBTRACT, block,
                       (long long)(real * library), records[1].key, bits[0]};
    for (long long each : all) *out++ = each;
}
__global__ void shape(int *out) {
    unsigned all[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
    if (place() + blockIdx.y + blockIdx.z + threadIdx.y + threadIdx.z == 0)
        for (unsigned each : all) *out++ = each;
}
__global__ void reverse(float *x, int n) {
    extern __shared__ float held[];
    for (int i = threadIdx.x; i < n; i += BLOCK_SIZE) held[i] = x[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += BLOCK_SIZE) x[i] = held[n - 1 - i];
}
extern "C" __global__ void filter(const float *x, float *y) {
    float sum = 0;
    for (int k = 0; k < N; k++) sum += taps[k] * x[place() + k];
    y[place()] = min(max(sum, LIMITS[0]), LIMITS[1]);
    if (place() == 0) calls++;
}
__global__ void rotate(float *x) {
    auto grid = cooperative_groups::this_grid();
    float next = x[(grid.thread_rank() + BLOCK_SIZE) % grid.size()];
    grid.sync();
    x[grid.thread_rank()] = next;
}
"""
LAUNCHES = """
%array float x[1024] = randn()
%array float y[1024] = randn()
%array float soft[1024]
%array float filtered[512]
%save x x.npy
%save y y.npy
float values[] = {0.25f, 0.5f, -0.125f};
cudaMemcpyToSymbol(taps, values, sizeof values);
saxpy<<<4, 256>>>(1000, 0.3f, x, y);
softmax<float, 256><<<4, 256>>>(x, soft);
filter<<<2, 256>>>(x, filtered);
%save y saxpy.npy
%save soft softmax.npy
%save filtered filter.npy
"""
EXPORT = (
    "%export --torch saxpy 'softmax<float, 256>' narrow norm scalars shape reverse filter rotate "
    "exported.cu"
)


def test_the_source_for_pytorch_has_the_kernels_and_nothing_of_icuda(kernel):
    kernel.ok(KERNELS)
    assert "set_taps(tensor) sets it" in kernel.ok(EXPORT).stderr
    text = (kernel.cwd / "exported.cu").read_text()
    assert "icuda" not in text.lower()
    registration = text[text.index("TORCH_LIBRARY") :]
    assert registration.count("COOPERATIVE") == 1
    assert 'COOPERATIVE, {"x"}' in registration
    assert '{"x", "y"}, {"taps"}' in registration

    # What is left without PyTorch's part.
    start, end = text.index("// From the arguments of"), text.rindex("} // namespace notebook")
    kernels = text[:start] + text[end + 1 : text.index("TORCH_LIBRARY")]
    (kernel.cwd / "kernels.cu").write_text(kernels)
    nvcc(kernel, "-c kernels.cu -D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_BFLOAT16_CONVERSIONS__")


@pytest.fixture(scope="module")
def torch():
    module = pytest.importorskip("torch", reason="needs PyTorch")
    if not (module.version.cuda and toolkit.has_nvcc()):
        pytest.skip("needs nvcc, and PyTorch's build for CUDA")
    return module


@pytest.fixture(scope="module")
def built(torch, tmp_path_factory, shared_cache):
    """`ops`, built by the lines that the cell printed, and `saved(name)`, the notebook's arrays."""
    folder = tmp_path_factory.mktemp("torch")
    with Kernel(folder) as kernel:
        kernel.ok(KERNELS)
        kernel.ok(LAUNCHES)
        lines = kernel.ok(EXPORT).stdout.splitlines()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("TORCH_EXTENSIONS_DIR", str(folder))
        if not torch.cuda.is_available():
            patch.setenv("TORCH_CUDA_ARCH_LIST", "8.0")
        exec("\n".join(lines[1:3]), {})
    return types.SimpleNamespace(
        ops=torch.ops.exported,
        saved=lambda name: torch.from_numpy(np.load(folder / f"{name}.npy")).cuda(),
    )


def test_a_schema_has_the_kernels_parameters(built):
    assert str(built.ops.saxpy.default._schema) == (
        "exported::saxpy(SymInt n, float a, Tensor x, Tensor(a_y!) y, SymInt grid, SymInt block, "
        "SymInt shared_bytes=0) -> ()"
    )


def test_an_operator_names_the_argument_that_it_refuses(torch, built):
    ops, x = built.ops, torch.ones(8)
    for kind, said, call in [
        (TypeError, "saxpy: x must be torch.float32, not torch.float64", (8, 1, x.double(), x)),
        (ValueError, "saxpy: x must be contiguous", (4, 1, x[::2], x)),
        (ValueError, "saxpy: x must be on a CUDA device, not cpu", (8, 1, x, x)),
        (ValueError, "saxpy: n must be from -2147483648 to 2147483647", (2**31, 1, x, x)),
        (ValueError, "saxpy: y is on meta, but x is on cpu", (8, 1, x, x.to("meta"))),
    ]:
        with pytest.raises(kind, match=said):
            ops.saxpy(*call, 1, 8)
    with pytest.raises(ValueError, match="saxpy: grid must have one to three numbers, not 4"):
        ops.saxpy(8, 1, x, x, (1, 1, 1, 1), 8)
    with pytest.raises(ValueError, match="saxpy: block must be from 0"):
        ops.saxpy(8, 1, x, x, 1, -8)
    with pytest.raises(ValueError, match="norm: v must start at a multiple of 16 bytes"):
        ops.norm(x[1:], x, x, 1, 1)
    with pytest.raises(TypeError, match=r"narrow: h must be torch\.float16"):
        ops.narrow(x, x, x, 1, 1, 1)


def doubled_saxpy(ops, x, y):
    y = y.clone()
    ops.saxpy(x.numel(), 2.0, x, y, (x.numel() + 63) // 64, 64)
    return y * 2


def test_an_operator_can_be_traced_with_symbolic_sizes(torch, built):
    compiled = torch.compile(doubled_saxpy, backend="aot_eager", dynamic=True, fullgraph=True)
    x = torch.empty(100, device="meta")
    assert compiled(built.ops, x, torch.empty_like(x)).shape == (100,)


@pytest.mark.needs_gpu
def test_operators_give_the_notebooks_answers(torch, built):
    ops, x, y = built.ops, built.saved("x"), built.saved("y")
    ops.saxpy(n=1000, a=0.3, x=x, y=y, grid=4, block=256)
    assert torch.equal(y, built.saved("saxpy"))  # Only with the notebook's --fmad=false.
    out = torch.empty_like(x)
    ops.softmax(x, out, 4, 256)
    torch.testing.assert_close(out, built.saved("softmax"))
    torch.testing.assert_close(out, x.view(4, 256).softmax(1).flatten())


@pytest.mark.needs_gpu
def test_a_constant_must_be_set_before_its_kernel_runs(torch, built):
    ops, x, out = built.ops, built.saved("x"), torch.zeros(512, device="cuda")
    with pytest.raises(RuntimeError, match=r"taps has no value on cuda:\d+; call set_taps first"):
        ops.filter(x, out, 2, 256)
    with pytest.raises(ValueError, match="has 16 bytes, and taps only 12"):
        ops.set_taps(x[:4])
    ops.set_taps(torch.tensor([0.25, 0.5, -0.125], device="cuda"))
    ops.filter(x, out, 2, 256)
    assert torch.equal(out, built.saved("filter"))
    calls = torch.zeros(1, dtype=torch.int32, device="cuda")
    ops.get_calls(calls)
    assert calls.item() == 6


@pytest.mark.needs_gpu
def test_each_kind_of_argument_reaches_its_kernel(torch, built):
    ops, x = built.ops, built.saved("x")
    h = x.half()
    b, f = (torch.empty_like(x, dtype=each) for each in (torch.bfloat16, torch.float8_e4m3fn))
    ops.narrow(h, b, f, 1.5, 4, 256)
    assert torch.equal(b, (h * 1.5).bfloat16())
    assert torch.equal(f.float(), (h * 1.5).to(f.dtype).float())

    z = torch.view_as_complex(x.view(512, 2))
    w = torch.empty(256, dtype=torch.complex128, device="cuda")
    ops.norm(x, z, w, 1, 256)
    assert torch.equal(torch.view_as_real(w), torch.stack([x[3::4], x[1:512:2]], 1).double())

    out = torch.zeros(7, dtype=torch.int64, device="cuda")
    words = torch.tensor([-1, 0, 77, 0], dtype=torch.int32, device="cuda")
    ops.scalars(out, 2**40, True, 1, -128, 2**40 + 0.5, words, words, 1, 1)
    assert out.tolist() == [2**40, 1, 1, -128, 2**41 + 1, 77, 2**32 - 1]


@pytest.mark.needs_gpu
def test_each_kind_of_launch_is_made_and_checked(torch, built):
    ops, out = built.ops, torch.zeros(6, dtype=torch.int32, device="cuda")
    for grid, block, seen in [
        ((2, 3, 4), [5, 6, 7], [2, 3, 4, 5, 6, 7]),
        ((2, 3), 5, [2, 3, 1, 5, 1, 1]),
        (2, (5, 6), [2, 1, 1, 5, 6, 1]),
        (0, 9, [2, 1, 1, 5, 6, 1]),
    ]:
        ops.shape(out, grid, block)
        assert out.tolist() == seen

    x = torch.arange(15000.0, device="cuda")
    with pytest.raises(RuntimeError, match=r"shape: the launch .* block \(2048, 1, 1\) failed"):
        ops.shape(out, 1, 2048)
    with pytest.raises(RuntimeError, match="reverse: asking for shared_bytes=1048576 failed"):
        ops.reverse(x, 15000, 1, 64, 2**20)
    ops.reverse(x, 15000, 1, 64, shared_bytes=x.nbytes)
    assert x.tolist() == list(range(15000))[::-1]

    x = torch.arange(256.0, device="cuda")
    ops.rotate(x, 4, 64)
    assert x.tolist() == [*range(64, 256), *range(64)]


@pytest.mark.needs_gpu
def test_an_operator_works_with_graphs_autograd_and_compilation(torch, built):
    ops, x, y = built.ops, torch.ones(64, device="cuda"), torch.zeros(64, device="cuda")
    ops.saxpy(64, 1, x, y, 1, 64)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):  # It holds only what went to the current stream.
        ops.saxpy(64, 1, x, y, 1, 64)
    graph.replay()
    graph.replay()
    assert y.tolist() == [3] * 64

    loss = (torch.ones_like(y, requires_grad=True) * y).sum()
    ops.saxpy(64, 1, x, y, 1, 64)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

    compiled = torch.compile(doubled_saxpy, backend="aot_eager", dynamic=True, fullgraph=True)
    for count in 100, 1000:
        x = torch.arange(float(count), device="cuda")
        assert torch.equal(compiled(ops, x, torch.ones_like(x)), 4 * x + 2)
