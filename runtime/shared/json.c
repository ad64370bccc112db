#include "runtime/shared/json.h"

#include <glib.h>

json_t *json_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return json_string_nocheck(valid);
}

const char *json_get_string(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

int64_t json_get_int(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

bool json_get_bool(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}
