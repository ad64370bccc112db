// sites.h: the places in a kernel that can make a finding, and the user's lines that they are on.
#pragma once
#include "runtime/shared/ptx/module.h"
#include "runtime/shared/twin/access.h"
#include "runtime/shared/twin/pointers.h"

// Which variable each register of a function holds an address in. The answer is the same at every
// instruction, so it holds across branches and loops.

typedef enum {
    ORIGIN_UNSET,
    ORIGIN_PLAIN,    // A number, or an address that came from memory or a parameter.
    ORIGIN_VARIABLE, // An address that was made from that of one variable.
    ORIGIN_MIXED,    // It owes something to a variable's address, but need not lie in it.
    ORIGIN_DRIVER,   // An address that the driver gave, such as that of a grid's barrier.
} OriginKind;

typedef struct {
    OriginKind kind;
    const PtxVariable *variable;
    // The part of it that is meant. All of a function's local arrays are one variable, its frame.
    size_t start, bytes;
} Origin;

typedef struct Origins Origins;

Origins *origins_trace(const PtxFunction *function);
void origins_free(Origins *origins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Origins, origins_free)
Origin origins_of(const Origins *origins, const PtxOperand *operand);

typedef enum {
    SITE_GLOBAL,   // Its bounds are those of an allocation.
    SITE_GENERIC,  // The same, unless it turns out to be in shared or local memory.
    SITE_VARIABLE, // Its bounds are its origin's, and it records an offset from their start.
    SITE_BLOCK,    // The same, for all of the block's shared memory.
    SITE_ALIGNED,  // Its bounds are unknown.
    SITE_TRUSTED,  // It is the driver's or the maths library's, or reads a parameter. No test.
    SITE_RANK,     // The block of a cluster that an access goes to, which it records.
    SITE_ASSERT,   // Its origin is the text of the expression, if that is known.
    SITE_TRAP,
} SiteKind;

typedef struct {
    SiteKind kind;
    CheckedAccess access; // For an assert or a trap, only its `instruction`.
    Origin origin;
    SourceSet sources; // Of one that may be in global memory; else empty.
    int map;           // The source of the access's tensor map, or -1.
    unsigned number, line;
} CheckSite;

typedef struct {
    GArray *all;       // Of CheckSite, by number.
    GHashTable *lines; // From a line's name to its number.
} Sites;

Sites sites_new(void);
void sites_clear(Sites *sites);
// Numbers the site and keeps a copy. Asserts and traps share no line with accesses.
void sites_add(Sites *sites, const json_t *places, CheckSite *site);
