#include "runtime/worker/mpi_buffers.h"

#include <dlfcn.h>

#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/worker/stand_ins.h"
#include "runtime/worker/substitutes.h"

enum { MPI_BAD_BUFFER = 1 }; // MPI_ERR_BUFFER, in both Open MPI and MPICH.

typedef struct {
    const char *names; // A pattern for what follows "MPI_" or "MPI_I", in either case.
    int buffers[2];    // Their places among the arguments.
} Calls;

static const Calls calls[] = {
    {"[sbr]?send|m?recv|sendrecv_replace|bcast|put|get|accumulate|win_create", {0, 0}},
    {"(all)?reduce|(ex)?scan|reduce_scatter(_block)?", {0, 1}},
    {"(all)?gatherv?|scatter|alltoall|(un)?pack", {0, 3}},
    {"scatterv|alltoall[vw]", {0, 4}},
    {"sendrecv", {0, 5}},
};

// An MPI that cannot be asked is trusted on a GPU.
static bool reaches_device(const StandIn *stand_in) {
    if (!device_if_open()->runs_nvidia_libraries)
        return false;
    Dl_info library;
    void *handle = dladdr(stand_in->original, &library)
                       ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    int (*is_aware)(void) = NULL;
    *(void **)&is_aware = handle ? dlsym(handle, "MPIX_Query_cuda_support") : NULL;
    return !is_aware || is_aware();
}

static void describe(const char *call, const Allocation *allocation, Error *err) {
    g_autofree char *label = allocation_label(allocation);
    error_set(err, ERROR_INVALID_ACCESS, "%s is given a device pointer, into %s, and %s", call,
              label,
              device_if_open()->runs_nvidia_libraries ? "this MPI is not CUDA-aware"
                                                      : "no MPI can reach the CPU device's memory");
    running_add_place(err, 0);
    error_add_line(err, "  Give it a host array, and move the data with cudaMemcpy.");
}

static int call_checked(const StandIn *stand_in, const uint64_t *arguments) {
    const Calls *row = stand_in->data;
    for (size_t i = 0; i < G_N_ELEMENTS(row->buffers); i++) {
        uint64_t buffer = arguments[row->buffers[i]];
        const Allocation *allocation = memory_find(buffer);
        if (allocation && allocation_is_host_visible(allocation))
            substitutes_touch((const void *)buffer,
                              1); // Another rank may read it by a system call.
        if (!allocation || allocation_is_host_visible(allocation) || reaches_device(stand_in))
            continue;
        Error err = {0};
        describe(stand_in->symbol, allocation, &err);
        running_fail(&err);
        return MPI_BAD_BUFFER;
    }
    return stand_in_call(stand_in->original, arguments);
}

static void *checked_version(const Library *library, const char *symbol) {
    for (size_t i = 0; g_str_has_prefix(symbol, "MPI_") && i < G_N_ELEMENTS(calls); i++) {
        g_autofree char *pattern = g_strdup_printf("^MPI_I?(%s)(_init)?$", calls[i].names);
        if (g_regex_match_simple(pattern, symbol, G_REGEX_CASELESS, 0))
            return stand_in_new(&(StandIn){call_checked, g_intern_string(symbol),
                                           dlsym(library->handle, symbol), &calls[i]});
    }
    return NULL;
}

void mpi_buffers_apply(const Library *library) {
    GHashTableIter imports;
    g_hash_table_iter_init(&imports, library->image.imports);
    for (void *symbol, *import; g_hash_table_iter_next(&imports, &symbol, &import);) {
        void *checked = checked_version(library, symbol);
        if (checked)
            image_redirect(import, checked);
    }
}
