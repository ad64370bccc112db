"""Long loops of small launches, with the default check beside `%check off` and the nvcc build."""

from functools import partial

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.race import race
from tests.bench.table import at_most

LAUNCHES = 100_000
TITLE = f"{LAUNCHES:,} small launches"
NEEDS_GPU = True
ROUNDS = 7

DEFINITIONS = """
#include <chrono>
__global__ void add(long *totals, int amount) { totals[threadIdx.x] += amount; }
__global__ void pick(long *totals, const int *ones, long at) {
    totals[threadIdx.x] += ones[at + threadIdx.x] != 0;
}
__global__ void gather(long *totals, const int *ones, const int *from) {
    totals[threadIdx.x] += ones[from[threadIdx.x]] != 0;
}
"""
ALLOCATE = """
long *totals, total;
int *ones, *zeros;
cudaMalloc(&totals, 32 * sizeof total);
cudaMalloc(&ones, 1 << 30); cudaMemset(ones, 1, 1 << 30);
cudaMalloc(&zeros, 128); cudaMemset(zeros, 0, 128);
"""
LOOP = f"""
cudaMemset(totals, 0, 32 * sizeof total);
for (int i = 0; i < {LAUNCHES}; i++) LAUNCH;
cudaMemcpy(&total, totals, sizeof total, cudaMemcpyDeviceToHost);
assert(total == {LAUNCHES});
"""
# Each has the most that it may take, as a multiple of its time with no checks.
LOOPS = {
    "the same each time": ("add<<<1, 32>>>(totals, 1)", 1.1),
    "the same, with indices from memory": ("gather<<<1, 32>>>(totals, ones, zeros)", 1.1),
    "a new index into 1 GiB": ("pick<<<1, 32>>>(totals, ones, 1000L * i)", 2),
}
TIMED = r"""
for (int round = 0; round < 2; round++) {
    auto start = std::chrono::steady_clock::now();
    LOOP
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (round > 0) printf("%g\n", taken.count());
}
"""


def with_nvcc(program):
    return float(nvcc.run(program))


def in_notebook(kernel, loop, check):
    """As the client sees it, since the cell's own stopwatches leave checking out."""
    kernel.ok(f"%check {check}")
    seconds, result = kernel.timed(loop)
    assert result.status == "ok", result
    assert result.metadata["launches"][0]["checked"] == (LAUNCHES if check == "on" else 0)
    return seconds


def rows_for(folder, kernel, name):
    launch, times = LOOPS[name]
    loop = LOOP.replace("LAUNCH", launch)
    timed = ALLOCATE + TIMED.replace("LOOP", loop)
    program = nvcc.build(folder, "#include <assert.h>" + DEFINITIONS, timed, flags=["-O2"])
    contenders = {
        "on": partial(in_notebook, kernel, loop, "on"),
        "off": partial(in_notebook, kernel, loop, "off"),
        "nvcc": partial(with_nvcc, program),
    }
    seconds = race(contenders, ROUNDS)
    return [
        at_most(f"{TITLE}, {name}", seconds["on"], "%check off", seconds["off"], times),
        at_most("  beside nvcc", seconds["on"], "nvcc build", seconds["nvcc"]),
    ]


def measure(folder):
    with Icuda(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE)
        for name in LOOPS:
            yield from rows_for(folder, kernel, name)
