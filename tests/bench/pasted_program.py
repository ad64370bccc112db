"""The wait from pasting a whole program, never seen before, to its output."""

import random
import time

from tests.bench import nvcc
from tests.bench.table import faster
from tests.client.harness import Kernel

TITLE = "pasted program to output"
NEEDS_GPU = True
PROGRAMS = 7
# A person's pause between two runs. Without it, nvcc would be timed while a context is being made.
PAUSE_S = 1

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>

__global__ void add(int n, const float *a, const float *b, float *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i] + ON_DEVICE;
}

int main() {
    int n = 1 << 16;
    size_t bytes = n * sizeof(float);
    float *h = (float *)malloc(bytes), *a, *b, *c;
    for (int i = 0; i < n; i++) h[i] = ON_HOST;
    cudaMalloc(&a, bytes);
    cudaMalloc(&b, bytes);
    cudaMalloc(&c, bytes);
    cudaMemcpy(a, h, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(b, h, bytes, cudaMemcpyHostToDevice);
    add<<<(n + 255) / 256, 256>>>(n, a, b, c);
    cudaMemcpy(h, c, bytes, cudaMemcpyDeviceToHost);
    printf("%.0f\n", h[n - 1]);
    cudaFree(a);
    cudaFree(b);
    cudaFree(c);
    free(h);
}
"""


def in_notebook(kernel, text):
    return kernel.ok(text).stdout


def with_nvcc(folder, text):
    return nvcc.run(nvcc.build_text(folder, text))


def seconds_to_output(route, place, number):
    text = PROGRAM.replace("ON_DEVICE", str(number)).replace("ON_HOST", str(number))
    time.sleep(PAUSE_S)
    start = time.perf_counter()
    printed = route(place, text)
    seconds = time.perf_counter() - start
    assert str(3 * number) in printed.splitlines(), printed
    return seconds


def measure(folder):
    ours, theirs = [], []
    with Kernel(folder) as kernel:
        # Not seeded: the driver keeps a compile cache of its own from run to run.
        for number in random.sample(range(5 * 10**6), 1 + PROGRAMS):
            ours.append(seconds_to_output(in_notebook, kernel, number))
            theirs.append(seconds_to_output(with_nvcc, folder, number))
    peer = "nvcc, build and run"
    return [
        faster(TITLE, ours[1:], peer, theirs[1:], times=8),
        faster("the same, a notebook's first", ours[:1], peer, theirs[:1]),
    ]
