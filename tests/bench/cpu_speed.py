"""The CPU device beside plain C loops, PoCL and NumPy."""

import contextlib
import ctypes
import functools
import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy

from tests.bench.pocl import Pocl
from tests.bench.table import Row, at_most, faster
from tests.client.harness import Kernel

TITLE = "the CPU device's speed"
NEEDS_GPU = False
ROUNDS = 5
WARM_UP_S = 0.2
FILL_SIDE = 5000
TILE, BLOCK = 16, 256
KERNELS = Path(__file__).with_name("workloads.cu")

# The stopwatch is around the launch and the wait for it, as it is for the simulator.
TIME_LAUNCHES = r"""
typedef void Launch(const float *a, const float *b, float *c);
double now_s() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
void time_launches(Launch *launch, size_t count, int rounds, double warm_up_s) {
    size_t bytes = count * sizeof(float);
    float *host = (float *)malloc(2 * bytes), *a, *b, *c;
    FILE *file = fopen("operands.bin", "rb");
    if (fread(host, bytes, 2, file) != 2) abort();
    fclose(file);
    cudaMalloc(&a, bytes), cudaMalloc(&b, bytes), cudaMalloc(&c, bytes);
    cudaMemcpy(a, host, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(b, host + count, bytes, cudaMemcpyHostToDevice);
    for (double start = now_s(); now_s() - start < warm_up_s; cudaDeviceSynchronize())
        launch(a, b, c);
    for (int round = 0; round < rounds; round++) {
        cudaMemcpy(c, b, bytes, cudaMemcpyDeviceToDevice);
        cudaDeviceSynchronize();
        double start = now_s();
        launch(a, b, c);
        cudaDeviceSynchronize();
        printf("%g\n", now_s() - start);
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


# Each with its dimensions, a size for the loops, and one that the simulator can finish, or None.
SIZES = {
    "saxpy": (1, 2**24, 8192),
    "naive_product": (2, 400, 48),
    "tiled_product": (2, 400, 48),
    "reduction": (1, 2**24, 2048),
    "stencil": (2, 4096, 96),
    "transpose": (2, 4096, None),
    "convolution": (2, 2048, None),
    "mandelbrot": (2, 1024, None),
    "scan": (1, 2**24, None),
    "histogram": (1, 2**24, None),
}
HELD_OUT = {
    "life": (2, 2048, None),
    "edges": (2, 4096, None),
    "max_pool": (2, 4096, None),
    "enlargement": (2, 4096, None),
    "shortest_paths": (2, 4096, None),
    "nearest_centre": (1, 2**22, None),
    "option_prices": (1, 2**22, None),
    "layer_norm": (1, 2**24, None),
    "bitonic_sort": (1, 2**20, None),
    "matching": (1, 2**22, None),
}
ROUNDED = {"option_prices", "layer_norm"}  # The others' results must be exact.


def on_icuda(kernel, work, warm_up_s=0):
    work.operands().tofile(kernel.cwd / "operands.bin")
    geometry = ", ".join(f"dim3({', '.join(map(str, sides))})" for sides in work.geometry)
    result = kernel.ok(f"""
        void launch(const float *a, const float *b, float *c) {{
            {work.name}<<<{geometry}>>>({work.n}, a, b, c);
        }}
        time_launches(launch, {work.n**work.dimensions}, {ROUNDS}, {warm_up_s});""")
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


def checked(work, our_result, their_run):
    """The peer's seconds."""
    seconds, their_result = their_run
    error = 1e-5 if work.name in ROUNDED else 0
    assert numpy.allclose(our_result, their_result, error, error), f"{work}: the results differ"
    return seconds


def build_loops(folder):
    library = folder / "loops.so"
    flags = ["-O2", "-fno-tree-vectorize", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, KERNELS.with_suffix(".c"), "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def find_pocl():
    try:
        return Pocl(KERNELS.read_text())
    except OSError:
        return None


def mean_of(runs):
    return [geometric_mean(map(median, runs))]


def first_launch(work):
    """One block, so that nearly all of the cell's time is that of its native code's build."""
    block = ", ".join(map(str, work.geometry[1]))
    return f"{work.name}<<<1, dim3({block})>>>(64, spare, spare + 8192, spare + 16384);"


def beside_peers(kernel):
    kernel.ok("%array float spare[3 * 8192] = i % 7")
    builds = []
    loops, pocl, ours, in_c, in_pocl = build_loops(kernel.cwd), find_pocl(), [], [], []
    for name, (dimensions, n, _) in (SIZES | HELD_OUT).items():
        work, loop = Workload(name, dimensions, n), getattr(loops, name)
        loop.argtypes = [ctypes.c_int, *[numpy.ctypeslib.ndpointer(numpy.float32)] * 3]
        builds.append(seconds_of(functools.partial(kernel.ok, first_launch(work))))
        seconds, result = on_icuda(kernel, work, WARM_UP_S)
        ours.append(seconds)
        in_c.append(checked(work, result, on_peer(loop, work, ROUNDS)))
        yield at_most(f"CPU device: {work}", seconds, "scalar C", in_c[-1], times=5)
        if pocl:
            in_pocl.append(checked(work, result, pocl.run(work, ROUNDS)))
            yield faster(f"CPU device: {work}", seconds, "PoCL", in_pocl[-1])
    for which, seconds in (("geometric mean", geometric_mean(builds)), ("longest", max(builds))):
        yield Row(f"CPU device: a wait for native code, {which}", f"{seconds:.2f} s")
    for which, first in (("all", 0), ("those held out", len(SIZES))):
        what, mean = f"CPU device: geometric mean of {which}", mean_of(ours[first:])
        yield at_most(what, mean, "scalar C", mean_of(in_c[first:]), times=1)
        if pocl:
            yield faster(what, mean, "PoCL", mean_of(in_pocl[first:]), times=2)
        else:
            yield Row(what, verdict="skipped: needs PoCL")


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def fill_rows(kernel, expression, in_numpy):
    cell = f"%array float filled[{FILL_SIDE}][{FILL_SIDE}] = {expression}"
    theirs = [seconds_of(in_numpy) for _ in range(ROUNDS)]
    what = f"CPU device: {FILL_SIDE} x {FILL_SIDE} of {expression}"
    ours = [seconds_of(lambda: kernel.ok(cell)) for _ in range(1 + ROUNDS)]
    yield at_most(f"{what}, at first", ours[:1], "NumPy", theirs, times=2)
    yield at_most(f"{what}, again", ours[1:], "NumPy", theirs, times=2)


def fills(kernel):
    side, generator = numpy.arange(FILL_SIDE, dtype=numpy.float32), numpy.random.default_rng(0)
    yield from fill_rows(kernel, "i + j", lambda: side[:, None] + side)
    yield from fill_rows(
        kernel, "randn()", lambda: generator.standard_normal((FILL_SIDE,) * 2, numpy.float32)
    )


@contextlib.contextmanager
def kernel_with_workloads(folder, tier=None):
    with Kernel(folder, {"ICUDA_DEVICE": "cpu", "ICUDA_CPU_TIER": tier}) as kernel:
        kernel.ok("#include <time.h>\n" + KERNELS.read_text() + TIME_LAUNCHES)
        yield kernel


def measure(folder):
    with kernel_with_workloads(folder, "native") as kernel:
        rows = list(beside_peers(kernel))
    with kernel_with_workloads(folder) as kernel:
        return [*rows, *fills(kernel)]
