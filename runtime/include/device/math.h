// NVRTC itself has the functions for float and double. This adds the constants, and C++'s rule
// that integer or mixed arguments are taken as double.
#pragma once
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_Ef ((float)M_E)
#define M_LOG2Ef ((float)M_LOG2E)
#define M_LOG10Ef ((float)M_LOG10E)
#define M_LN2f ((float)M_LN2)
#define M_LN10f ((float)M_LN10)
#define M_PIf ((float)M_PI)
#define M_PI_2f ((float)M_PI_2)
#define M_PI_4f ((float)M_PI_4)
#define M_1_PIf ((float)M_1_PI)
#define M_2_PIf ((float)M_2_PI)
#define M_2_SQRTPIf ((float)M_2_SQRTPI)
#define M_SQRT2f ((float)M_SQRT2)
#define M_SQRT1_2f ((float)M_SQRT1_2)

#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 4 // It lacks the builtin.
constexpr float icuda_infinity = 1.0f / 0.0f, icuda_negative_nan = 0.0f / 0.0f;
#define INFINITY (+icuda_infinity)
#define NAN (-icuda_negative_nan)
#else
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)

typedef float float_t;
typedef double double_t;

namespace icuda {
// Has a type for the arithmetic types alone, so that half and the user's types keep their
// overloads.
template <class T> struct Promoted {};
#define ICUDA_PROMOTE(T)                                                                           \
    template <> struct Promoted<T> { using type = double; };
ICUDA_PROMOTE(bool)
ICUDA_PROMOTE(char)
ICUDA_PROMOTE(signed char)
ICUDA_PROMOTE(unsigned char)
ICUDA_PROMOTE(short)
ICUDA_PROMOTE(unsigned short)
ICUDA_PROMOTE(int)
ICUDA_PROMOTE(unsigned)
ICUDA_PROMOTE(long)
ICUDA_PROMOTE(unsigned long)
ICUDA_PROMOTE(long long)
ICUDA_PROMOTE(unsigned long long)
ICUDA_PROMOTE(float)
ICUDA_PROMOTE(double)
#undef ICUDA_PROMOTE
} // namespace icuda

#define ICUDA_AS_DOUBLE(T) typename icuda::Promoted<T>::type
#define ICUDA_UNARY(name)                                                                          \
    template <class A, class = ICUDA_AS_DOUBLE(A)> __device__ inline auto name(A a) {              \
        return name((double)a);                                                                    \
    }
#define ICUDA_BINARY(name)                                                                         \
    template <class A, class B, class = ICUDA_AS_DOUBLE(A), class = ICUDA_AS_DOUBLE(B)>            \
    __device__ inline double name(A a, B b) {                                                      \
        return name((double)a, (double)b);                                                         \
    }
ICUDA_UNARY(acos)
ICUDA_UNARY(acosh)
ICUDA_UNARY(asin)
ICUDA_UNARY(asinh)
ICUDA_UNARY(atan)
ICUDA_UNARY(atanh)
ICUDA_UNARY(cbrt)
ICUDA_UNARY(ceil)
ICUDA_UNARY(cos)
ICUDA_UNARY(cosh)
ICUDA_UNARY(erf)
ICUDA_UNARY(erfc)
ICUDA_UNARY(exp)
ICUDA_UNARY(exp2)
ICUDA_UNARY(expm1)
ICUDA_UNARY(fabs)
ICUDA_UNARY(floor)
ICUDA_UNARY(ilogb)
ICUDA_UNARY(lgamma)
ICUDA_UNARY(llrint)
ICUDA_UNARY(llround)
ICUDA_UNARY(log)
ICUDA_UNARY(log10)
ICUDA_UNARY(log1p)
ICUDA_UNARY(log2)
ICUDA_UNARY(logb)
ICUDA_UNARY(lrint)
ICUDA_UNARY(lround)
ICUDA_UNARY(nearbyint)
ICUDA_UNARY(rint)
ICUDA_UNARY(round)
ICUDA_UNARY(sin)
ICUDA_UNARY(sinh)
ICUDA_UNARY(sqrt)
ICUDA_UNARY(tan)
ICUDA_UNARY(tanh)
ICUDA_UNARY(tgamma)
ICUDA_UNARY(trunc)
ICUDA_UNARY(isfinite)
ICUDA_UNARY(isinf)
ICUDA_UNARY(isnan)
ICUDA_UNARY(signbit)
ICUDA_BINARY(atan2)
ICUDA_BINARY(copysign)
ICUDA_BINARY(fdim)
ICUDA_BINARY(fmax)
ICUDA_BINARY(fmin)
ICUDA_BINARY(fmod)
ICUDA_BINARY(hypot)
ICUDA_BINARY(nextafter)
ICUDA_BINARY(pow)
ICUDA_BINARY(remainder)

template <class A, class B, class C, class = ICUDA_AS_DOUBLE(A), class = ICUDA_AS_DOUBLE(B),
          class = ICUDA_AS_DOUBLE(C)>
__device__ inline double fma(A a, B b, C c) {
    return fma((double)a, (double)b, (double)c);
}
template <class A, class = ICUDA_AS_DOUBLE(A)> __device__ inline double ldexp(A a, int exponent) {
    return ldexp((double)a, exponent);
}
#undef ICUDA_AS_DOUBLE
#undef ICUDA_UNARY
#undef ICUDA_BINARY
