// summary.h: the kernels that reduce an array too large to copy to what its preview shows.
#pragma once
#include "narrow_floats.h"
#include "summary_abi.h"

// Partials, bins or pixels. It comes with the module, so a preview needs no allocation.
__device__ IcudaPartial icuda_results[ICUDA_SUMMARY_TILES];

namespace icuda::summary {

struct Bool {
    unsigned char bits;
};

using icuda::value_of;
template <class T> __device__ T value_of(T stored) {
    return stored;
}
__device__ inline int value_of(Bool stored) {
    return stored.bits != 0;
}

template <class T> __device__ unsigned long long bits_of(T stored) {
    unsigned long long bits = 0;
    memcpy(&bits, &stored, sizeof stored);
    return bits;
}

using Count = unsigned long long;

template <class T> struct Tally {
    using Value = decltype(value_of(T{}));
    static constexpr bool is_whole = Value(0.5) == 0;

    T min, max;
    bool has_finite;
    Count nans, infinities, minus_infinities, first_nan, first_infinity;
    decltype(IcudaPartial::low) low, high;

    __device__ void widen(T least, T most) {
        min = !has_finite || value_of(least) < value_of(min) ? least : min;
        max = !has_finite || value_of(most) > value_of(max) ? most : max;
        has_finite = true;
    }

    static __device__ void count(Count &total, Count &first, Count more, Count position) {
        first = more && (!total || position < first) ? position : first;
        total += more;
    }

    __device__ void add(T stored, Count position) {
        Value value = value_of(stored);
        if (value - value != 0) { // True of NaN and the infinities alone.
            count(nans, first_nan, value != value, position);
            count(infinities, first_infinity, value == value, position);
            minus_infinities += value < Value(0);
            return;
        }
        widen(stored, stored);
        if constexpr (is_whole && sizeof(T) == 8) {
            low.whole += (unsigned)value;
            high.whole += value >> 32;
        } else if constexpr (is_whole) {
            low.whole += value;
        } else if (sizeof(T) == 8 && fabs((double)value) > 1e200) {
            high.real += ldexp((double)value, -ICUDA_SUMMARY_SCALE);
        } else {
            low.real += (double)value;
        }
    }

    __device__ void merge(const Tally &other) {
        if (other.has_finite)
            widen(other.min, other.max);
        count(nans, first_nan, other.nans, other.first_nan);
        count(infinities, first_infinity, other.infinities, other.first_infinity);
        minus_infinities += other.minus_infinities;
        if constexpr (is_whole) {
            low.whole += other.low.whole;
            high.whole += other.high.whole;
        } else {
            low.real += other.low.real;
            high.real += other.high.real;
        }
    }
};

// One thread's places along one axis.
struct Run {
    Count count, position, position_step;
    long long offset, offset_step;
};

__device__ inline Run run_of(const IcudaAxis &axis, unsigned tile, unsigned thread) {
    unsigned cut = tile / axis.tile_step % axis.cuts;
    Count first = icuda_cut_start(&axis, cut) + thread / axis.thread_step % axis.threads;
    Count end = icuda_cut_start(&axis, cut + 1);
    return {first < end ? (end - first + axis.threads - 1) / axis.threads : 0,
            first * axis.position_step, axis.threads * axis.position_step,
            (long long)first * axis.stride_bytes, axis.threads * axis.stride_bytes};
}

template <class T, class Visit>
__device__ void walk_row(const Run &run, Count address, Count position, Visit &visit) {
    constexpr int batch = 8; // Loads in flight for each thread, which full bandwidth needs.
    Count left = run.count;
#pragma unroll 1
    for (; left >= batch; left -= batch) {
        T stored[batch];
#pragma unroll
        for (int i = 0; i < batch; i++, address += run.offset_step)
            stored[i] = *(const T *)address;
#pragma unroll
        for (int i = 0; i < batch; i++, position += run.position_step)
            visit(stored[i], position);
    }
#pragma unroll 1
    for (; left > 0; left--, address += run.offset_step, position += run.position_step)
        visit(*(const T *)address, position);
}

template <class T, int Axis, class Visit>
__device__ void walk_axis(const Run *runs, Count address, Count position, Visit &visit) {
    address += runs[Axis].offset;
    position += runs[Axis].position;
    if constexpr (Axis == 0) {
        walk_row<T>(runs[0], address, position, visit);
    } else {
#pragma unroll 1
        for (Count i = 0; i < runs[Axis].count; i++)
            walk_axis<T, Axis - 1>(runs, address + i * runs[Axis].offset_step,
                                   position + i * runs[Axis].position_step, visit);
    }
}

// Calls visit(number, position) for this thread's share of `tile`.
template <class T, class Visit>
__device__ void walk(const IcudaTiling &tiling, unsigned tile, unsigned thread, Visit visit) {
    Run runs[ICUDA_SUMMARY_RANK];
#pragma unroll
    for (int axis = 0; axis < ICUDA_SUMMARY_RANK; axis++)
        runs[axis] = run_of(tiling.axes[axis], tile, thread);
    walk_axis<T, ICUDA_SUMMARY_RANK - 1>(runs, tiling.base, 0, visit);
}

} // namespace icuda::summary

