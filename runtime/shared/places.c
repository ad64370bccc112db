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

char *places_split(const char *place, int *line) {
    const char *colon = place ? strrchr(place, ':') : NULL;
    *line = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
    return colon ? g_strndup(place, (size_t)(colon - place)) : NULL;
}

char *places_source_line(const json_t *sources, const char *place) {
    int number;
    g_autofree char *label = places_split(place, &number);
    const char *line = label ? json_string_value(json_object_get(sources, label)) : NULL;
    for (; line && number > 1; number--)
        if ((line = strchr(line, '\n')))
            line++;
    return line && number == 1 ? g_strndup(line, strcspn(line, "\n")) : NULL;
}
