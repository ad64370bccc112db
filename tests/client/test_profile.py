"""%profile: its counts beside Nsight Compute's, its advice, and what it shows."""

import json

import pytest
from harness import on_gpu

from tests.profile import ncu

# The machine code of these has other accesses than their PTX; docs/profiling.md says why.
REARRANGED = {"sparse_rows": "sectors", "product_in_registers": "wavefronts"}

ARRAYS = """
%array float a[256][256] = i
%array float b[256][256] = 1
%array int keys[65536] = i * i * 31 % 65521
struct Point { float x, y, z, w; };
"""
FLAT = (
    "__global__ void k(const float *in, float *out, const int *key) {{\n"
    "int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;\n{}\n}}"
)
TILE = (
    "__shared__ {} tile[32][{}]; int x = t % 32, y = t / 32;\n"
    "tile[y][x] = in[i]; __syncthreads();\nout[i] = tile[x][y];"
)
TREE = (
    "__shared__ float s[256]; s[t] = in[i];\n"
    "for (int d = 1; d < 256; d *= 2) {{ __syncthreads();\n{}\n}}\n"
    "if (t == 0) out[blockIdx.x] = s[0];"
)

# A kernel's body, its launch, and the first advice: its kind, and words in it.
SLOW = {
    "stride": (
        "out[i] = in[i * 16];",
        "16, 256",
        "coalescing",
        "in[i * 16] touches 32 sectors where 4 would do; threadIdx.x should run along the "
        "last index",
    ),
    "chunks": (
        "for (int j = 0; j < 4; j++)\nout[4 * i + j] = 1;",
        "16, 256",
        "coalescing",
        "as one vector",
    ),
    "gather": ("out[i] = in[key[i]];", "16, 256", "coalescing", "in[key[i]] touches 3"),
    "members": (
        "Point *p = (Point *)out;\np[i].y = in[i];",
        "16, 256",
        "coalescing",
        "p[i].y touches 16 sectors where 4 would do, as it takes 4 bytes of every 16",
    ),
    "narrow": (
        "out[threadIdx.y * 256 + i] = 1;",
        "16, dim3(2, 64)",
        "coalescing",
        "make blockDim.x 32",
    ),
    "tile": (
        TILE.format("float", 32),
        "16, 1024",
        "banks",
        "tile[x][y] takes 32 wavefronts where 1 would do, a bank conflict; pad tile to "
        "[32][33], and it takes 1.",
    ),
    "shorts": (
        TILE.format("short", 64),
        "16, 1024",
        "banks",
        "pad tile to [32][66], and it takes 1.",
    ),
    "flat tile": (
        "__shared__ float s[1024]; s[t] = in[i]; __syncthreads();\n"
        "out[i] = s[t % 32 * 32 + t / 32];",
        "16, 1024",
        "banks",
        "at s[i + i / 32], and it takes 1.",
    ),
    "remainder": (
        TREE.format("if (t % (2 * d) == 0)\ns[t] += s[t + d];"),
        "16, 256",
        "divergence",
        "17% of a warp's lanes",
    ),
    "branches": (
        "float v = in[i];\nif (t % 2) for (int j = 0; j < key[1]; j++) v = v * v + 1;\n"
        "else for (int j = 0; j < key[1]; j++) v = v * 3 - 2;\nout[i] = v;",
        "16, 256",
        "divergence",
        "diverge",
    ),
    "one total": ("atomicAdd(out, in[i]);", "16, 256", "atomics", "97% of lanes"),
    "indexed": (
        "float own[32];\nfor (int j = 0; j < 32; j++) own[j] = j * in[i];\n"
        "out[i] = own[key[i] % 32];",
        "16, 256",
        "local",
        "own[j] is in local memory",
    ),
    "literal": ("out[i] = in[i] * 0.1;", "16, 256", "doubles", "write 0.1f"),
    "one block": (
        "for (int j = t; j < 65536; j += 256) out[j] = in[j] * in[j] + 1;",
        "1, 256",
        "grid",
        "a grid of 1 block is too small",
    ),
    "few threads": ("out[i] = in[i];", "512, 8", "block", "blocks of 8 threads use 25%"),
    "large tile": (
        "__shared__ float s[12000]; s[t] = in[i % 4096]; __syncthreads();\n"
        "if (blockIdx.x == 0) out[t] = s[key[0] + t];",
        "2048, 64",
        "occupancy",
        "46.9 KiB of shared memory",
    ),
}
GOOD = {
    "copy": ("out[i] = 2.5f * in[i];", "16, 256"),
    "shifted": ("out[i] = in[i] + in[i + 1] + in[i + 256];", "16, 256"),
    "broadcast": ("out[i] = in[i] * in[blockIdx.x];", "16, 256"),
    "vectors": ("((float4 *)out)[i] = ((const float4 *)in)[i];", "16, 256"),
    "padded": (TILE.format("float", 33), "16, 1024"),
    "halves": (TREE.format("if (t < 128 / d)\ns[t] += s[t + 128 / d];"), "16, 256"),
    "shuffles": (
        "float v = in[i];\nfor (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);\n"
        "if (t % 32 == 0)\natomicAdd(out, v);",
        "16, 256",
    ),
    "meant doubles": (
        "double sum = 0;\nfor (int j = 0; j < 4; j++) sum += in[i + 4096 * j];\nout[i] = sum;",
        "16, 256",
    ),
    "table": (
        "__shared__ float s[256]; s[t] = in[t]; __syncthreads();\nout[i] = s[key[i] % 256];",
        "16, 256",
    ),
    "one warp's sum": (
        TREE.format(
            "if (t < 16 / d)\nfor (int j = 0; j < 9; j++) s[t] = s[t] * s[t + 16 / d] + 1;"
        ),
        "16, 32",
    ),
    "printf": ('if (in[i] >= 0) printf("", t, i, in[i]);', "1, 32"),
    "one thread": ("out[0] = in[5];", "1, 1"),
}


