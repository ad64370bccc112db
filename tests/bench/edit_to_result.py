"""The wait from an edit of a kernel's body to the printed result of its launch."""

import random
import time

from tests.bench import nvcc
from tests.bench.table import faster
from tests.client.harness import Kernel

TITLE = "edited kernel to result"
NEEDS_GPU = True
EDITS = 7

KERNEL = """
__global__ void scale(int n, float a, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * i + OFFSET;
}
"""
ALLOCATE = """
int n = 1000;
float *y;
cudaMalloc(&y, n * sizeof(float));
"""
LAUNCH = r"""
scale<<<(n + 255) / 256, 256>>>(n, 2.0f, y);
float last;
cudaMemcpy(&last, y + n - 1, sizeof last, cudaMemcpyDeviceToHost);
printf("%.0f\n", last);
"""


def in_notebook(kernel, definition):
    return kernel.ok(definition + LAUNCH).stdout


def with_nvcc(folder, definition):
    return nvcc.run(nvcc.build(folder, definition, ALLOCATE + LAUNCH))


def seconds_to_result(route, place, offset):
    start = time.perf_counter()
    printed = route(place, KERNEL.replace("OFFSET", str(offset)))
    seconds = time.perf_counter() - start
    assert str(2 * 999 + offset) in printed.splitlines(), printed
    return seconds


def measure(folder):
    ours, theirs = [], []
    with Kernel(folder) as kernel:
        kernel.ok(ALLOCATE)
        # Not seeded: the driver keeps a compile cache of its own from run to run.
        for offset in random.sample(range(10**7), 1 + EDITS):
            ours.append(seconds_to_result(in_notebook, kernel, offset))
            theirs.append(seconds_to_result(with_nvcc, folder, offset))
    # The first round is the definition, not an edit.
    return [faster(TITLE, ours[1:], "nvcc, build and run", theirs[1:], times=8)]
