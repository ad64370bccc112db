// timeit.h: what %timeit and %%timeit become. Both C and C++ include it.
#pragma once
#include <stddef.h>

typedef struct {
    double value;
    int is_given;
} IcudaAmount;

typedef struct {
    IcudaAmount bytes, flops;
} IcudaAmounts;

typedef struct {
    int is_warm;
    IcudaAmounts amounts;
    const char *label; // NULL outside a loop.
} IcudaTimeit;

#ifdef __cplusplus
extern "C" {
#endif
// Times `run` and shows the figures. A failure ends the cell. `context` is a closure of references,
// and `frame` is the caller's frame address.
__attribute__((__visibility__("default"))) void icuda_timeit(const IcudaTimeit *options,
                                                             void (*run)(void *context),
                                                             void *context, size_t context_bytes,
                                                             void *frame);
// That of a cell's function or kernel, or NULL.
__attribute__((__visibility__("default"))) const char *icuda_function_name(const void *address);
#ifdef __cplusplus
}

#include "results.h"

// A block and a semicolon follow. The magic's text is for %export.
#define ICUDA_TIMEIT(text, ...)                                                                    \
    ::icuda::Timer{{__VA_ARGS__}, __builtin_frame_address(0)} << [&]() -> void

namespace icuda {

// `Label("line 3")(", n = ", n)` is a text that lasts until the next one, or the cell's result.
struct Label {
    explicit Label(const char *start) {
        icuda_result_begin();
        icuda_result_add(start);
    }
    template <class T> const Label &operator()(const char *before, const T &value) const {
        icuda_result_add(before);
        const char *name = nullptr;
        if constexpr (std::is_function_v<std::remove_pointer_t<T>>)
            name = icuda_function_name(reinterpret_cast<const void *>(value));
        if (name)
            icuda_result_add(name);
        else
            results::add(value, 0);
        return *this;
    }
    operator const char *() const {
        return icuda_result_text();
    }
};

struct Timer {
    IcudaTimeit options;
    void *frame;

    template <class Code> void operator<<(Code code) const {
        icuda_timeit(
            &options, [](void *context) { (*static_cast<Code *>(context))(); }, &code, sizeof code,
            frame);
    }
};

} // namespace icuda
#endif
