"""A long loop of small launches, with the default check on, beside the nvcc build."""

from functools import partial
from statistics import median_low

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.race import race
from tests.bench.table import Row, at_most

LAUNCHES = 100_000
TITLE = f"{LAUNCHES:,} small launches"
NEEDS_GPU = True
ROUNDS = 7

DEFINITIONS = """
#include <chrono>
__global__ void add(long *totals, int amount) { totals[threadIdx.x] += amount; }
"""
ALLOCATE = "long *totals, total;\ncudaMalloc(&totals, 32 * sizeof total);\n"
LOOP = """
cudaMemset(totals, 0, 32 * sizeof total);
for (int i = 0; i < {launches}; i++) add<<<1, 32>>>(totals, {amount});
cudaMemcpy(&total, totals, sizeof total, cudaMemcpyDeviceToHost);
assert(total == {total});
"""
# Only arguments that are new to the cell ask for a rehearsal.
LOOPS = {
    "same arguments": LOOP.format(launches=LAUNCHES, amount=1, total=LAUNCHES),
    "new arguments": LOOP.format(launches=LAUNCHES, amount="i", total=sum(range(LAUNCHES))),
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


def in_notebook(kernel, loop, check, checked):
    """As the client sees it, since the cell's own stopwatches leave checking out."""
    kernel.ok(f"%check {check}")
    seconds, result = kernel.timed(loop)
    assert result.status == "ok", result
    checked.append(result.metadata["launches"][0]["checked"])
    return seconds


def rows_for(folder, kernel, name):
    timed = ALLOCATE + TIMED.replace("LOOP", LOOPS[name])
    program = nvcc.build(folder, "#include <assert.h>" + DEFINITIONS, timed, flags=["-O2"])
    checked = []
    contenders = {
        "on": partial(in_notebook, kernel, LOOPS[name], "on", checked),
        "off": partial(in_notebook, kernel, LOOPS[name], "off", []),
        "nvcc": partial(with_nvcc, program),
    }
    seconds = race(contenders, ROUNDS)
    return [
        at_most(f"{TITLE}, {name}", seconds["on"], "nvcc build", seconds["nvcc"], times=1.2),
        Row("  of which were checked", f"{median_low(checked):,}"),
        at_most("  with %check off", seconds["off"], "nvcc build", seconds["nvcc"]),
    ]


def measure(folder):
    with Icuda(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE)
        return [row for name in LOOPS for row in rows_for(folder, kernel, name)]
