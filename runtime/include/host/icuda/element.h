// element.h: describes a C++ type to the worker, as an element of an array.
#pragma once
#include <type_traits>
#include <typeinfo>

#include <cuda_runtime_api.h>

#include "abi.h"

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
#define ICUDA_FP8_TYPES(X)                                                                         \
    ICUDA_FP8_WIDTHS(X, e4m3, ICUDA_E4M3)                                                          \
    ICUDA_FP8_WIDTHS(X, e5m2, ICUDA_E5M2)                                                          \
    ICUDA_FP8_WIDTHS(X, e8m0, ICUDA_E8M0)
#define ICUDA_FP8_WIDTHS(X, format, scalar)                                                        \
    X(__nv_fp8_##format, scalar, 1)                                                                \
    X(__nv_fp8x2_##format, scalar, 2)                                                              \
    X(__nv_fp8x4_##format, scalar, 4)
#define ICUDA_DECLARE(name, scalar, lanes) struct name;
ICUDA_FP8_TYPES(ICUDA_DECLARE)
#undef ICUDA_DECLARE

namespace icuda {

template <class T> const char *type_name() {
    return typeid(T *).name();
}

// What numbers a type is made of. Anything without a specialisation is opaque.
template <IcudaScalar Scalar, int Lanes> struct Numbers {
    static constexpr IcudaScalar scalar = Scalar;
    static constexpr int lanes = Lanes;
};

template <class T> constexpr IcudaScalar scalar_of() {
    if constexpr (std::is_enum_v<T>) {
        return scalar_of<std::underlying_type_t<T>>();
    } else if constexpr (std::is_same_v<T, bool>) {
        return ICUDA_BOOL;
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
        return sizeof(T) == 4 ? ICUDA_F32 : ICUDA_F64;
    } else if constexpr (std::is_integral_v<T>) {
        constexpr bool is_signed = std::is_signed_v<T>;
        return sizeof(T) == 1   ? (is_signed ? ICUDA_I8 : ICUDA_U8)
               : sizeof(T) == 2 ? (is_signed ? ICUDA_I16 : ICUDA_U16)
               : sizeof(T) == 4 ? (is_signed ? ICUDA_I32 : ICUDA_U32)
               : sizeof(T) == 8 ? (is_signed ? ICUDA_I64 : ICUDA_U64)
                                : ICUDA_OPAQUE;
    } else {
        return ICUDA_OPAQUE;
    }
}

template <class T, class = void> struct NumbersOf : Numbers<scalar_of<T>(), 1> {};
// The complex types of std, cuda::std and thrust.
template <template <class> class Complex, class T>
struct NumbersOf<
    Complex<T>,
    std::enable_if_t<sizeof(static_cast<Complex<T> *>(nullptr)->imag()) * 2 == sizeof(Complex<T>)>>
    : Numbers<NumbersOf<T>::scalar, 2> {};
template <> struct NumbersOf<::__half> : Numbers<ICUDA_F16, 1> {};
template <> struct NumbersOf<::__half2> : Numbers<ICUDA_F16, 2> {};
template <> struct NumbersOf<::__nv_bfloat16> : Numbers<ICUDA_BF16, 1> {};
template <> struct NumbersOf<::__nv_bfloat162> : Numbers<ICUDA_BF16, 2> {};
template <> struct NumbersOf<::dim3> : Numbers<ICUDA_U32, 3> {};

#define ICUDA_VECTOR(name, scalar, lanes)                                                          \
    template <> struct NumbersOf<::name> : Numbers<scalar, lanes> {};
#define ICUDA_VECTORS(name, scalar)                                                                \
    ICUDA_VECTOR(name##1, scalar, 1)                                                               \
    ICUDA_VECTOR(name##2, scalar, 2)                                                               \
    ICUDA_VECTOR(name##3, scalar, 3)                                                               \
    ICUDA_VECTOR(name##4, scalar, 4)
#if CUDART_VERSION >= 13000 // It deprecates double4 and its kin for two alignments of each.
#define ICUDA_WIDE_VECTORS(name, scalar)                                                           \
    ICUDA_VECTORS(name, scalar)                                                                    \
    ICUDA_VECTOR(name##4_16a, scalar, 4)                                                           \
    ICUDA_VECTOR(name##4_32a, scalar, 4)
#else
#define ICUDA_WIDE_VECTORS ICUDA_VECTORS
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
ICUDA_VECTORS(char, ICUDA_I8)
ICUDA_VECTORS(uchar, ICUDA_U8)
ICUDA_VECTORS(short, ICUDA_I16)
ICUDA_VECTORS(ushort, ICUDA_U16)
ICUDA_VECTORS(int, ICUDA_I32)
ICUDA_VECTORS(uint, ICUDA_U32)
ICUDA_VECTORS(float, ICUDA_F32)
ICUDA_WIDE_VECTORS(long, ICUDA_I64)
ICUDA_WIDE_VECTORS(ulong, ICUDA_U64)
ICUDA_WIDE_VECTORS(longlong, ICUDA_I64)
ICUDA_WIDE_VECTORS(ulonglong, ICUDA_U64)
ICUDA_WIDE_VECTORS(double, ICUDA_F64)
#pragma GCC diagnostic pop
ICUDA_FP8_TYPES(ICUDA_VECTOR)
#undef ICUDA_FP8_TYPES
#undef ICUDA_FP8_WIDTHS
#undef ICUDA_WIDE_VECTORS
#undef ICUDA_VECTORS
#undef ICUDA_VECTOR

// 0 for void, functions and incomplete types.
template <class T, class = void> inline constexpr size_t size_if_known = 0;
template <class T>
inline constexpr size_t
    size_if_known<T, std::enable_if_t<std::is_object_v<T>, std::void_t<decltype(sizeof(T))>>> =
        sizeof(T);

// Ignores const and volatile.
template <class T> constexpr IcudaElement element_of() {
    using Plain = std::remove_cv_t<T>;
    return {type_name<Plain>, size_if_known<Plain>, NumbersOf<Plain>::scalar,
            NumbersOf<Plain>::lanes};
}

} // namespace icuda
