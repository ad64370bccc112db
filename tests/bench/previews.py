"""What the preview of a huge array costs: time, bytes to the host, and bytes in the notebook."""

import json
import time
from statistics import median

from tests.bench.table import Row
from tests.client.harness import Kernel

TITLE = "preview of 4 GiB"
NEEDS_GPU = True
RUNS, COPIES, ALLOWANCE_S = 5, 3, 0.020
HOST_LIMIT, NOTEBOOK_LIMIT = 2_000_000, 100_000

# Noise, because it makes the largest picture.
MAP = "%array float a[32768][32768] = i == 30000 && j == 7 ? NAN : randu()"
COPY = """
void *spare;
cudaMalloc(&spare, 1L << 32);
cudaEvent_t start, stop;
cudaEventCreate(&start);
cudaEventCreate(&stop);
float ms, best_ms = INFINITY;
for (int run = 0; run < 5; run++) {
    cudaEventRecord(start);
    cudaMemcpy(spare, a, 1L << 32, cudaMemcpyDeviceToDevice);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&ms, start, stop);
    best_ms = fminf(best_ms, ms);
}
cudaFree(spare);
best_ms"""
LONG = 2**32 + 5
LINE = f"%array unsigned char a[{LONG}L] = i == {LONG - 4}L ? 200 : 1"


def verdict(met):
    return "met" if met else "MISSED"


def size_row(what, size, limit):
    return Row(what, f"{size / 1e3:.0f} kB", "", "", f"{limit // 1000} kB", verdict(size < limit))


def preview_rows(kernel, what, facts, copy_s):
    kernel.ok("a")  # It is compiled by the next.
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        result = kernel.ok("a")
        seconds.append(time.perf_counter() - start)
    assert all(fact in result.value for fact in facts), result
    ours = median(seconds)
    return [
        Row(
            f"{what}: the whole cell",
            f"{ours * 1e3:.1f} ms",
            f"{copy_s * 1e3:.1f} ms (cudaMemcpy)",
            f"{ours / copy_s:.1f}x as long",
            f"{COPIES}x + {ALLOWANCE_S * 1e3:.0f} ms",
            verdict(ours <= COPIES * copy_s + ALLOWANCE_S),
        ),
        size_row(f"{what}: to the host", result.metadata["preview"]["bytes_to_host"], HOST_LIMIT),
        size_row(f"{what}: in the notebook", len(json.dumps(result.displays)), NOTEBOOK_LIMIT),
    ]


def measure(folder):
    with Kernel(folder) as kernel:
        copy_s = float(kernel.ok(MAP + COPY).value) / 1e3
        rows = preview_rows(kernel, f"{TITLE}, 2-D floats", ["1 NaN at [30000][7]"], copy_s)
        kernel.ok(LINE)
        facts = ["max 200", f"sum {LONG + 199}"]
        return rows + preview_rows(kernel, "preview of 2^32 + 5 bytes", facts, copy_s)
