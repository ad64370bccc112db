// fill.h: what the host and the device both know of `%array T name[...] = expression`. NVRTC
// compiles it too, so it includes no system header.
#pragma once

typedef struct {
    long count;
    long extents[4];
} IcudaFillShape;

#ifndef __CUDACC_RTC__
// The key of the next array whose expression calls randu() or randn().
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((visibility("default"))) void
    icuda_random_key(unsigned long long *seed, unsigned *array);
#endif

#ifdef __cplusplus
#include "random.h"

#if defined(__CUDACC_RTC__) || defined(__NVCC__)
#define ICUDA_BOTH_SIDES __host__ __device__
#else
#define ICUDA_BOTH_SIDES
#endif

namespace icuda {

template <class T> struct Writable { using type = T; };
template <class T> struct Writable<const T> : Writable<T> {};

// The argument of a fill kernel, which walks the memory in a grid-stride loop.
template <class T> struct Fill : IcudaFillShape {
    typename Writable<T>::type *data;

#if defined(__CUDACC_RTC__) || defined(__NVCC__)
    __device__ long first() const {
        return (long)blockIdx.x * blockDim.x + threadIdx.x;
    }
    __device__ long stride() const {
        return (long)gridDim.x * blockDim.x;
    }
    // Splits a position in memory into indices, one at a call, from the fastest axis.
    __device__ long take_index(unsigned long &rest, int axis) const {
        unsigned long before = rest;
        rest /= extents[axis];
        return before - rest * extents[axis];
    }
#endif
};

#ifndef __CUDACC_RTC__
inline RandomKey random_key_next() {
    RandomKey key = {};
    icuda_random_key(&key.seed, &key.array);
    return key;
}
#endif

namespace conversions {

// The highest level that compiles is taken.
template <int N> struct Level : Level<N - 1> {};
template <> struct Level<0> {};

template <bool> struct Require {};
template <> struct Require<true> { using type = int; };

template <class T, class V>
ICUDA_BOTH_SIDES auto to(const V &value, bool, Level<2>) -> decltype(static_cast<T>(value)) {
    return static_cast<T>(value);
}

// A vector type is made of two to four lanes x, y, z and w, or of x alone, and of nothing else.
template <class T, class V, class Lane = decltype(T::x), int Lanes = sizeof(T) / sizeof(Lane),
          typename Require<Lanes <= 4>::type = 0>
ICUDA_BOTH_SIDES auto to(const V &value, bool is_complex, Level<1>)
    -> decltype(void(static_cast<Lane>(value)), T()) {
    T vector{};
    vector.x = static_cast<Lane>(value);
    if (is_complex)
        return vector;
    if constexpr (Lanes > 1)
        vector.y = vector.x;
    if constexpr (Lanes > 2)
        vector.z = vector.x;
    if constexpr (Lanes > 3)
        vector.w = vector.x;
    return vector;
}

template <class T, class V> ICUDA_BOTH_SIDES T to(const V &value, bool, Level<0>) {
    return value; // Not reached but as a compile error, which names both types.
}

} // namespace conversions

// `value` as an element. A number fills every lane of a vector type. cuComplex is another name for
// float2, so only `IsComplex` can say that a number is the real part alone.
template <class T, bool IsComplex = false, class V>
ICUDA_BOTH_SIDES typename Writable<T>::type convert(const V &value) {
    return conversions::to<typename Writable<T>::type>(value, IsComplex, conversions::Level<2>());
}

} // namespace icuda
#undef ICUDA_BOTH_SIDES
#endif