def profile(kernel, body, launch):
    kernel.ok(FLAT.format(body))
    return kernel.ok(f"%profile k<<<{launch}>>>(a, b, keys);")


def total(result, key):
    return sum(row.get(key, 0) for row in result.metadata["profile"])


def html(result):
    return "".join(shown["data"].get("text/html", "") for shown in result.displays)


def test_the_counts_are_those_of_nsight_compute(kernel):
    rows = kernel.ok("%%profile\n" + ncu.PROGRAM.read_text()).metadata["profile"]
    assert not any(row["estimated"] for row in rows)
    names = list(dict.fromkeys(row["kernel"] for row in rows))
    different = {}
    for name, theirs in zip(names, json.loads(ncu.ANSWERS.read_text()), strict=True):
        assert name.split("<")[0] in theirs["kernel"]
        for key in reversed(ncu.COLUMNS):
            if sum(row.get(key, 0) for row in rows if row["kernel"] == name) != theirs[key]:
                different[name] = key
    assert different == REARRANGED


def test_each_classic_mistake_gets_its_remedy(kernel):
    kernel.ok(ARRAYS)
    for name, (body, launch, kind, words) in SLOW.items():
        result = profile(kernel, body, launch)
        advice = result.metadata["advice"]
        assert [each["kind"] for each in advice[:1]] == [kind], (name, result.text)
        assert words in advice[0]["text"], (name, result.text)
        assert advice[0]["text"] in result.text


def test_a_good_kernel_gets_no_advice(kernel):
    kernel.ok(ARRAYS)
    for name, (body, launch) in GOOD.items():
        result = profile(kernel, body, launch)
        assert result.metadata["advice"] == [], (name, result.text)
        assert "nothing found" in result.text


@pytest.mark.parametrize(
    ("heading", "shape", "instance"),
    [("", "[SIDE][SIDE]", "k"), ("", "[2 * (HALF + 1) - 2][SIDE * 2 / 2]", "k")]
    + [("template <class T, int ROWS, unsigned COLUMNS = 32>", "[ROWS][COLUMNS]", "k<int, 32>")],
)
def test_a_padding_is_for_the_shape_that_the_names_give(kernel, heading, shape, instance):
    kernel.ok("#define SIDE 32\nconstexpr int HALF = SIDE / 2;\n%array float x[32]")
    kernel.ok(f"""{heading} __global__ void k(float *p) {{
        __shared__ float tile{shape};
        tile[threadIdx.x][0] = 1;
        __syncthreads();
        p[threadIdx.x] = tile[31 - threadIdx.x][0];
    }}""")
    assert "pad tile to [32][33]" in kernel.ok(f"%profile {instance}<<<1, 32>>>(x);").text


