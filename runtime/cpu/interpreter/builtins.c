#include "runtime/cpu/interpreter/builtins.h"

#include <inttypes.h>

#include "runtime/cpu/interpreter/device_heap.h"
#include "runtime/cpu/interpreter/device_printf.h"

static uint64_t call_vprintf(Warp *warp, const Op *op, unsigned lane, const uint64_t *arguments) {
    return (uint32_t)device_printf(warp, op, lane, arguments[0], arguments[1]);
}

static uint64_t call_assertfail(Warp *warp, const Op *op, unsigned lane,
                                const uint64_t *arguments) {
    g_autofree char *expression = device_string(warp, op, lane, arguments[0], SIZE_MAX);
    if (expression)
        warp_fail(warp, op, lane, cudaErrorAssert, ERROR_DEVICE_ASSERT, "fails assert(%s)",
                  expression);
    return 0;
}

static uint64_t call_malloc(G_GNUC_UNUSED Warp *warp, G_GNUC_UNUSED const Op *op,
                            G_GNUC_UNUSED unsigned lane, const uint64_t *arguments) {
    return device_heap_allocate(arguments[0], 1);
}

static uint64_t call_aligned_malloc(G_GNUC_UNUSED Warp *warp, G_GNUC_UNUSED const Op *op,
                                    G_GNUC_UNUSED unsigned lane, const uint64_t *arguments) {
    return device_heap_allocate(arguments[0], arguments[1]);
}

static uint64_t call_free(Warp *warp, const Op *op, unsigned lane, const uint64_t *arguments) {
    if (arguments[0] && !device_heap_free(arguments[0]))
        warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
                  "frees 0x%" PRIx64 ", which is already free or is not from device code's malloc",
                  arguments[0]);
    return 0;
}

static const Builtin builtins[] = {
    {"vprintf", call_vprintf}, {"__assertfail", call_assertfail},
    {"malloc", call_malloc},   {"__cuda_syscall_aligned_malloc", call_aligned_malloc},
    {"free", call_free},
};

const Builtin *builtins_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}
