// library.h: the libraries that cells were compiled to. None is ever unloaded, because a variable
// may hold a pointer to its code, its vtables or its strings.
#pragma once
#include "runtime/include/host/icuda/abi.h"
#include "runtime/shared/image.h"

typedef void CellFunction(void *argument);

typedef struct Library {
    char *path;
    void *handle;
    Image image;
    const IcudaStep *steps;
    const IcudaObject *objects;                            // May be NULL.
    void (*enter)(CellFunction *function, void *argument); // Calls it, and catches what it throws.
    json_t *places;                                        // Those of its latest run.
    bool is_constructed;
    // For forwarding.c:
    char origin[33];
    bool has_traps;
} Library;

// The newest copy of `path`, which is loaded if there is none. NULL on failure. Unless the loader
// `constructs` it, its image's `initialisers` are still to be run.
Library *library_open(const char *path, bool constructs, Error *err);
// Loads one more copy of `path`, with data of its own.
Library *library_open_again(const char *path, bool constructs, Error *err);
// NULL if the library does not use `symbol`.
Import *library_import(const Library *library, const char *symbol);

// These two are safe in a signal handler.
// The library whose code holds `address`, or NULL.
Library *library_at(uintptr_t address);
// While the code of all libraries is not runnable, to enter it or to return to it faults.
void library_set_all_runnable(bool runnable);
