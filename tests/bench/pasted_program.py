"""The wait from pasting a whole program, never seen before, to its output."""

from functools import partial

from tests.bench import nvcc
from tests.bench.clients import Icuda
from tests.bench.race import LONG_PAUSE_S, new_number, race
from tests.bench.table import faster

TITLE = "a pasted program"
NEEDS_GPU = False
ROUNDS = 3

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


def new_program():
    """Its answer, and its text."""
    number = new_number()
    return 3 * number, PROGRAM.replace("ON_DEVICE", str(number)).replace("ON_HOST", str(number))


def in_notebook(kernel, every):
    every.append(kernel.seconds_to_print(*new_program()))
    return every[-1]


def with_nvcc(folder):
    answer, text = new_program()
    return nvcc.seconds_to_print(answer, folder, text)


def measure(folder):
    """With a shorter pause, nvcc would be timed while the next program's context is being made."""
    every = []
    with Icuda(folder) as kernel:
        ours, slow = partial(in_notebook, kernel, every), {"nvcc": partial(with_nvcc, folder)}
        seconds = race({"icuda": ours}, ROUNDS, LONG_PAUSE_S, slow)
    return [
        faster(TITLE, seconds["icuda"], nvcc.label(), seconds["nvcc"], times=10),
        faster("  a notebook's first, cold cache", every[:1], nvcc.label(), seconds["nvcc"]),
    ]
