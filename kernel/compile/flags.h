// flags.h: nvcc's command-line flags, split between the tools that we run in its place.
#pragma once
#include "runtime/shared/error.h"

// Every list is NULL-terminated, and every folder absolute.
typedef struct {
    char **given; // As they were written, but for those folders. A comma inside one is `\,`.
    GPtrArray *host, *device;
    GString *definitions; // #define lines, for just after the prelude.
    GPtrArray *macros;    // All of -D, as "NAME" or "NAME=VALUE".
    GPtrArray *include_folders, *library_folders, *libraries;
    char *arch;         // "90" or "90a"; NULL leaves the choice to the device.
    GPtrArray *targets; // The architectures of the -gencode flags, spelt likewise.
    char *ccbin;        // NULL unless given. It only says which MPI is meant.
} Flags;

// NULL, with a UsageError, for a flag that is unknown or has a bad value.
Flags *flags_parse(const char *const *words, Error *err);
void flags_free(Flags *flags); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flags, flags_free)

// What to compile for, as "90" or "90a", when the device's compute capability is `device_arch`.
char *flags_choose_arch(const Flags *flags, int device_arch);

// Appends the #define line for what follows a -D.
void flags_write_define(GString *lines, const char *definition);

// The strings of one of the lists.
static inline const char *const *flags_list(const GPtrArray *list) {
    return (const char *const *)list->pdata;
}
