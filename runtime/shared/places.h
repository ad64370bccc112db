// places.h: from the file names that compilers see to the positions that users know.
//
// A unit gives each piece of user text a neutral file name, so that its text, and with it its cache
// key, is the same whichever cell number or line the piece came from. Its places are a JSON object
//     {"icuda@7": {"label": "In[3]", "offset": 4}, ...}
// which says that line 1 of "icuda@7" is In[3]:5. A unit that spells __FILE__ or __LINE__ uses the
// labels themselves as file names, with offset 0.
#pragma once
#include <jansson.h>
#include <stdint.h>

void places_add(json_t *places, const char *file, const char *label, int offset);
// "In[3]:5", or NULL if `file` holds no user text. A folder that a compiler put before the name is
// ignored.
char *places_describe(const json_t *places, const char *file, int line);
// The label and line of "In[3]:5". Both give NULL for a `place` that is.
char *places_split(const char *place, int *line);
// That line of the text that `sources` has under its label; NULL if it has none.
char *places_source_line(const json_t *sources, const char *place);

// Where in cell code a call came from: a return address, cheap to take and to store.
typedef uintptr_t Site;
