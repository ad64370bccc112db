"""A long loop of small launches, with the default check on, beside the nvcc build."""

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.table import at_most

LAUNCHES = 100_000
TITLE = f"{LAUNCHES:,} small launches"
NEEDS_GPU = True
ROUNDS = 3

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
for (int round = 0; round <= ROUNDS; round++) {
    auto start = std::chrono::steady_clock::now();
    LOOP
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    printf("%g ", taken.count());
}
puts("");
""".replace("ROUNDS", str(ROUNDS))


def build_peer(folder):
    timed = "".join(TIMED.replace("LOOP", loop) for loop in LOOPS.values())
    return nvcc.build(folder, "#include <assert.h>" + DEFINITIONS, ALLOCATE + timed, flags=["-O2"])


def seconds_for(kernel, loop):
    """As the client sees it, since the cell's own stopwatches leave checking out."""
    seconds, result = kernel.timed(loop)
    assert result.status == "ok", result
    return seconds


def measure(folder):
    rows, printed = [], nvcc.run(build_peer(folder)).splitlines()
    with Icuda(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE)
        for (name, loop), line in zip(LOOPS.items(), printed, strict=True):
            ours = [seconds_for(kernel, loop) for _ in range(1 + ROUNDS)]
            theirs = list(map(float, line.split()))
            # The first round compiles and loads.
            rows.append(at_most(f"{TITLE}, {name}", ours[1:], "nvcc build", theirs[1:], times=1.2))
    return rows
