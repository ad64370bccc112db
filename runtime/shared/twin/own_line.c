#include "runtime/shared/twin/own_line.h"

#include "runtime/shared/places.h"

const PtxLocation *own_line_find(const json_t *places, const PtxLocation *location) {
    for (; location; location = location->inlined_at) {
        g_autofree char *place = places_describe(places, location->file, location->line);
        if (place)
            return location;
    }
    return NULL;
}

char *own_line_describe(const json_t *places, const PtxLocation *location) {
    location = own_line_find(places, location);
    return location ? places_describe(places, location->file, location->line) : NULL;
}
