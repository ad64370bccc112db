// image.h: what the worker must know of a loaded library and the loader does not tell, read from
// its ELF file. Addresses are those in this process.
#pragma once
#include <stdint.h>

#include "runtime/shared/error.h"

typedef struct {
    uintptr_t *word;
    intptr_t addend;
} Relocation;

// A symbol that the library reaches through relocations.
typedef struct {
    GArray *relocations;
    void *target; // What image_redirect last gave it; NULL before that.
    // If the library itself defines it, as data that can change; else NULL and 0.
    void *own_data;
    size_t own_bytes;
    bool is_thread_local; // Its target, and `own_data`, then hold the two words that lead to it.
} Import;

typedef struct {
    char *symbol;
    const void *marker;
    const void *function; // NULL if the symbol table lacks it.
} Stub;

// One that a value of the user's could lead to.
typedef struct {
    const char *symbol; // Interned.
    void *address;
    size_t bytes;
} Function;

typedef void ImageFunction(void);
typedef struct {
    ImageFunction **functions;
    size_t count;
} FunctionList;

typedef struct {
    uintptr_t base;
    uintptr_t code_begin, code_end;
    size_t mapped_bytes;
    GHashTable *imports; // Import by symbol.
    GArray *stubs;
    GArray *functions;
    ImageFunction *main; // NULL if it has none.
    FunctionList initialisers, finalisers;
    bool needs_other_libraries; // Than those of C and C++.
} Image;

// Reads `path`, which is loaded at `base`, and makes its relocated words writable. An image lasts
// as long as its library, which is for good.
bool image_read(Image *image, const char *path, uintptr_t base, Error *err);
// The symbols of the kernel stubs in a library that need not be loaded.
GPtrArray *image_list_stubs(const char *path);
// Lets the library whose file is in `bytes` load without the symbols and the libraries that
// `may_lack` accepts. False if it needs none of them.
bool image_weaken(char *bytes, size_t size, bool (*may_lack)(const char *name));
// Keeps the loader from running the constructors of the library whose file is in `bytes`.
void image_withhold_initialisers(char *bytes, size_t size);
// Points every use of `import` at `target`.
void image_redirect(Import *import, void *target);
