// files.h: what `load` and `%save` become on the host. Both C and C++ include it.
#pragma once
#include "arrays_abi.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct {
    const char *path;
    const char *member; // The name of one array in a file of several, or "".
} IcudaFileName;

typedef struct {
    const char *name;
    IcudaOperand operand;
    int is_complex;
} IcudaSaved;

// cuComplex is another name for float2, so only `is_complex` tells the two apart.
void *icuda_array_loaded(const IcudaArray *array, int is_complex, IcudaFileName file);
void icuda_save(const IcudaSaved *arrays, size_t count, const char *path);

#pragma GCC visibility pop
#ifdef __cplusplus
}

#include "arrays.h"

namespace icuda {

inline const char *c_string(const char *text) {
    return text;
}

template <class Text> auto c_string(const Text &text) -> decltype(text.c_str()) {
    return text.c_str();
}

// Takes the arguments of load().
template <class Path, class Member = const char *>
auto file_name(const Path &path, const Member &member = "")
    -> decltype(IcudaFileName{icuda::c_string(path), icuda::c_string(member)}) {
    return {icuda::c_string(path), icuda::c_string(member)};
}

template <class T, bool IsComplex = false>
T *array_loaded(const char *name, char order, Extents extents, IcudaFileName file) {
    IcudaArray array = describe_array<T>(name, order, extents);
    return static_cast<T *>(icuda_array_loaded(&array, IsComplex, file));
}

template <size_t Count> void save(const IcudaSaved (&arrays)[Count], const char *path) {
    icuda_save(arrays, Count, path);
}

} // namespace icuda
#endif
