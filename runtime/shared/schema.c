#include "runtime/shared/schema.h"

#include <math.h>
#include <string.h>

#include "runtime/shared/json.h"

typedef Bytes List; // Any LIST is laid out so.

void *store_keep(Store *store, void *block) {
    store->blocks = g_slist_prepend(store->blocks, block);
    return block;
}

json_t *store_keep_json(Store *store, json_t *value) {
    store->values = g_slist_prepend(store->values, value);
    return value;
}

void store_keep_list(Store *store, void *list, GArray *array) {
    List items = {.count = array->len};
    items.at = store_keep(store, g_array_free(array, false));
    memcpy(list, &items, sizeof items);
}

void store_clear(Store *store) {
    for (const GSList *link = store->values; link; link = link->next)
        json_decref(link->data);
    g_slist_free(store->values);
    g_slist_free_full(store->blocks, g_free);
    *store = (Store){0};
}

static Field item_of(const Field *list) {
    size_t size = list->kind == FIELD_INTEGERS ? sizeof(int64_t) : list->size;
    return (Field){list->key, 0, size, list->item_kind, 0, list->inner};
}

static json_t *pack(const Field *field, const void *at) {
    switch (field->kind) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)at);
    case FIELD_INTEGER:
        return json_integer(field->size == sizeof(int) ? *(const int *)at : *(const int64_t *)at);
    case FIELD_REAL: // JSON has no NaN.
        return isfinite(*(const double *)at) ? json_real(*(const double *)at)
                                             : json_sprintf("%g", *(const double *)at);
    case FIELD_TEXT:
        return *(char *const *)at ? json_text(*(char *const *)at) : json_null();
    case FIELD_CHARS:
        return json_text(at);
    case FIELD_JSON:
        return *(json_t *const *)at ? json_incref(*(json_t *const *)at) : json_null();
    case FIELD_BYTES: {
        const Bytes *bytes = at;
        g_autofree char *text = g_base64_encode((const guchar *)bytes->at, bytes->count);
        return json_string_nocheck(text);
    }
    case FIELD_STRUCT:
        return schema_pack(field->inner, at);
    default:
        break;
    }
    Field item = item_of(field);
    List list = {at, field->size / item.size};
    if (field->kind == FIELD_LIST)
        memcpy(&list, at, sizeof list);
    json_t *items = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(items, pack(&item, list.at + i * item.size));
    return items;
}

json_t *schema_pack(const Field *table, const void *value) {
    json_t *object = json_object();
    for (const Field *field = table; field && field->key; field++)
        json_object_set_new_nocheck(object, field->key,
                                    pack(field, (const char *)value + field->offset));
    return object;
}

static bool unpack(const Field *field, json_t *json, void *at, Store *store, Error *err);

static bool unpack_items(const Field *field, const json_t *json, char *at, Store *store,
                         Error *err) {
    Field item = item_of(field);
    size_t count = json_array_size(json);
    if (field->kind == FIELD_LIST) {
        char *items = store_keep(store, g_malloc0_n(count, item.size));
        memcpy(at, &(List){items, count}, sizeof(List));
        at = items;
    } else if (count * item.size != field->size) {
        return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!unpack(&item, json_array_get(json, i), at + i * item.size, store, err))
            return false;
    return json_is_array(json);
}

static bool unpack(const Field *field, json_t *json, void *at, Store *store, Error *err) {
    const char *text = json_string_value(json);
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)at = json_is_true(json);
        return json_is_boolean(json);
    case FIELD_INTEGER:
        if (field->size == sizeof(int))
            *(int *)at = (int)json_integer_value(json);
        else
            *(int64_t *)at = json_integer_value(json);
        return json_is_integer(json);
    case FIELD_REAL:
        *(double *)at = text ? g_ascii_strtod(text, NULL) : json_number_value(json);
        return text || json_is_number(json);
    case FIELD_TEXT:
        *(const char **)at = text ? store_keep(store, g_strdup(text)) : NULL;
        return text || json_is_null(json);
    case FIELD_CHARS:
        g_strlcpy(at, text ? text : "", field->size);
        return text;
    case FIELD_JSON:
        *(json_t **)at = json_is_null(json) ? NULL : store_keep_json(store, json_incref(json));
        return json;
    case FIELD_BYTES:
        ((Bytes *)at)->at =
            store_keep(store, g_base64_decode(text ? text : "", &((Bytes *)at)->count));
        return text;
    case FIELD_STRUCT:
        return json_is_object(json) && schema_unpack(field->inner, json, at, store, err);
    default:
        return unpack_items(field, json, at, store, err);
    }
}

// Only a process that cell code has damaged sends such a message.
bool schema_unpack(const Field *table, const json_t *json, void *value, Store *store, Error *err) {
    for (const Field *field = table; field && field->key; field++) {
        Error inner = {0};
        if (unpack(field, json_object_get(json, field->key), (char *)value + field->offset, store,
                   &inner))
            continue;
        return inner.kind ? error_move(err, &inner)
                          : error_set(err, ERROR_HOST_CRASH,
                                      "a message between icuda's processes has no valid \"%s\"",
                                      field->key);
    }
    return true;
}
