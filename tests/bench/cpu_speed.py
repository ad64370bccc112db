"""The CPU device beside plain C loops."""

import contextlib
import ctypes
import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy

from tests.bench.table import at_most
from tests.client.harness import Kernel

TITLE = "the CPU device's speed"
NEEDS_GPU = False
ROUNDS = 5
TILE, BLOCK = 16, 256
KERNELS = Path(__file__).with_name("workloads.cu")

# The stopwatch is around the launch and the wait for it, as it is for the simulator.
TIME_LAUNCHES = r"""
typedef void Launch(const float *a, const float *b, float *c);
void time_launches(Launch *launch, size_t count, int rounds) {
    size_t bytes = count * sizeof(float);
    float *host = (float *)malloc(2 * bytes), *a, *b, *c;
    FILE *file = fopen("operands.bin", "rb");
    if (fread(host, bytes, 2, file) != 2) abort();
    fclose(file);
    cudaMalloc(&a, bytes), cudaMalloc(&b, bytes), cudaMalloc(&c, bytes);
    cudaMemcpy(a, host, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(b, host + count, bytes, cudaMemcpyHostToDevice);
    for (int round = 0; round < rounds; round++) {
        timespec start, end;
        cudaMemcpy(c, b, bytes, cudaMemcpyDeviceToDevice);
        cudaDeviceSynchronize();
        clock_gettime(CLOCK_MONOTONIC, &start);
        launch(a, b, c);
        cudaDeviceSynchronize();
        clock_gettime(CLOCK_MONOTONIC, &end);
        printf("%g\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) / 1e9);
    }
    cudaMemcpy(host, c, bytes, cudaMemcpyDeviceToHost);
    file = fopen("result.bin", "wb");
    fwrite(host, bytes, 1, file);
    fclose(file);
    cudaFree(a), cudaFree(b), cudaFree(c), free(host);
}
"""


class Workload(NamedTuple):
    name: str
    dimensions: int
    n: int

    @property
    def geometry(self):
        block = (BLOCK,) if self.dimensions == 1 else (TILE, TILE)
        return tuple(self.n // side for side in block), block

    def operands(self):
        """Small whole numbers, so that every order of summing gives the same bits."""
        shape = (2, self.n**self.dimensions)
        return numpy.random.default_rng(0).integers(-4, 5, shape, numpy.int8).astype(numpy.float32)

    def __str__(self):
        return f"{self.name.replace('_', ' ')}, {' x '.join([str(self.n)] * self.dimensions)}"


# Each with its dimensions, a size for the loops, and one that the simulator can finish.
SIZES = {
    "saxpy": (1, 2**24, 8192),
    "naive_product": (2, 400, 48),
    "tiled_product": (2, 400, 48),
    "reduction": (1, 2**24, 2048),
    "stencil": (2, 4096, 96),
}


def on_icuda(kernel, work):
    work.operands().tofile(kernel.cwd / "operands.bin")
    geometry = ", ".join(f"dim3({', '.join(map(str, sides))})" for sides in work.geometry)
    result = kernel.ok(f"""
        void launch(const float *a, const float *b, float *c) {{
            {work.name}<<<{geometry}>>>({work.n}, a, b, c);
        }}
        time_launches(launch, {work.n**work.dimensions}, {ROUNDS});""")
    seconds = [float(line) for line in result.stdout.splitlines()[-ROUNDS:]]
    return seconds, numpy.fromfile(kernel.cwd / "result.bin", numpy.float32)


def on_peer(call, work, rounds):
    (a, b), seconds = work.operands(), []
    for _ in range(rounds):
        c = b.copy()
        start = time.perf_counter()
        call(work.n, a, b, c)
        seconds.append(time.perf_counter() - start)
    return seconds, c


def compare(kernel, work, call, rounds):
    ours, our_result = on_icuda(kernel, work)
    theirs, their_result = on_peer(call, work, rounds)
    assert numpy.array_equal(our_result, their_result), f"{work}: the results differ"
    return ours, theirs


def build_loops(folder):
    library = folder / "loops.so"
    flags = ["-O2", "-fno-tree-vectorize", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, KERNELS.with_suffix(".c"), "-o", library], check=True)
    return ctypes.CDLL(str(library))


def beside_loops(kernel):
    loops, medians = build_loops(kernel.cwd), []
    for name, (dimensions, n, _) in SIZES.items():
        work, loop = Workload(name, dimensions, n), getattr(loops, name)
        loop.argtypes = [ctypes.c_int, *[numpy.ctypeslib.ndpointer(numpy.float32)] * 3]
        ours, theirs = compare(kernel, work, loop, ROUNDS)
        medians.append((median(ours), median(theirs)))
        yield at_most(f"CPU device: {work}", ours, "scalar C", theirs)
    ours, theirs = ([geometric_mean(column)] for column in zip(*medians, strict=True))
    yield at_most("CPU device: geometric mean", ours, "scalar C", theirs, times=10)


@contextlib.contextmanager
def kernel_with_workloads(folder):
    with Kernel(folder, {"ICUDA_DEVICE": "cpu"}) as kernel:
        kernel.ok("#include <time.h>\n" + KERNELS.read_text() + TIME_LAUNCHES)
        yield kernel


def measure(folder):
    with kernel_with_workloads(folder) as kernel:
        return list(beside_loops(kernel))
