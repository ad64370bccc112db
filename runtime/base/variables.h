// variables.h: the worker's table of live top-level variables. Reports take names from it.
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/include/host/icuda/abi.h"

// A record is {"name", "address", "size", "type", "element"}. "element" is there for a pointer
// alone, and is what it points to:
//     {"type": "float4", "size": 16, "scalar": IcudaScalar, "lanes": 4}
void variables_put(json_t *record); // Takes it, in place of any of that name.
void variables_remove(const char *name);
const json_t *variables_find(const char *name); // Borrowed; NULL if there is none.
// Borrowed object from name to record, oldest first.
json_t *variables_all(void);
// The oldest pointer variable whose value is now `address`, or NULL. Borrowed.
const json_t *variables_pointing_at(uint64_t address);
// A new reference to the variable whose own storage holds `address`, or NULL. Safe from any thread.
json_t *variables_holding(uint64_t address);

// The C++ spelling of a type, or of a reference to it.
char *variables_spell_type(IcudaTypeName *type_name, bool is_reference);
// A record's "element".
json_t *variables_describe_element(const IcudaElement *element);
