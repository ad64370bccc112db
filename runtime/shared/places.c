#include "runtime/shared/places.h"

#include <glib.h>
#include <string.h>

#include "runtime/shared/json.h"

void places_add(json_t *places, const char *file, const char *label, int offset) {
    json_object_set_new(places, file,
                        json_pack("{s:o, s:i}", "label", json_text(label), "offset", offset));
}

char *places_describe(const json_t *places, const char *file, int line) {
    while (file) {
        const json_t *place = json_object_get(places, file);
        if (place)
            return g_strdup_printf("%s:%d", json_get_string(place, "label"),
                                   line + (int)json_get_int(place, "offset"));
        const char *slash = strchr(file, '/');
        file = slash ? slash + 1 : NULL;
    }
    return NULL;
}
