// sites.h: the places in a twin that can make a finding, and the user's lines that they are on.
#pragma once
#include "runtime/instrument/access.h"
#include "runtime/instrument/origins.h"

typedef enum {
    SITE_GLOBAL,   // Its bounds are in the table.
    SITE_GENERIC,  // The same, unless it turns out to be in shared or local memory.
    SITE_VARIABLE, // Its bounds are its origin's, and it records an offset from their start.
    SITE_BLOCK,    // The same, for all of the block's shared memory.
    SITE_ALIGNED,  // Its bounds are unknown.
    SITE_TRUSTED,  // Nothing is tested.
    SITE_ASSERT,   // Its origin is the text of the expression, if that is known.
    SITE_TRAP,
} SiteKind;

typedef struct {
    SiteKind kind;
    CheckedAccess access; // For an assert or a trap, only its `instruction`.
    Origin origin;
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
// `shared` has all the shared variables that the kernel uses, or is NULL if there may be more.
CheckSite sites_classify(const CheckedAccess *access, const Origins *origins,
                         const GPtrArray *shared);
