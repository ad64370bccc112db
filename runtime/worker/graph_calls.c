#include "runtime/worker/graph_calls.h"

#include <string.h>

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/worker/stand_ins.h"

#define PER_THREAD "_ptsz"

// Only the calls about streams mind which the default one is, and it is their first argument.
static int serve(const StandIn *stand_in, const uint64_t *given) {
    uint64_t arguments[STAND_IN_ARGUMENTS];
    memcpy(arguments, given, sizeof arguments);
    if (!arguments[0] && g_str_has_prefix(stand_in->symbol, "cudaStream") &&
        g_str_has_suffix(stand_in->symbol, PER_THREAD))
        arguments[0] = (uint64_t)cudaStreamPerThread;
    return (int)SERVE_AS(stand_in->symbol, 0,
                         (cudaError_t)stand_in_call(stand_in->original, arguments));
}

void *graph_calls_find(const char *symbol) {
    size_t cut = g_str_has_suffix(symbol, PER_THREAD) ? strlen(PER_THREAD) : 0;
    g_autofree char *name = g_strndup(symbol, strlen(symbol) - cut);
    void *own = (void *)(uintptr_t)cudart_find_own(name);
    return own ? stand_in_new(&(StandIn){serve, g_intern_string(symbol), own, NULL}) : NULL;
}