def test_spills_are_named(kernel):
    kernel.ok(ARRAYS)
    kernel.ok("""__global__ __launch_bounds__(1024, 2) void k(const float *in, float *out) {
        float kept[64], sum = 0;
        #pragma unroll
        for (int j = 0; j < 64; j++) kept[j] = ((volatile float *)in)[threadIdx.x + 256 * j];
        __syncthreads();
        #pragma unroll
        for (int j = 0; j < 64; j++) ((volatile float *)out)[threadIdx.x + 256 * j] = kept[63 - j];
    }""")
    result = kernel.ok("%profile k<<<1, 256>>>(a, b);")
    assert [each["kind"] for each in result.metadata["advice"]] == ["spills"]


def test_there_are_three_pieces_of_advice_at_most_and_the_greatest_is_first(kernel):
    kernel.ok(ARRAYS)
    kernel.ok("template <int N> __global__ void k(float *p) { p[threadIdx.x * N] = 1; }")
    launches = "".join(f"k<{stride}><<<1, 256>>>(b);" for stride in (2, 8, 3, 4, 1))
    advice = kernel.ok("%%profile\n" + launches).metadata["advice"]
    assert [each["kernel"] for each in advice] == ["k<8>", "k<4>", "k<3>"]


def test_a_helper_s_line_is_its_own_and_the_code_runs_once(kernel):
    kernel.ok("__device__ void bump(int *where, int at) {\n    where[at * 8] += 1;\n}")
    kernel.ok("__global__ void k(int *p) { bump(p, threadIdx.x); }\n%array int n[256] = 0")
    result = kernel.ok("%%profile\nfor (int round = 0; round < 3; round++) k<<<1, 20>>>(n);")
    common = {"kernel": "k", "line": "In[1]:2", "array": "n", "space": "global", "estimated": False}
    counts = {"requests": 3, "lanes": 60, "bytes": 240, "sectors": 60, "ideal_sectors": 9}
    assert result.metadata["profile"] == [
        common | counts | {"access": access} for access in ("read", "write")
    ]
    assert "where[at * 8] touches 20 sectors where 3 would do" in result.text
    assert kernel.ok("n[8]").value == "3"


def test_an_array_that_two_parameters_lead_to_has_one_row(kernel):
    kernel.ok(ARRAYS)
    kernel.ok(FLAT.format("const_cast<int *>(key)[i] = in[i] + out[i * 8];"))
    result = kernel.ok("%profile k<<<1, 32>>>(a, a, keys);")
    assert [row["sectors"] for row in result.metadata["profile"] if row["array"] == "a"] == [36]
    assert "out[i * 8] touches 32 sectors" in result.text


def test_a_large_grid_is_sampled_and_says_so(kernel):
    kernel.ok("""__global__ void k(const float *in, float *out) {
        float sum = 0;
        for (int j = 0; j < 64; j++) sum += in[threadIdx.x * 2 + j];
        out[blockIdx.x * 256 + threadIdx.x] = sum;
    }
    %array float x[1024] = 1
    %array float y[8192 * 256]""")
    result = kernel.ok("%profile k<<<8192, 256>>>(x, y);")
    assert all(row["estimated"] for row in result.metadata["profile"])
    assert total(result, "requests") == 8192 * 8 * 65
    assert "estimated from" in result.text


@pytest.mark.parametrize("check", ["%check off", "%check full"])
def test_the_counts_do_not_depend_on_the_checks(kernel, check):
    kernel.ok(f"{check}\n{ARRAYS}")
    assert total(profile(kernel, *SLOW["stride"][:2]), "sectors") == 128 * (32 + 4)


