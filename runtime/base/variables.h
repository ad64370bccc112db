// variables.h: the worker's table of live top-level variables. Safe from any thread: each answer
// is a copy, whose texts last for good, and whose name is NULL if there is no such variable.
#pragma once
#include "runtime/shared/messages.h"

void variables_put(Variable variable); // In place of any of that name.
void variables_remove(const char *name);
Variable variables_find(const char *name);
GArray *variables_list(void); // A new array of them all, oldest first.
// Those whose bytes may hold an address. `visit` must not use this table.
void variables_visit_holders(void (*visit)(const Variable *, void *), void *context);
// The oldest pointer variable whose value is now `address`.
Variable variables_pointing_at(uint64_t address);
// The variable whose own storage holds `address`.
Variable variables_holding(uint64_t address);

// The C++ spelling of a type, or of a reference to it.
char *variables_spell_type(IcudaTypeName *type_name, bool is_reference);
// With an interned type.
Element variables_describe_element(const IcudaElement *element);
