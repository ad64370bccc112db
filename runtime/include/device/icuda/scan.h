// scan.h: the kernel that reads two runs of memory for runtime/worker/measure/checkpoint.c.
#pragma once

// Both runs are aligned to 16 bytes. Sets `*found` if they differ, and writes nothing else.
__global__ void icuda_scan(const uint4 *a, const uint4 *b, unsigned long long bytes,
                           unsigned *found) {
    unsigned long long first = blockIdx.x * blockDim.x + threadIdx.x, whole = bytes / sizeof *a;
    unsigned bits = 0;
    for (unsigned long long i = first; i < whole; i += gridDim.x * blockDim.x) {
        uint4 x = a[i], y = b[i];
        bits |= (x.x ^ y.x) | (x.y ^ y.y) | (x.z ^ y.z) | (x.w ^ y.w);
    }
    unsigned long long tail = whole * sizeof *a + first;
    if (tail < bytes)
        bits |= ((const unsigned char *)a)[tail] ^ ((const unsigned char *)b)[tail];
    if (bits)
        *found = 1;
}
