// random.h: randu() and randn(). A value is Philox4x32-10 of the seed, the array's number, the
// element's place and the call's number, so it depends on no device, grid or memory order. NVRTC
// compiles this too and %export copies it, so it includes nothing.
#pragma once

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace icuda {

struct RandomKey {
    unsigned long long seed;
    unsigned array; // How many random arrays were made between the seed and this one.
};

// What randu() gives for an array of T, and its bound, which is still below 1 as a T.
template <class Number, int Digits> struct Resolution {
    using Real = Number;
    static constexpr int digits = Digits;
};
template <class T, class = void> struct ResolutionOf : Resolution<float, 24> {};
template <class T> struct ResolutionOf<T, decltype(void(T() % 1))> : Resolution<double, 53> {};
template <class T> struct ResolutionOf<T, decltype(void(T::x))> : ResolutionOf<decltype(T::x)> {};
template <> struct ResolutionOf<double> : Resolution<double, 53> {};
template <> struct ResolutionOf<::__half> : Resolution<float, 11> {};
template <> struct ResolutionOf<::__nv_bfloat16> : Resolution<float, 8> {};
template <> struct ResolutionOf<::__nv_fp8_e4m3> : Resolution<float, 4> {};
template <> struct ResolutionOf<::__nv_fp8_e5m2> : Resolution<float, 3> {};

template <class T> ResolutionOf<T> resolution_of(const volatile T *);

// The values of one element of an array of T.
template <class T> struct Random {
    using Limits = decltype(resolution_of((T *)nullptr));
    using Real = typename Limits::Real;
    struct Bits {
        unsigned long long first, second;
    };

    RandomKey key;
    long position; // In row-major order.
    unsigned calls;

    __device__ Bits next() {
        unsigned a = (unsigned)position, b = (unsigned)(position >> 32), c = calls++, d = key.array;
        unsigned low = (unsigned)key.seed, high = (unsigned)(key.seed >> 32);
        for (int pass = 0; pass < 10; pass++, low += 0x9e3779b9, high += 0xbb67ae85) {
            unsigned long long left = 0xd2511f53ULL * a, right = 0xcd9e8d57ULL * c;
            a = (unsigned)(right >> 32) ^ b ^ low;
            b = (unsigned)right;
            c = (unsigned)(left >> 32) ^ d ^ high;
            d = (unsigned)left;
        }
        return {(unsigned long long)a << 32 | b, (unsigned long long)c << 32 | d};
    }

    static __device__ Real fraction(unsigned long long bits) {
        constexpr int digits = sizeof(Real) == sizeof(float) ? 24 : 53;
        return (Real)(bits >> (64 - digits)) * (1 / (Real)(1ULL << digits));
    }

    __device__ Real uniform() {
        constexpr Real bound = 1 - 1 / (Real)(1ULL << Limits::digits);
        Real value = fraction(next().first);
        return value < bound ? value : bound;
    }

    // Box and Muller's. All 64 bits go into the radius, so that a float's tails are not cut short.
    __device__ Real normal() {
        Bits bits = next();
        Real tail = (Real)(bits.first | 1) * (Real)0x1p-64, angle = 2 * fraction(bits.second);
        return sqrt(-2 * log(tail)) * cospi(angle);
    }
};

} // namespace icuda