def test_launches_on_streams_are_counted_before_their_memory_goes(kernel):
    kernel.ok("__global__ void k(float *p) { p[threadIdx.x * 8] = 1; }")
    result = kernel.ok("""%%profile
        cudaStream_t streams[2]; float *p[2];
        for (int s = 0; s < 2; s++) cudaStreamCreate(&streams[s]), cudaMalloc(&p[s], 1024);
        for (int s = 0; s < 4; s++) k<<<1, 32, 0, streams[s % 2]>>>(p[s % 2]);
        for (int s = 0; s < 2; s++) cudaFree(p[s]);""")
    assert total(result, "sectors") == 4 * 32


def test_a_graph_s_kernels_are_counted(kernel):
    kernel.ok("""__global__ void k(float *p) { p[threadIdx.x * 8] = 1; }
        %array float p[256]
        cudaStream_t stream; cudaGraph_t graph; cudaGraphExec_t ready;
        cudaStreamCreate(&stream);
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        for (int twice = 0; twice < 2; twice++) k<<<1, 32, 0, stream>>>(p);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&ready, graph, 0);""")
    assert total(kernel.ok("%profile cudaGraphLaunch(ready, stream);"), "sectors") == 2 * 32


def test_a_fault_costs_the_cell_and_the_next_profile_starts_afresh(kernel):
    kernel.ok(ARRAYS)
    kernel.ok(FLAT.format("out[i] = 1;"))
    kernel.fails(
        "InvalidAccess", "%%profile\nk<<<1, 32>>>(a, b, keys); k<<<257, 256>>>(a, b, keys);"
    )
    assert "profile" not in kernel.ok("k<<<1, 32>>>(a, b, keys);").metadata
    assert total(kernel.ok("%profile k<<<2, 32>>>(a, b, keys);"), "requests") == 2
    assert "no kernel" in kernel.ok("%profile cudaDeviceSynchronize();").text


def test_the_source_stays_text_and_its_faulty_line_is_shaded(kernel):
    kernel.ok(ARRAYS)
    page = html(profile(kernel, "out[i * 16] = 1; // <img src=x> $a$", "16, 256"))
    [row] = [row for row in page.split("<tr") if "rgba(240, 60, 60" in row]
    assert "out[i * 16] = 1; // &lt;img src=x&gt; $a$" in row
    assert "<img" not in page


def test_a_roofline_needs_a_gpu(kernel):
    kernel.ok("""__global__ void k(float *p, int rounds) {
        float v = p[blockIdx.x * 256 + threadIdx.x];
        for (int j = 0; j < rounds; j++) v = v * 0.5f + 1;
        p[blockIdx.x * 256 + threadIdx.x] = v;
    }""")
    kernel.ok(f"int blocks = {65536 if on_gpu() else 4};\n%array float x[blocks * 256] = 1")
    for rounds, roof in ((1, "memory"), (2000, "compute")):
        result = kernel.ok(f"%profile k<<<blocks, 256>>>(x, {rounds});")
        assert (f"The {roof} roof binds" in result.text) == on_gpu(), result.text
        assert sum("image/png" in shown["data"] for shown in result.displays) == 1 + on_gpu()


@pytest.mark.needs_gpu
def test_tensor_cores_have_their_own_peak(kernel):
    kernel.ok("""#include <mma.h>
    __global__ void k(const half *in, float *out) {
        using namespace nvcuda::wmma;
        fragment<matrix_a, 16, 16, 16, half, row_major> a;
        fragment<matrix_b, 16, 16, 16, half, row_major> b;
        fragment<accumulator, 16, 16, 16, float> c;
        fill_fragment(c, 0), load_matrix_sync(a, in, 16), load_matrix_sync(b, in, 16);
        for (int j = 0; j < 100; j++) mma_sync(c, a, b, c);
        store_matrix_sync(out + blockIdx.x * 256, c, 16, mem_row_major);
    }
    %array half h[256] = 1
    %array float y[4096 * 256]""")
    launch = "k<<<4096, 32>>>(h, y);"
    assert "of the tensor FP16 peak" in kernel.ok(f"%profile {launch}").text
    assert "tensor FP16 peak" in kernel.ok(f"%timeit --flops 4096 * 100 * 8192 {launch}").text
