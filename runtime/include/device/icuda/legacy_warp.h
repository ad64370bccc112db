// The warp calls from before CUDA 9, which no current GPU has. They act on the lanes that are
// active, as they always did. As templates, they give way to a program's own versions.
#pragma once

#define ICUDA_LEGACY(modern)                                                                       \
    __attribute__((deprecated("current GPUs lack it; use " modern ", with the mask of the lanes "  \
                              "that take part"))) __device__ inline

#define ICUDA_SHUFFLE(name, Lane)                                                                  \
    template <class T> ICUDA_LEGACY(#name "_sync") auto name(T value, Lane lane, int width = 32) { \
        return name##_sync(__activemask(), value, lane, width);                                    \
    }
ICUDA_SHUFFLE(__shfl, int)
ICUDA_SHUFFLE(__shfl_up, unsigned)
ICUDA_SHUFFLE(__shfl_down, unsigned)
ICUDA_SHUFFLE(__shfl_xor, int)

// The compiler still declares the votes, and only the assembler refuses them.
#define ICUDA_VOTE(name, Result)                                                                   \
    ICUDA_LEGACY(#name "_sync") Result name##_without_mask(int predicate) {                        \
        return name##_sync(__activemask(), predicate);                                             \
    }
ICUDA_VOTE(__any, int)
ICUDA_VOTE(__all, int)
ICUDA_VOTE(__ballot, unsigned)
// With no parameters, so that a library's own `struct __any` is renamed with its constructor.
#define __any __any_without_mask
#define __all __all_without_mask
#define __ballot __ballot_without_mask

#undef ICUDA_VOTE
#undef ICUDA_SHUFFLE
#undef ICUDA_LEGACY
