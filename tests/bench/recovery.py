"""The wait from interrupting an endless kernel to the next cell's answer, with arrays at stake."""

import time

from tests.bench.table import Row
from tests.client.harness import Kernel

ARRAYS, WORDS = 10, 2**28
TITLE = f"endless kernel, {ARRAYS * WORDS * 4 / 2**30:g} GiB of arrays: interrupt to next answer"
NEEDS_GPU = True
SPIN_S, TARGET_S = 1, 2

DEFINITIONS = """
// An odd factor, so that no two words of the arrays are alike.
__host__ __device__ unsigned pattern(long at) { return (at + 1) * 2654435761u; }
__global__ void spin(volatile int *stop) { while (!*stop) {} }
__global__ void count_intact(const unsigned *words, long n, long first, unsigned long long *count) {
    unsigned long long mine = 0;
    for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += words[i] == pattern(first + i);
    atomicAdd(count, mine);
}
%array int stop[1] = 1
%array unsigned long long intact[1]
"""
SPIN = "spin<<<1, 32>>>(stop);"
NEXT_CELL = """
unsigned word;
cudaMemcpy(&word, data0, sizeof word, cudaMemcpyDeviceToHost);
assert(word == pattern(0));
"""
READ_COUNT = """
unsigned long long counted;
cudaMemcpy(&counted, intact, sizeof counted, cudaMemcpyDeviceToHost);
counted"""


def for_each_array(line):
    return "\n".join(line.format(f"data{at}", WORDS, at * WORDS) for at in range(ARRAYS))


def seconds_to_recover(kernel):
    kernel.ok(SPIN)  # It ends this time, and is compiled by the next.
    kernel.ok("cudaMemset(stop, 0, sizeof(int));")
    request = kernel.client.execute(SPIN)
    time.sleep(SPIN_S)
    start = time.perf_counter()
    kernel.interrupt()
    stopped = kernel.collect(request)
    assert stopped.ename == "KeyboardInterrupt", stopped
    kernel.ok(NEXT_CELL)
    return time.perf_counter() - start


def measure(folder):
    with Kernel(folder) as kernel:
        kernel.ok(DEFINITIONS + for_each_array("%array unsigned {}[{}] = pattern({}L + i)"))
        seconds = seconds_to_recover(kernel)
        count = for_each_array("count_intact<<<1024, 256>>>({}, {}, {}, intact);")
        damaged = ARRAYS * WORDS - int(kernel.ok(count + READ_COUNT).value)
    assert damaged == 0, f"{damaged} words were damaged"
    verdict = "met" if seconds <= TARGET_S else "MISSED"
    return [Row(TITLE, f"{seconds:.2f} s", "", "every byte intact", f"{TARGET_S} s", verdict)]
