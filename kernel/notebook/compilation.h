// compilation.h: a cell's items, built for both sides.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/unit/reach.h"

typedef struct {
    // `device` is NULL where there is no device code. On nvcc's route it is NULL too, `host` has
    // both sides, and the one result is both `library` and `module`.
    Reach *host, *device;
    json_t *library;  // The host's result, with its "places"; NULL if it has nothing to run.
    json_t *module;   // The device's, likewise.
    GPtrArray *stubs; // The library's stubs, by symbol.
    Unit source;      // Of `library`.
    char *thrust;     // The #include lines of Thrust, if `library` is built over them without nvcc.
    int64_t waited_us; // For the compilers; 0 if everything came from the cache.
} Compilation;

// Fills in `compilation`, which the caller clears whatever the outcome. Warnings about the cell's
// own text go to the user.
bool compilation_build(const Request *request, const Cell *cell, const Scope *staged,
                       Compilation *compilation, Error *err);
void compilation_clear(Compilation *compilation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Compilation, compilation_clear)

// Builds the host's library again, with debugging information for its types.
json_t *compilation_describe(const Request *request, const Compilation *compilation, Error *err);
// The same for a unit that has only one of the notebook's types.
json_t *compilation_describe_type(const Request *request, const char *spelling, Error *err);
// "nvrtc" or "nvcc".
const char *compilation_route(const Compilation *compilation);
// What the worker needs to run it, which is `store`'s.
RunSpec compilation_spec(const Compilation *compilation, Store *store);
// The compiler's rows for the kernels that the cell itself defines.
json_t *compilation_own_kernels(const Compilation *compilation);
