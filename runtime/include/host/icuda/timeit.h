// timeit.h: what %timeit and %%timeit become. Both C and C++ include it.
#pragma once

typedef struct {
    double value;
    int is_given;
} IcudaAmount;

typedef struct {
    int is_warm;
    IcudaAmount bytes, flops;
} IcudaTimeit;

#ifdef __cplusplus
extern "C" {
#endif
// Times `run` and shows the figures. A failure ends the cell.
__attribute__((__visibility__("default"))) void
icuda_timeit(const IcudaTimeit *options, void (*run)(void *context), void *context);
#ifdef __cplusplus
}

// A block and a semicolon follow. The magic's text is for %export.
#define ICUDA_TIMEIT(text, ...) ::icuda::Timer{{__VA_ARGS__}} << [&]() -> void

namespace icuda {

struct Timer {
    IcudaTimeit options;

    template <class Code> void operator<<(Code code) const {
        icuda_timeit(
            &options, [](void *context) { (*static_cast<Code *>(context))(); }, &code);
    }
};

} // namespace icuda
#endif
