// files.h: what `load` and `%save` become on the host. Both C and C++ include it.
#pragma once
#include "arrays_abi.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// cuComplex is another name for float2, so only `is_complex` tells the two apart.
void *icuda_array_loaded(const IcudaArray *array, int is_complex, const char *path);
void icuda_save(IcudaOperand given, int is_complex, const char *path);

#pragma GCC visibility pop
#ifdef __cplusplus
}

#include "arrays.h"

namespace icuda {

inline const char *file_name(const char *text) {
    return text;
}

template <class Text> auto file_name(const Text &text) -> decltype(text.c_str()) {
    return text.c_str();
}

template <class T, bool IsComplex = false>
T *array_loaded(const char *name, char order, Extents extents, const char *path) {
    IcudaArray array = describe_array<T>(name, order, extents);
    return static_cast<T *>(icuda_array_loaded(&array, IsComplex, path));
}

} // namespace icuda
#endif
