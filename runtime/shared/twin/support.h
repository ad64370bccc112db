// support.h: the functions that a twin calls, and the registers that each of its own starts with.
#pragma once
#include "runtime/shared/twin/slice.h"
#include "runtime/shared/twin/twin_abi.h"

#define TWIN_ARGUMENT_SYMBOL "icuda_twin_argument"
#define TWIN_OFFSETS_SYMBOL "icuda_twin_offsets"

// What a site tells icuda_twin_examine(address, bytes, context, tag, site, line, mode). That
// returns the address of the TwinRange that holds the access, or records it and returns 0. The
// mode's low bits are the alignment, less one.
enum {
    TWIN_ALIGNMENT_MASK = 0xff,
    TWIN_FORESEEN = 1 << 8, // The host has said which array it is in, so any other is a stray.
    TWIN_SEARCHES = 1 << 9, // The address may yet be good. Without this, it is only recorded.
    TWIN_GENERIC = 1 << 10,
    TWIN_IN_FUNCTION = 1 << 11, // An earlier call may have counted this thread.
    TWIN_COUNTED = 1 << 12,
    TWIN_USES_SHIFT = 13, // What to add to the range's `uses`.
};

// For module scope, before the kernel's functions and after them. `offsets` are int64_t.
void support_define(const Slice *slice, size_t line_count, const GArray *offsets, GString *out);
// icuda_twin_resolve(address) gives the twin's function for the kernel's or its own, or else 0.
void support_define_resolver(const KernelFacts *facts, GString *out);
// For the start of a function: declares and sets twin_context, twin_tag, %twin_shared_begin and
// %twin_shared_end. A kernel hands the first two to the functions that it calls.
void support_enter(const Slice *slice, bool is_entry, GString *out);
// Tells the host why this thread ends before the kernel's would. It needs twin_wide.
void support_note_stop(TwinStop reason, GString *out);
// Sets the register `name`, which has 64 bits, to the size of a shared or other variable.
void support_find_size(const PtxVariable *variable, const char *name, GString *out);
