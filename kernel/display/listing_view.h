// listing_view.h: instructions with the user's source beside them, as display bundles.
#pragma once
#include "kernel/compile/listing.h"

typedef struct {
    const char *title;
    const json_t *sources; // From a label to its text.
    unsigned skipped;      // Lines to leave out at the start, since only so many are shown.
} ListingView;

json_t *listing_view(const ListingView *view, const Listing *listing);
// The changes, with a few lines around each. `steps` are listing_compare's.
json_t *listing_view_changes(const ListingView *view, const Listing *before, const Listing *after,
                             const char *steps);
