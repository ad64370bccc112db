// summary.h: the kernel that finds the minimum, maximum and sum of an array too large to copy.
#pragma once
#include "summary_abi.h"

// [block][lane]. It comes with the module, so that a preview needs no memory on a full device.
__device__ IcudaPartial icuda_partials[ICUDA_SUMMARY_BLOCKS * 4];

namespace icuda::summary {

// Formats that have no arithmetic of their own here: cuda_fp16.h is slow to compile.
struct Half {
    unsigned short bits;
};
struct Bfloat {
    unsigned short bits;
};
struct Bool {
    unsigned char bits;
};

template <class T> __device__ T value_of(T stored) {
    return stored;
}
__device__ inline float value_of(Half stored) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
    return value;
}
__device__ inline float value_of(Bfloat stored) {
    return __uint_as_float((unsigned)stored.bits << 16);
}
__device__ inline int value_of(Bool stored) {
    return stored.bits != 0;
}

template <class T> __device__ unsigned long long bits_of(T stored) {
    unsigned long long bits = 0;
    memcpy(&bits, &stored, sizeof stored);
    return bits;
}

template <class T> struct Tally {
    T min, max;
    unsigned long long finite, nans, infinities;
    double sum, huge_sum;

    __device__ void widen(T low, T high) {
        if (!finite || value_of(low) < value_of(min))
            min = low;
        if (!finite || value_of(high) > value_of(max))
            max = high;
    }

    __device__ void add(T stored) {
        auto value = value_of(stored);
        if (value - value != 0) { // True of NaN and the infinities alone.
            nans += value != value;
            infinities += value == value;
            return;
        }
        widen(stored, stored);
        finite++;
        if (sizeof(T) == sizeof(double) && fabs((double)value) > 1e200)
            huge_sum += ldexp((double)value, -ICUDA_SUMMARY_SCALE);
        else
            sum += (double)value;
    }

    __device__ void merge(const Tally &other) {
        if (other.finite)
            widen(other.min, other.max);
        finite += other.finite;
        nans += other.nans;
        infinities += other.infinities;
        sum += other.sum;
        huge_sum += other.huge_sum;
    }
};

template <class T> __device__ T load(const IcudaNumbers &numbers, unsigned long long at) {
    unsigned long long address = numbers.base;
    int axis = 0;
    for (; axis < numbers.rank - 1; at /= numbers.extents[axis++])
        address += at % numbers.extents[axis] * numbers.stride_bytes[axis];
    return *(const T *)(address + at * numbers.stride_bytes[axis]);
}

template <class T> __device__ Tally<T> scan(const IcudaNumbers &numbers) {
    constexpr int batch = 8; // Loads in flight for each thread, which full bandwidth needs.
    const unsigned long long step = (unsigned long long)gridDim.x * blockDim.x;
    unsigned long long at = blockIdx.x * blockDim.x + threadIdx.x;
    Tally<T> tally = {};
    for (; numbers.rank == 1 && at + (batch - 1) * step < numbers.count; at += batch * step) {
        T stored[batch];
#pragma unroll
        for (int i = 0; i < batch; i++)
            stored[i] = *(const T *)(numbers.base + (at + i * step) * numbers.stride_bytes[0]);
#pragma unroll
        for (int i = 0; i < batch; i++)
            tally.add(stored[i]);
    }
#pragma unroll 1
    for (; at < numbers.count; at += step)
        tally.add(load<T>(numbers, at));
    return tally;
}

} // namespace icuda::summary

template <class T>
__global__ void __launch_bounds__(ICUDA_SUMMARY_THREADS) icuda_summarise(IcudaNumbers numbers) {
    using namespace icuda::summary;
    constexpr int last_width = 12;
    __shared__ Tally<T> tallies[ICUDA_SUMMARY_THREADS];
    const int thread = threadIdx.x;

    tallies[thread] = scan<T>(numbers);
    __syncthreads();
#pragma unroll 1
    for (int width = ICUDA_SUMMARY_THREADS / 2; width >= last_width; width /= 2) {
        if (thread < width)
            tallies[thread].merge(tallies[thread + width]);
        __syncthreads();
    }
    if (thread >= numbers.lanes)
        return;
    Tally<T> all = tallies[thread];
#pragma unroll 1
    for (int other = thread + numbers.lanes; other < last_width; other += numbers.lanes)
        all.merge(tallies[other]);
    icuda_partials[blockIdx.x * numbers.lanes + thread] = {
        bits_of(all.min), bits_of(all.max), all.finite,  all.nans,
        all.infinities,   all.sum,          all.huge_sum};
}
