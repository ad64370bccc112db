// python.h: what the cells that kernel/session/python.c writes for a Python client become on the
// host. Both C and C++ include it.
#pragma once
#include "arrays_abi.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// Where a value from Python goes: a kernel's parameter, or a variable.
typedef struct {
    IcudaElement element; // Of what it points to, if it is a pointer.
    int is_pointer, is_const;
} IcudaParameter;

// Stores the value that has this place among those of the last ASK_GIVE.
void icuda_python_given(size_t index, IcudaParameter parameter, void *to);
// Readies the answer to the next ASK_COLLECT.
void icuda_python_lend(IcudaOperand given, int is_complex);
// Makes a kernel known to ASK_CALL. `names` has its parameters', as far as the source shows them.
void icuda_python_offer(const char *name, const void *kernel, const IcudaParameter *parameters,
                        size_t count, const char *names);

#pragma GCC visibility pop
#ifdef __cplusplus
}

#include "element.h"

namespace icuda {

template <class T> constexpr IcudaParameter parameter_of() {
    using Pointee = std::remove_all_extents_t<std::remove_pointer_t<T>>;
    if constexpr (std::is_pointer_v<T>)
        return {element_of<Pointee>(), 1, std::is_const_v<Pointee>};
    else
        return {element_of<T>(), 0, 0};
}

template <class T> T given(size_t index) {
    T value;
    icuda_python_given(index, parameter_of<T>(), &value);
    return value;
}

template <class... T> void offer(const char *name, void (*kernel)(T...), const char *names) {
    const IcudaParameter parameters[] = {parameter_of<T>()..., {}};
    icuda_python_offer(name, reinterpret_cast<const void *>(kernel), parameters, sizeof...(T),
                       names);
}

} // namespace icuda
#endif
