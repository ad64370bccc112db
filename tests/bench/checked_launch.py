"""What the default check costs beside compute-sanitizer, and whether it shows in the table.

A cell's stopwatches leave checking out, so the client times the same cell with and without it.
"""

import time
from pathlib import Path
from statistics import median

from tests.bench import nvcc
from tests.bench.table import Row, agrees, faster
from tests.client.harness import Kernel

TITLE = "a checked launch"
NEEDS_GPU = True
ROUNDS, PEER_ROUNDS = 15, 2

# Each takes a millisecond or more on an H100, which is well above the noise of a cell's round trip.
ELEMENTS, SIDE = 2**28, 2048
TILES = f"<<<dim3({SIDE} / TILE, {SIDE} / TILE), dim3(TILE, TILE)>>>({SIDE}, a, b, c);"
LAUNCHES = {
    "saxpy": f"saxpy<<<{ELEMENTS} / BLOCK, BLOCK>>>({ELEMENTS}, x, nullptr, y);",
    "naive product": f"naive_product{TILES}",
    "tiled product": f"tiled_product{TILES}",
}
DEFINITIONS = "#include <chrono>\n" + Path(__file__).with_name("workloads.cu").read_text()
ALLOCATE = "".join(
    f"float *{name}; cudaMalloc(&{name}, 4L * {count}); cudaMemset({name}, 0, 4L * {count});\n"
    for names, count in (("xy", ELEMENTS), ("abc", SIDE**2))
    for name in names
)
TIMED = r"""
for (int round = 0; round <= PEER_ROUNDS; round++) {
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    LAUNCH
    if (cudaDeviceSynchronize() || cudaGetLastError()) return 1;
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (round > 0) printf("%g ", taken.count());
}
puts("seconds");
""".replace("PEER_ROUNDS", str(PEER_ROUNDS))


def build_peer(folder):
    timed = "".join(TIMED.replace("LAUNCH", launch) for launch in LAUNCHES.values())
    return nvcc.build(folder, DEFINITIONS, ALLOCATE + timed, flags=["-lineinfo"])


def under_memcheck(folder):
    """Seconds for each launch, without its first round, in which the tool patches the kernel."""
    printed = nvcc.run(nvcc.sanitizer(), "--tool", "memcheck", build_peer(folder))
    lines = [line.split()[:-1] for line in printed.splitlines() if line.endswith(" seconds")]
    return [list(map(float, line)) for line in lines]


def run_once(kernel, launch, check):
    """Returns the client's seconds and the table's."""
    kernel.ok(f"%check {check}")
    start = time.perf_counter()
    result = kernel.ok(launch)
    waited = time.perf_counter() - start
    (row,) = result.metadata["launches"]
    return waited, row["median_us"] / 1e6


def rows_for(kernel, name, theirs):
    rounds = [
        (*run_once(kernel, LAUNCHES[name], "on"), *run_once(kernel, LAUNCHES[name], "off"))
        for _ in range(1 + ROUNDS)
    ]
    waited_on, table_on, waited_off, table_off = zip(*rounds[1:], strict=True)
    rehearsal = median(waited_on) - median(waited_off)
    assert rehearsal > 0, f"{name}: the rehearsal's time is lost in noise"
    return [
        faster(f"{TITLE}, {name}: the rehearsal", [rehearsal], "memcheck", theirs, times=30),
        faster("  and the real run", [rehearsal + median(table_on)], "memcheck", theirs),
        agrees("  its time in the table", table_on, "%check off", table_off, within=0.03),
    ]


def measure(folder):
    if not nvcc.sanitizer():
        return [Row(TITLE, verdict="skipped: needs compute-sanitizer")]
    peers = zip(LAUNCHES, under_memcheck(folder), strict=True)
    with Kernel(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE)
        return [row for name, theirs in peers for row in rows_for(kernel, name, theirs)]
