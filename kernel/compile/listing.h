// listing.h: one kernel's PTX or SASS, and that of the functions that it calls, in the user's names
// and positions.
#pragma once
#include "runtime/shared/error.h"

typedef enum { LISTING_HEADING, LISTING_LABEL, LISTING_DECLARATION, LISTING_INSTRUCTION } LineKind;

typedef struct {
    LineKind kind;
    const char *text;
    const char *place; // "In[3]:5", or NULL.
} ListingLine;

typedef struct {
    GArray *lines; // ListingLines.
    GStringChunk *strings;
    int instructions;
    // PTX alone tells these:
    int constant_bytes; // Of the __constant__ variables that the code names.
    int bound_threads;  // From __launch_bounds__, or 0.
} Listing;

// A module's code, read once for all its kernels.
typedef struct ListingReader ListingReader;

// `places` are the unit's (runtime/shared/places.h). SASS is the output of nvdisasm -c -gi.
ListingReader *listing_read_ptx(const char *text, const json_t *places);
ListingReader *listing_read_sass(const char *text, const json_t *places);
void listing_reader_free(ListingReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ListingReader, listing_reader_free)

Listing *listing_of(ListingReader *reader, const char *symbol);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

// The steps from one listing to the other, a character for each line: '=' kept, '-' removed and '+'
// added. The numbers of registers and labels, and code addresses, do not count.
char *listing_compare(const Listing *before, const Listing *after, int interrupt_fd, Error *err);
