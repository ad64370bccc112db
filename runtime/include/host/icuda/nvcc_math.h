// nvcc_math.h: the mathematical functions that nvcc adds to the C library's for host code.
#pragma once
#include <math.h>

// As in CUDA, a signed and an unsigned argument compare as unsigned, and a NaN loses.
#define ICUDA_INTEGER_EXTREMES(Result, A, B)                                                       \
    inline Result min(A a, B b) {                                                                  \
        return (Result)a < (Result)b ? (Result)a : (Result)b;                                      \
    }                                                                                              \
    inline Result max(A a, B b) {                                                                  \
        return (Result)a > (Result)b ? (Result)a : (Result)b;                                      \
    }
#define ICUDA_EXTREMES(T)                                                                          \
    ICUDA_INTEGER_EXTREMES(T, T, T)                                                                \
    ICUDA_INTEGER_EXTREMES(unsigned T, unsigned T, unsigned T)                                     \
    ICUDA_INTEGER_EXTREMES(unsigned T, T, unsigned T)                                              \
    ICUDA_INTEGER_EXTREMES(unsigned T, unsigned T, T)
#define ICUDA_REAL_EXTREMES(Result, A, B)                                                          \
    inline Result min(A a, B b) {                                                                  \
        return fmin((Result)a, (Result)b);                                                         \
    }                                                                                              \
    inline Result max(A a, B b) {                                                                  \
        return fmax((Result)a, (Result)b);                                                         \
    }
#define ICUDA_NAMED_EXTREMES(prefix, T)                                                            \
    inline T prefix##min(T a, T b) {                                                               \
        return min(a, b);                                                                          \
    }                                                                                              \
    inline T prefix##max(T a, T b) {                                                               \
        return max(a, b);                                                                          \
    }
ICUDA_EXTREMES(int)
ICUDA_EXTREMES(long)
ICUDA_EXTREMES(long long)
ICUDA_REAL_EXTREMES(float, float, float)
ICUDA_REAL_EXTREMES(double, double, double)
ICUDA_REAL_EXTREMES(double, float, double)
ICUDA_REAL_EXTREMES(double, double, float)
ICUDA_NAMED_EXTREMES(u, unsigned)
ICUDA_NAMED_EXTREMES(ll, long long)
ICUDA_NAMED_EXTREMES(ull, unsigned long long)
#undef ICUDA_NAMED_EXTREMES
#undef ICUDA_REAL_EXTREMES
#undef ICUDA_EXTREMES
#undef ICUDA_INTEGER_EXTREMES

// The worker defines these (runtime/worker/host_math.c). Newer C libraries declare some too.
#define ICUDA_MATH(name)                                                                           \
    extern "C" double name(double) noexcept;                                                       \
    extern "C" float name##f(float) noexcept;                                                      \
    inline float name(float x) {                                                                   \
        return name##f(x);                                                                         \
    }
#pragma GCC visibility push(default)
extern "C" void sincospi(double x, double *sine, double *cosine) noexcept;
extern "C" void sincospif(float x, float *sine, float *cosine) noexcept;
ICUDA_MATH(rsqrt)
ICUDA_MATH(rcbrt)
ICUDA_MATH(sinpi)
ICUDA_MATH(cospi)
ICUDA_MATH(erfinv)
ICUDA_MATH(erfcinv)
ICUDA_MATH(erfcx)
ICUDA_MATH(normcdf)
ICUDA_MATH(normcdfinv)
#pragma GCC visibility pop
#undef ICUDA_MATH

inline void sincospi(float x, float *sine, float *cosine) {
    sincospif(x, sine, cosine);
}

inline void sincos(float x, float *sine, float *cosine) {
    sincosf(x, sine, cosine);
}
