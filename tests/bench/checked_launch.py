"""What the default check adds to one large launch, and whether it shows in any reading.

A cell's stopwatches leave checking out, so the client times the same cell with and without it.
"""

from pathlib import Path
from statistics import geometric_mean, median

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.table import Row, agrees, at_most, faster

TITLE = "a checked launch"
NEEDS_GPU = True
ROUNDS, STOPWATCH_ROUNDS, PEER_ROUNDS = 75, 7, 2

# Each takes half a millisecond or more on an H100, which is above the noise of a cell's round trip.
ELEMENTS, SIDE = 2**28, 2048
TILES = f"<<<dim3({SIDE} / TILE, {SIDE} / TILE), dim3(TILE, TILE)>>>({SIDE}, a, b, c);"
EACH = f"<<<{ELEMENTS} / BLOCK, BLOCK>>>"
PEERED = {
    "saxpy": f"saxpy{EACH}({ELEMENTS}, x, nullptr, y);",
    "naive product": f"naive_product{TILES}",
    "tiled product": f"tiled_product{TILES}",
}
LAUNCHES = PEERED | {
    "reduction": f"reduction{EACH}({ELEMENTS}, x, nullptr, y);",
    "stencil": "stencil<<<dim3(512, 2048), dim3(32, 8)>>>(16384, x, nullptr, y);",
    "stencil in 3D": "stencil_3d<<<dim3(20, 80), dim3(32, 8)>>>(640, x, y);",
    "transpose": "transpose<<<dim3(512, 512), dim3(32, 8)>>>(16384, x, y);",
    "softmax": "softmax<<<32768, dim3(32, 8)>>>(1024, x, y);",
    "bitonic step": f"bitonic_step{EACH}(x, 64, 1024);",
    "histogram": f"histogram<<<1024, BLOCK>>>({ELEMENTS}, keys, counts);",
    "gather": f"gather{EACH}(keys, x, y);",
    "sparse product": f"sparse_product<<<{ELEMENTS // 16} / BLOCK, BLOCK>>>(starts, keys, x, y);",
    "compaction": f"cudaMemsetAsync(counts, 0, 4); compact{EACH}(keys, y, counts);",
    "binary search": f"search<<<65536, BLOCK>>>({ELEMENTS // 16}, starts, keys, y);",
    "scan": f"block_scan<<<{ELEMENTS // 512}, 256>>>(x, y);",
    "n bodies": "attract<<<256, 256>>>(65536, (float2 *)x, (float2 *)y);",
    "bins from floats": f"bin_values{EACH}(x, counts);",
}
DEFINITIONS = "#include <chrono>\n" + "".join(
    Path(__file__).with_name(name).read_text() for name in ("workloads.cu", "checked.cu")
)
ALLOCATE = "".join(
    f"float *{name}; cudaMalloc(&{name}, 4L * {count}); cudaMemset({name}, 0, 4L * {count});\n"
    for names, count in (("xy", ELEMENTS), ("abc", SIDE**2))
    for name in names
)
INDICES = f"""
%array int keys[{ELEMENTS}] = (i + i * 2654435761 % 4093) % {ELEMENTS}
%array int starts[{ELEMENTS // 16 + 1}] = 16 * i
%array int counts[1024]
cudaEvent_t start, stop; cudaEventCreate(&start); cudaEventCreate(&stop);
"""
STOPWATCH = r"""
cudaEventRecord(start);
for (int i = 0; i < 10; i++) { LAUNCH }
cudaEventRecord(stop); cudaEventSynchronize(stop);
{ float ms; cudaEventElapsedTime(&ms, start, stop); printf("%g\n", ms / 1e4); }
"""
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


def under_memcheck(folder):
    """Seconds for each launch, without its first round, in which the tool patches the kernel."""
    timed = "".join(TIMED.replace("LAUNCH", launch) for launch in PEERED.values())
    program = nvcc.build(folder, DEFINITIONS, ALLOCATE + timed, flags=["-lineinfo"])
    printed = nvcc.run(nvcc.sanitizer(), "--tool", "memcheck", program)
    lines = [line.split()[:-1] for line in printed.splitlines() if line.endswith(" seconds")]
    return {name: list(map(float, line)) for name, line in zip(PEERED, lines, strict=True)}


def by_client(kernel, launch, check):
    """Returns the client's seconds and the table's."""
    kernel.ok(f"%check {check}")
    waited, result = kernel.timed(launch)
    (row,) = result.metadata["launches"]
    assert row["checked"] == (check == "on"), result
    return waited, row["median_us"] / 1e6


def by_events(kernel, launch, check):
    kernel.ok(f"%check {check}")
    return float(kernel.ok(STOPWATCH.replace("LAUNCH", launch)).stdout)


def readings(kernel, launch):
    """The launch's time with its check and without, and both of the other readings likewise."""
    rounds = [
        (*by_client(kernel, launch, "on"), *by_client(kernel, launch, "off"))
        for _ in range(1 + ROUNDS)
    ]
    waited_on, table_on, waited_off, table_off = zip(*rounds[1:], strict=True)
    added = max(median(on - off for on, off in zip(waited_on, waited_off, strict=True)), 0)
    own = [
        (by_events(kernel, launch, "on"), by_events(kernel, launch, "off"))
        for _ in range(STOPWATCH_ROUNDS)
    ]
    return [median(table_off) + added], table_off, table_on, *zip(*own, strict=True)


def measure(folder):
    peers, ratios = under_memcheck(folder) if nvcc.sanitizer() else {}, []
    with Icuda(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE + INDICES)
        for name, launch in LAUNCHES.items():
            checked, unchecked, table_on, own_on, own_off = readings(kernel, launch)
            ratios.append(median(checked) / median(unchecked))
            yield at_most(f"{TITLE}, {name}", checked, "%check off", unchecked, times=2)
            if name in peers:
                yield faster("  beside memcheck", checked, "memcheck", peers[name], times=25)
            yield agrees("  in the table", table_on, "%check off", unchecked, within=0.03)
            yield agrees("  by the cell's events", own_on, "%check off", own_off, within=0.03)
    yield Row(f"{TITLE}, geometric mean", ratio=f"{geometric_mean(ratios):.2f}x as long")
    if not peers:
        yield Row("  beside memcheck", verdict="skipped: needs compute-sanitizer")
