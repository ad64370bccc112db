"""Edits of kernels whose headers take seconds to read."""

from functools import partial

from tests.bench import nvcc, sample
from tests.bench.clients import Icuda
from tests.bench.race import after_pause, new_number
from tests.bench.table import faster

TITLE = "a kernel with heavy headers"
NEEDS_GPU = False
LATER_EDITS, PAUSE_S = 3, 0.3

# Each leaves OFFSET plus the number of threads that it summed over in every element.
COOPERATIVE_GROUPS = """
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
__global__ void scale(int n, float a, float *y) {
    auto tile = cg::tiled_partition<32>(cg::this_thread_block());
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 1;
    for (int step = 16; step > 0; step /= 2) sum += tile.shfl_xor(sum, step);
    if (i < n) y[i] = sum + OFFSET;
}
"""
BLOCK_REDUCE = """
#include <cub/block/block_reduce.cuh>
__global__ void scale(int n, float a, float *y) {
    using Reduce = cub::BlockReduce<int, 256>;
    __shared__ Reduce::TempStorage storage;
    __shared__ int total;
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = Reduce(storage).Sum(1);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    if (i < n) y[i] = total + OFFSET;
}
"""
KERNELS = {"cooperative groups": (COOPERATIVE_GROUPS, 32), "cub::BlockReduce": (BLOCK_REDUCE, 256)}


def edited(source, threads):
    offset = new_number()
    return source.replace("OFFSET", str(offset)), threads + offset


def in_notebook(kernel, source, threads):
    definition, answer = edited(source, threads)
    return kernel.seconds_to_print(answer, definition + sample.launch())


def with_nvcc(folder, source, threads):
    definition, answer = edited(source, threads)
    text = nvcc.program(definition, sample.ALLOCATE + sample.launch())
    return nvcc.seconds_to_print(answer, folder, text)


def measure(folder):
    """nvcc goes last: between two edits, its seconds would be a gift to work in the background."""
    with Icuda(folder) as kernel:
        kernel.ok(sample.ALLOCATE)
        for name, workload in KERNELS.items():
            ours = partial(in_notebook, kernel, *workload)
            first, *later = (after_pause(ours, PAUSE_S) for _ in range(1 + LATER_EDITS))
            theirs = [after_pause(partial(with_nvcc, folder, *workload), PAUSE_S)]
            yield faster(f"{name}: the first version", [first], nvcc.label(), theirs)
            yield faster("  the second", later[:1], nvcc.label(), theirs, times=8)
            yield faster("  later ones", later[1:], nvcc.label(), theirs, times=8)
