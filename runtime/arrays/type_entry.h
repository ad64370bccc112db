// type_entry.h: an element's type in the debugging information of a library, which the kernel
// process builds for the purpose.
#pragma once
#include <elfutils/libdw.h>

#include "runtime/arrays/view.h"

typedef struct {
    Dwarf *dwarf; // NULL if the type was not found.
    int fd;
    Dwarf_Die user; // Something that has the type as its DW_AT_type.
} TypeEntry;

// Fails only for an interrupt.
bool type_entry_find(const Element *element, TypeEntry *entry, Error *err);
void type_entry_clear(TypeEntry *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TypeEntry, type_entry_clear)
