"""Whether the CPU device's memory grows with the grid."""

from tests.bench.table import Row
from tests.client.harness import Kernel

TITLE = "CPU device: peak memory"
NEEDS_GPU = False
SMALL_GRID, HUGE_GRID = 2**8, 2**18
SLACK_MIB = 1

CELL = r"""
__global__ void count_blocks(unsigned *count) {
    __shared__ unsigned ones[256];
    ones[threadIdx.x] = 1;
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(count, ones[255]);
}
unsigned *count, counted;
cudaMalloc(&count, sizeof counted);
cudaMemset(count, 0, sizeof counted);
count_blocks<<<BLOCKS, 256>>>(count);
cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost);
char line[256];
FILE *status = fopen("/proc/self/status", "r");
while (fgets(line, sizeof line, status))
    if (strncmp(line, "VmHWM:", 6) == 0) printf("%u %d\n", counted, atoi(line + 6));
fclose(status);
"""


def worker_peak_mib(folder, blocks):
    with Kernel(folder, {"ICUDA_DEVICE": "cpu"}) as kernel:
        printed = kernel.ok(CELL.replace("BLOCKS", str(blocks))).stdout
    counted, peak_kib = map(int, printed.splitlines()[-1].split())
    assert counted == blocks, f"{counted} of {blocks} blocks ran"
    return peak_kib / 1024


def measure(folder):
    small, huge = (worker_peak_mib(folder, blocks) for blocks in (SMALL_GRID, HUGE_GRID))
    return [
        Row(
            f"{TITLE}, {HUGE_GRID} blocks",
            f"{huge:.1f} MiB",
            f"{small:.1f} MiB ({SMALL_GRID} blocks)",
            f"{huge - small:+.1f} MiB",
            f"within {SLACK_MIB} MiB",
            "met" if huge - small <= SLACK_MIB else "MISSED",
        )
    ]
