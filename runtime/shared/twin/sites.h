// sites.h: the places in a kernel that can make a finding, and the user's lines that they are on.
#pragma once
#include "runtime/shared/twin/access.h"
#include "runtime/shared/twin/origins.h"
#include "runtime/shared/twin/pointers.h"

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
