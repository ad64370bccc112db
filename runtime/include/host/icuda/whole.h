// whole.h: what the generated text needs beyond cell.h when nvcc compiles both sides at once.
#pragma once
#include "cell.h"

extern "C" cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                  void *stream);

// Before the arguments of a kernel whose configuration the worker has pushed.
#define ICUDA_AS_PUSHED(kernel)                                                                    \
    ::icuda::Pushed icuda_pushed;                                                                  \
    kernel<<<icuda_pushed.grid, icuda_pushed.block, icuda_pushed.shared_bytes,                     \
             icuda_pushed.stream>>>

// Before a constant array or struct, of which each side has a copy.
#ifdef __CUDA_ARCH__
#define ICUDA_ON_EACH_SIDE __device__
#else
#define ICUDA_ON_EACH_SIDE
#endif

namespace icuda {

struct Pushed {
    dim3 grid, block;
    size_t shared_bytes = 0;
    cudaStream_t stream = nullptr;

    Pushed() {
        __cudaPopCallConfiguration(&grid, &block, &shared_bytes, &stream);
    }
};

// The variable behind nvcc's stand-in for it on the host.
template <class T> T &on_device(T &shadow) {
    void *address = nullptr;
    cudaGetSymbolAddress(&address, shadow);
    return *static_cast<T *>(address);
}

template <class T, Run *Make> void make_and_drop(void *) {
    alignas(T) char storage[sizeof(T)];
    Make(storage);
    destroy<T>(storage);
}

// A function with a __device__ lambda in it cannot have a deduced type, so it tells a variable's
// type by instantiating Teller<Key, T>, after which Told<Key> is T.
template <class Key> struct Secret { friend auto icuda_tell(Secret); };
template <class Key, class T> struct Teller {
    static_assert(sizeof(Secret<Key>)); // Unless it is complete first, the nvcc of 12.2 crashes.
    friend auto icuda_tell(Secret<Key>) {
        return Type<T, alignof(T)>();
    }
};
template <class Key> using Told = typename decltype(icuda_tell(Secret<Key>()))::type;

} // namespace icuda
