#include "runtime/base/variables.h"

#include <glib.h>
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

json_t *variables_all(void) {
    static json_t *table;
    if (g_once_init_enter(&table))
        g_once_init_leave(&table, json_object());
    return table;
}

void variables_put(json_t *record) {
    const char *name = json_get_string(record, "name");
    variables_remove(name); // So that the new record is the youngest.
    json_object_set_new(variables_all(), name, record);
}

void variables_remove(const char *name) {
    json_object_del(variables_all(), name);
}

const json_t *variables_find(const char *name) {
    return json_object_get(variables_all(), name);
}

const json_t *variables_pointing_at(uint64_t address) {
    const char *name;
    json_t *record;
    json_object_foreach (variables_all(), name, record) {
        const void *storage = (const void *)(uintptr_t)json_get_int(record, "address");
        if (json_object_get(record, "element") && memcmp(storage, &address, sizeof address) == 0)
            return record;
    }
    return NULL;
}

char *variables_spell_type(IcudaTypeName *type_name, bool is_reference) {
    // The name is a pointer's: a P, then the mangled type.
    g_autofree char *mangled = g_strconcat(is_reference ? "R" : "", type_name() + 1, NULL);
    return text_demangle_type(mangled);
}

json_t *variables_describe_element(const IcudaElement *element) {
    g_autofree char *type = variables_spell_type(element->type_name, false);
    return json_pack("{s:o, s:I, s:i, s:i}", "type", json_text(type), "size",
                     (json_int_t)element->size, "scalar", element->scalar, "lanes", element->lanes);
}
