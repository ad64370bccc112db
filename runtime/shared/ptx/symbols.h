// symbols.h: the variables of a PTX module, and how their uses are moved to fixed addresses.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A new table from the symbol of each .global and .const variable of the module to its bytes.
GHashTable *ptx_variable_sizes(const char *ptx);

typedef struct {
    char *symbol;
    bool is_constant, is_managed;
    unsigned initialiser_hash; // 0 if it has none.
} PtxDefinedVariable;

// A new array of the .global and .const variables that the module defines.
GArray *ptx_list_variables(const char *ptx);

typedef struct {
    const char *symbol; // Of a variable in .global space.
    uint64_t address;
} PtxFixedAddress;

// A copy of `ptx` in which instructions and initialisers use these addresses for these symbols.
// Each declaration stays, no longer managed, so that its initial value can be read from the module;
// an array with no initialiser shrinks to one element.
char *ptx_fix_addresses(const char *ptx, const PtxFixedAddress *fixed, size_t count);
