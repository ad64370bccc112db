"""Whether %timeit reads what Nsight Compute reads, says the same twice, and gets a copy's rate."""

import csv
import subprocess
from statistics import median

from tests.bench import nvcc
from tests.bench.table import Row, agrees, near
from tests.client.harness import Kernel

TITLE = "%timeit"
NEEDS_GPU = True
REPEATS = 10
PROFILED_ROUNDS = 5
PROFILER_LIMIT_S = 20
SHORT_BELOW_US = 200
COPY_BYTES = 1 << 29

# The steps that take about so many microseconds on an H100.
STEPS = {5: 300, 50: 6000, 200: 28000, 2000: 250000, 10000: 1250000}
LAUNCHES = {us: f"iterate<<<1024, 256>>>(y, {steps}, 0.5f);" for us, steps in STEPS.items()}

DEFINITIONS = """
#include <algorithm>
__global__ void iterate(float *y, int count, float a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = y[i];
    for (int step = 0; step < count; step++) value = a * value + 1;
    y[i] = value;
}
__global__ void copy(uint4 *to, const uint4 *from) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    to[i] = from[i];
}
"""
ALLOCATE = f"""
float *y;
cudaMalloc(&y, 1024 * 256 * sizeof(float));
cudaMemset(y, 0, 1024 * 256 * sizeof(float));
const size_t bytes = {COPY_BYTES};
"""
ALLOCATE_COPIES = """
uint4 *from, *to;
cudaMalloc(&from, bytes);
cudaMalloc(&to, bytes);
cudaMemset(from, 1, bytes);
cudaMemset(to, 0, bytes);
"""
COPY = "copy<<<bytes / sizeof(uint4) / 256, 256>>>(to, from);"

# The fill ahead of each sample flushes L2, and keeps the device busy while the rest is queued.
EVENTS = r"""
auto print_median = [&](auto work) {
    const int count = 15;
    cudaEvent_t start, stop;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    float ms[count];
    for (int i = 0; i < count; i++) {
        cudaMemsetAsync(to, 0, bytes);
        cudaEventRecord(start);
        work();
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&ms[i], start, stop);
    }
    std::sort(ms, ms + count);
    printf("%g\n", ms[count / 2]);
};
print_median([&] { cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice); });
"""


def build_peer(folder):
    """With an argument the program only launches, for the profiler. Otherwise it prints times."""
    rounds = f"for (int i = 0; i < {PROFILED_ROUNDS}; i++) {{ {' '.join(LAUNCHES.values())} }}"
    profiled = f"if (argc > 1) {{ {rounds} return cudaDeviceSynchronize() != cudaSuccess; }}"
    timed = "".join(f"print_median([&] {{ {launch} }});\n" for launch in LAUNCHES.values())
    end = "return cudaGetLastError() != cudaSuccess;"
    main = ALLOCATE + profiled + ALLOCATE_COPIES + EVENTS + timed + end
    return nvcc.build(folder, DEFINITIONS, main)


def profile(program):
    """Each launch's seconds from a flushed cache, in order; or None, if ncu gives none."""
    ncu, metric = nvcc.tool("ncu"), "gpu__time_duration.sum"
    if not ncu:
        return None
    options = "--clock-control none --cache-control all --csv --print-units base --metrics"
    argv = [ncu, *options.split(), metric, program, "profiled"]
    try:
        done = subprocess.run(
            argv, capture_output=True, text=True, timeout=PROFILER_LIMIT_S, check=True
        )
        rows = [row for row in csv.reader(done.stdout.splitlines()) if metric in row]
        times = [float(row[row.index(metric) + 2].replace(",", "")) / 1e9 for row in rows]
    except (subprocess.SubprocessError, ValueError):
        return None
    if len(times) != PROFILED_ROUNDS * len(LAUNCHES):
        return None
    return [median(times[i :: len(LAUNCHES)]) for i in range(len(LAUNCHES))]


def timed(kernel, statement):
    return kernel.ok(f"%timeit {statement}").metadata["timeit"]["median_us"] / 1e6


def accuracy(us, ours, peer, theirs):
    what = f"%timeit, a kernel of about {us} us"
    if us < SHORT_BELOW_US:
        return near(what, [ours], peer, [theirs], within_us=4)
    return agrees(what, [ours], peer, [theirs], within=0.02)


def rate(seconds):
    return f"{2 * COPY_BYTES / seconds / 1e9:.0f} GB/s"


def measure(folder):
    with Kernel(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE)
        ours = [timed(kernel, launch) for launch in LAUNCHES.values()]
        repeats = [timed(kernel, LAUNCHES[200]) for _ in range(REPEATS)]
        kernel.ok(ALLOCATE_COPIES)
        copy = timed(kernel, COPY)
    program = build_peer(folder)
    memcpy, *events = (float(ms) / 1e3 for ms in nvcc.run(program).split())
    profiled = profile(program)
    peer, theirs = ("ncu", profiled) if profiled else ("events, nvcc build", events)
    rows = [accuracy(us, a, peer, b) for us, a, b in zip(LAUNCHES, ours, theirs, strict=True)]
    if not profiled:
        rows.insert(0, Row("%timeit against ncu", verdict="skipped: ncu read no counters"))
    slowest = f"%timeit, slowest of {REPEATS} repeats"
    copying = f"%timeit, a copy kernel at {rate(copy)}"
    return [
        *rows,
        agrees(slowest, [max(repeats)], "the fastest", [min(repeats)], within=0.01),
        agrees(copying, [copy], f"cudaMemcpy, {rate(memcpy)}", [memcpy], within=0.05),
    ]
