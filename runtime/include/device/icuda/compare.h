// compare.h: the kernel that compares two arrays too large to copy.
#pragma once
#define ICUDA_COMPARE_FUNCTION __device__ __forceinline__
#include "compare_rules.h"
#include "narrow_floats.h"

// These come with the module, so that a comparison needs no memory on a full device.
__device__ IcudaRun icuda_runs[ICUDA_COMPARE_RUNS];
__device__ IcudaTally icuda_tallies[ICUDA_COMPARE_BLOCKS];
__device__ unsigned long long icuda_map[ICUDA_COMPARE_MAP_SIDE * ICUDA_COMPARE_MAP_SIDE];

ICUDA_COMPARE_FUNCTION unsigned long long icuda_compare_load(unsigned long long at, unsigned size) {
    return size == 4   ? *(const unsigned *)at
           : size == 8 ? *(const unsigned long long *)at
           : size == 2 ? *(const unsigned short *)at
                       : *(const unsigned char *)at;
}

ICUDA_COMPARE_FUNCTION double icuda_compare_real(unsigned long long bits, IcudaReading reading) {
    if (reading == ICUDA_READ_F64)
        return __longlong_as_double((long long)bits);
    if (reading == ICUDA_READ_F32)
        return __uint_as_float((unsigned)bits);
    return reading == ICUDA_READ_F16    ? value_of(icuda::Half{(unsigned short)bits})
           : reading == ICUDA_READ_BF16 ? value_of(icuda::Bfloat{(unsigned short)bits})
           : reading == ICUDA_READ_E4M3 ? value_of(icuda::E4m3{(unsigned char)bits})
           : reading == ICUDA_READ_E5M2 ? value_of(icuda::E5m2{(unsigned char)bits})
                                        : value_of(icuda::E8m0{(unsigned char)bits});
}

__global__ void __launch_bounds__(ICUDA_COMPARE_THREADS)
    icuda_compare_arrays(IcudaCompareJob job, int has_map) {
    __shared__ IcudaTally tallies[ICUDA_COMPARE_THREADS];
    const unsigned long long step = (unsigned long long)gridDim.x * blockDim.x;
    IcudaTally tally = {};
    for (unsigned long long at = blockIdx.x * blockDim.x + threadIdx.x; at < job.count;
         at += step) {
        long long cell = icuda_compare_element(&job, icuda_runs, at, &tally);
        if (cell >= 0 && has_map)
            atomicAdd(&icuda_map[cell], 1ULL);
    }
    tallies[threadIdx.x] = tally;
    __syncthreads();
#pragma unroll 1
    for (unsigned width = ICUDA_COMPARE_THREADS / 2; width > 0; width /= 2) {
        if (threadIdx.x < width)
            icuda_compare_merge(&tallies[threadIdx.x], &tallies[threadIdx.x + width]);
        __syncthreads();
    }
    if (threadIdx.x == 0)
        icuda_tallies[blockIdx.x] = tallies[0];
}
