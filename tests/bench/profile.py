"""From asking for a profile to having its counts, beside ncu on a program that is built already."""

import time
from statistics import geometric_mean, median

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.table import Row, faster, under
from tests.client.harness import on_gpu
from tests.profile import ncu

TITLE = "a profile"
NEEDS_GPU = False
ROUNDS = 3

TRANSPOSE = """
template <int PAD> __global__ void k(const float *a, const float *, float *c, int n) {
    __shared__ float tile[32][32 + PAD];
    for (int y = threadIdx.y; y < 32; y += 8)
        tile[y][threadIdx.x] = a[(blockIdx.y * 32 + y) * n + blockIdx.x * 32 + threadIdx.x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        c[(blockIdx.x * 32 + y) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][y];
}"""
PRODUCT = """
__global__ void k(const float *a, const float *b, float *c, int n) {
    __shared__ float as[32][32], bs[32][32];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
    float sum = 0;
    for (int base = 0; base < n; base += 32) {
        as[y][x] = a[row * n + base + x];
        bs[y][x] = b[(base + y) * n + column];
        __syncthreads();
        for (int i = 0; i < 32; i++) sum += as[y][i] * bs[i][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}"""
SUM = """
__global__ void k(const float *a, const float *, float *c, int n) {
    __shared__ float s[256];
    unsigned t = threadIdx.x;
    s[t] = a[blockIdx.x * 256 + t];
    for (unsigned step = 1; step < 256; step *= 2) {
        __syncthreads();
        if (2 * step * t < 256) s[2 * step * t] += s[2 * step * t + step];
    }
    if (t == 0) c[blockIdx.x] = s[0];
}"""
STENCIL = """
__global__ void k(const float *a, const float *, float *c, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, i = y * n + x;
    if (x && y && x < n - 1 && y < n - 1) c[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n];
}"""
TILES = "<<<dim3(n / 32, n / 32), dim3(32, {})>>>"
# Each has its kernel, its launch, and its side on a GPU and on the CPU device.
WORK = {
    "a small transpose": (TRANSPOSE, "k<0>" + TILES.format(8), 256, 128),
    "a transpose": (TRANSPOSE, "k<0>" + TILES.format(8), 4096, 1024),
    "a tiled product": (PRODUCT, "k" + TILES.format(32), 4096, 256),
    "a sum": (SUM, "k<<<n * n / 256, 256>>>", 2048, 512),
    "a stencil": (STENCIL, "k<<<dim3(n / 32, n / 8), dim3(32, 8)>>>", 2048, 512),
}


def profile_in_icuda(folder, definition, setup, launch):
    """Each round's cell is new, so that it is compiled."""
    with Icuda(folder) as kernel:
        kernel.ok(f"{definition}\n{setup}\n{launch}")
        timed = [kernel.timed(f"%%profile\n{launch} (void){i};") for i in range(ROUNDS)]
    sectors = sum(row.get("sectors", 0) for row in timed[0][1].metadata["profile"])
    return [seconds for seconds, _ in timed], sectors


def profile_in_ncu(folder, definition, setup, launch):
    binary = nvcc.build(folder, definition, f"{setup}\n{launch} return cudaDeviceSynchronize();")
    start = time.perf_counter()
    [counts] = ncu.count(binary)
    return [time.perf_counter() - start], counts["sectors"]


def measure(folder):
    ratios = []
    for name, (definition, launch, gpu_side, cpu_side) in WORK.items():
        side = gpu_side if on_gpu() else cpu_side
        setup = f"int n = {side}; float *a, *b, *c;" + "".join(
            f" cudaMalloc(&{p}, 4ul * n * n); cudaMemset({p}, 0, 4ul * n * n);" for p in "abc"
        )
        work = (folder, definition, setup, launch + "(a, b, c, n);")
        what = f"profile {name} of side {side}"
        ours, sectors = profile_in_icuda(*work)
        if definition is PRODUCT or not on_gpu():
            yield under(what, ours, 1)
        if on_gpu() and nvcc.tool("ncu"):
            theirs, their_sectors = profile_in_ncu(*work)
            assert abs(sectors / their_sectors - 1) < 0.05, (name, sectors, their_sectors)
            ratios.append(median(theirs) / median(ours))
            yield faster(what, ours, "ncu", theirs, 10)
    if ratios:
        yield Row("profile, geometric mean", ratio=f"{geometric_mean(ratios):.1f}x faster")
