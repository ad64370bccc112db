"""The time that a sweep takes to compile, against one nvcc build after another."""

import random
import time

from tests.bench import nvcc
from tests.bench.table import faster
from tests.client.harness import Kernel

TITLE = "compiling a sweep of 64 variants"
NEEDS_GPU = True
VARIANTS = 64
PEER_BUILDS = 3

KERNEL = """
__global__ void scale(int n, float *y) {
    int first = blockIdx.x * BLOCK * EACH + threadIdx.x;
    constexpr int factor = UNROLL;
#pragma unroll factor
    for (int i = 0; i < EACH; i++)
        if (first + i * BLOCK < n) y[first + i * BLOCK] += SALT;
}
"""
ALLOCATE = "int n = 1 << 16; float *y; cudaMalloc(&y, n * 4); cudaMemset(y, 0, n * 4);"
LAUNCH = "scale<<<n / (BLOCK * EACH), BLOCK>>>(n, y);"
SWEEP = "%%tune BLOCK=64,128,256,512 EACH=8,16,32,64 UNROLL=1,2,4,8\n"


def seconds_for_nvcc(folder, definition, block):
    start = time.perf_counter()
    flags = [f"-DBLOCK={block}", "-DEACH=8", "-DUNROLL=2"]
    nvcc.build(folder, definition, ALLOCATE + LAUNCH, flags)
    return time.perf_counter() - start


def measure(folder):
    # Not seeded, so that no cache has seen this kernel.
    definition = KERNEL.replace("SALT", str(random.randrange(10**6)))
    theirs = [VARIANTS * seconds_for_nvcc(folder, definition, 64 << i) for i in range(PEER_BUILDS)]
    with Kernel(folder) as kernel:
        kernel.ok("#define BLOCK 32\n#define EACH 1\n#define UNROLL 1\n" + definition)
        kernel.ok(ALLOCATE + LAUNCH)
        reply = kernel.ok(SWEEP + LAUNCH)
    rows = reply.metadata["tune"]
    statuses = [row["status"] for row in rows]
    assert statuses == ["ok"] * VARIANTS, rows
    peer = f"nvcc, scaled from {PEER_BUILDS} builds"
    return [faster(TITLE, [reply.metadata["tune_compile_s"]], peer, theirs, times=20)]