// A block for each tile, whose size is a power of two.
template <class T>
__global__ void __launch_bounds__(ICUDA_SUMMARY_THREADS) icuda_summarise(IcudaTiling tiling) {
    using namespace icuda::summary;
    __shared__ Tally<T> tallies[ICUDA_SUMMARY_THREADS];
    const unsigned thread = threadIdx.x;

    Tally<T> own = {};
    walk<T>(tiling, blockIdx.x, thread, [&](T stored, Count at) { own.add(stored, at); });
    tallies[thread] = own;
#pragma unroll 1
    for (unsigned width = blockDim.x / 2; width > 0; width /= 2) {
        __syncthreads();
        if (thread < width)
            tallies[thread].merge(tallies[thread + width]);
    }
    const Tally<T> &all = tallies[0];
    if (thread == 0)
        icuda_results[blockIdx.x] = {
            bits_of(all.min), bits_of(all.max),   all.nans, all.infinities, all.minus_infinities,
            all.first_nan,    all.first_infinity, all.low,  all.high};
}

// A block for each tile. It gives ICUDA_SUMMARY_BINS unsigned counts for each.
template <class T>
__global__ void __launch_bounds__(ICUDA_SUMMARY_THREADS)
    icuda_count_bins(IcudaTiling tiling, IcudaScale scale) {
    using namespace icuda::summary;
    __shared__ unsigned bins[ICUDA_SUMMARY_BINS];
    for (unsigned bin = threadIdx.x; bin < ICUDA_SUMMARY_BINS; bin += blockDim.x)
        bins[bin] = 0;
    __syncthreads();
    walk<T>(tiling, blockIdx.x, threadIdx.x, [&](T stored, Count) {
        auto value = value_of(stored);
        if (value - value == 0)
            atomicAdd(&bins[(int)icuda_scaled(&scale, (double)value)], 1u);
    });
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < ICUDA_SUMMARY_BINS; bin += blockDim.x)
        ((unsigned *)icuda_results)[blockIdx.x * ICUDA_SUMMARY_BINS + bin] = bins[bin];
}

// A thread for each tile, which becomes one byte.
template <class T>
__global__ void __launch_bounds__(ICUDA_SUMMARY_THREADS)
    icuda_shrink(IcudaTiling tiling, IcudaScale scale) {
    using namespace icuda::summary;
    const unsigned tile = blockIdx.x * blockDim.x + threadIdx.x;
    if (tile >= tiling.tiles)
        return;
    IcudaPixel pixel = {};
    walk<T>(tiling, tile, 0, [&](T stored, Count) {
        icuda_pixel_add(&pixel, icuda_scaled(&scale, (double)value_of(stored)));
    });
    ((unsigned char *)icuda_results)[tile] = icuda_pixel_level(&pixel);
}
