"""Whether the timing table reads what events read around the same kernel, built by nvcc."""

from tests.bench import nvcc
from tests.bench.table import agrees
from tests.client.harness import Kernel

TITLE = "a kernel's time in the table"
NEEDS_GPU = True
ROUNDS = 3

# Some 300 us on an H100.
DEFINITIONS = """
#include <algorithm>
const int blocks = 1024, threads = 256, steps = 40000, launches = 301;
__global__ void iterate(float *y, int count, float a) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = i;
    for (int step = 0; step < count; step++) value = a * value + 1;
    y[i] = value;
}
"""
ALLOCATE = """
float *y;
cudaMalloc(&y, blocks * threads * sizeof(float));
"""
LAUNCH = "iterate<<<blocks, threads>>>(y, steps, 0.5f);"
LOOP = f"for (int i = 0; i < launches; i++) {LAUNCH}"
LOOP_WITH_EVENTS = r"""
cudaEvent_t start[launches], stop[launches];
float ms[launches];
for (int i = 0; i < launches; i++) cudaEventCreate(&start[i]), cudaEventCreate(&stop[i]);
for (int i = 0; i < launches; i++) {
    cudaEventRecord(start[i]);
    LAUNCH
    cudaEventRecord(stop[i]);
}
cudaDeviceSynchronize();
for (int i = 0; i < launches; i++) cudaEventElapsedTime(&ms[i], start[i], stop[i]);
std::sort(ms, ms + launches);
printf("%g\n", ms[launches / 2]);
return cudaGetLastError() != cudaSuccess;
""".replace("LAUNCH", LAUNCH)


def measure(folder):
    program = nvcc.build(folder, DEFINITIONS, ALLOCATE + LOOP_WITH_EVENTS)
    ours, theirs = [], []
    with Kernel(folder) as kernel:
        kernel.ok(DEFINITIONS + ALLOCATE)
        for _ in range(ROUNDS):
            (row,) = kernel.ok(LOOP).metadata["launches"]
            ours.append(row["median_us"] / 1e6)
            theirs.append(float(nvcc.run(program)) / 1e3)
    return [agrees(TITLE, ours, "events, nvcc build", theirs, within=0.03)]
