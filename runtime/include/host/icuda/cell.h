// cell.h: what the generated text of a host unit is written in.
#pragma once
#include <exception>
#include <new>
#include <type_traits>

#include "abi.h"
#include "element.h"

// A kernel's stub keeps its name and its address: it is never inlined, cloned or merged.
#define ICUDA_KERNEL __attribute__((__noipa__))
// A stub's body. The worker finds each marker in the symbol table, where its name holds the stub's.
#define ICUDA_STUB(...)                                                                            \
    static char icuda_stub;                                                                        \
    (::icuda::Stub{&icuda_stub, __builtin_return_address(0)})(__VA_ARGS__)
// Weak and visible, so that every use goes through a relocation that the worker can patch.
#define ICUDA_BIND(symbol) __asm__(symbol) __attribute__((__weak__, __visibility__("default")))
// Steps are never merged, so that each keeps its own lines.
#define ICUDA_STEP_OF(type) __attribute__((__no_icf__)) static type
#define ICUDA_STEP ICUDA_STEP_OF(void)
#define ICUDA_EXPORT __attribute__((__visibility__("default")))
#define ICUDA_DEVICE_ONLY                                                                          \
    __attribute__((__error__("a __device__ function cannot be called from host code")))

namespace icuda {

// What a probe function tells of a declaration.
template <class T, size_t Alignment> struct Type {
    using type = T;
    static constexpr size_t alignment = Alignment;
};

struct Stub {
    const char *marker;
    const void *caller;

    template <class... Parameters> void operator()(Parameters &...parameters) const {
        void *arguments[] = {(void *)__builtin_addressof(parameters)..., nullptr};
        const size_t sizes[] = {sizeof(Parameters)..., 0};
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
        icuda_launch_per_thread(marker, caller, arguments, sizes, sizeof...(Parameters));
#else
        icuda_launch(marker, caller, arguments, sizes, sizeof...(Parameters));
#endif
    }
};

template <class T> void destroy(void *storage) {
    using Item = std::remove_cv_t<std::remove_all_extents_t<T>>;
    for (size_t i = sizeof(T) / sizeof(Item); i > 0; i--)
        static_cast<Item *>(storage)[i - 1].~Item();
}

// Makes the storage of a reference refer to `value`. A temporary is moved to the heap, since it
// must last as long as the notebook's variable does.
template <class T> void refer(void *storage, T &value) {
    *static_cast<T **>(storage) = __builtin_addressof(value);
}
template <class T> void refer(void *storage, T &&value) {
    *static_cast<T **>(storage) = new T(static_cast<T &&>(value));
}

using Run = void(void *storage);

// Statements that come to their end without a `return` say so with this.
inline void go_on(void *end) {
    *static_cast<bool *>(end) = true;
}

template <auto body> void may_return(void *) {
    bool goes_on = false;
    int status = 0;
    if constexpr (std::is_void_v<decltype(body(nullptr))>)
        body(&goes_on);
    else
        status = body(&goes_on);
    if (!goes_on)
        icuda_returned(status);
}

constexpr IcudaStep statements(Run *run, const char *file, int line) {
    IcudaStep step{};
    step.run = run;
    step.file = file;
    step.line = line;
    return step;
}

template <class T>
constexpr IcudaStep variable(Run *run, const char *file, int line, const char *symbol) {
    using Stored = std::conditional_t<std::is_reference_v<T>, void *, T>;
    IcudaStep step = statements(run, file, line);
    step.symbol = symbol;
    step.type_name = type_name<std::remove_reference_t<T>>;
    step.is_reference = std::is_reference_v<T>;
    step.size = sizeof(Stored);
    step.alignment = alignof(Stored);
    constexpr IcudaScalar scalar =
        NumbersOf<std::remove_cv_t<std::remove_all_extents_t<Stored>>>::scalar;
    step.only_numbers = scalar != ICUDA_OPAQUE && scalar != ICUDA_U64; // That may be a uintptr_t.
    if constexpr (!std::is_trivially_destructible_v<Stored>)
        step.destroy = destroy<Stored>;
    if constexpr (std::is_pointer_v<T>)
        step.pointee = element_of<std::remove_pointer_t<T>>();
    return step;
}

constexpr IcudaStep aligned(size_t alignment, IcudaStep step) {
    step.alignment = alignment > step.alignment ? alignment : step.alignment;
    return step;
}

// The pointer that %array declares.
template <class T>
constexpr IcudaStep array_variable(Run *run, const char *file, int line, const char *symbol) {
    IcudaStep step = variable<T>(run, file, line, symbol);
    step.owns_array = true;
    return step;
}

// `T a[n]`, where `length` gives n.
template <class T>
constexpr IcudaStep sized_variable(Run *run, const char *file, int line, const char *symbol,
                                   size_t (*length)()) {
    IcudaStep step = variable<T>(run, file, line, symbol);
    step.length = length;
    step.pointee = {};
    return step;
}

} // namespace icuda

// The worker is C and cannot catch, so it enters cell code through this.
extern "C" ICUDA_EXPORT __attribute__((__used__)) inline void icuda_enter(icuda::Run *run,
                                                                          void *storage) {
    try {
        run(storage);
    } catch (const std::exception &exception) {
        icuda_uncaught(exception.what());
    } catch (const char *text) {
        icuda_uncaught(text);
    } catch (...) {
        icuda_uncaught(nullptr);
    }
}
