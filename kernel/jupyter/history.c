#include "kernel/jupyter/history.h"

#include <glib.h>

#include "runtime/shared/json.h"

// Nothing is kept between runs of the kernel, so there is one session. A query may also call it 0.
enum { SESSION_NUMBER = 1 };

typedef struct {
    int number;
    GRefString *code, *result; // Interned, so a cell that is run again takes no more text.
} Entry;

struct History {
    GArray *entries;
};

static void entry_clear(void *data) {
    Entry *entry = data;
    g_ref_string_release(entry->code);
    g_clear_pointer(&entry->result, g_ref_string_release);
}

History *history_new(void) {
    History *history = g_new(History, 1);
    history->entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(history->entries, entry_clear);
    return history;
}

void history_free(History *history) {
    g_array_unref(history->entries);
    g_free(history);
}

void history_add(History *history, int number, const char *code, const char *result) {
    Entry entry = {number, g_ref_string_new_intern(code),
                   result ? g_ref_string_new_intern(result) : NULL};
    g_array_append_val(history->entries, entry);
}

static bool in_range(const Entry *entry, const json_t *query) {
    int64_t session = json_get_int(query, "session"), stop = json_get_int(query, "stop");
    return (session == 0 || session == SESSION_NUMBER) &&
           entry->number >= json_get_int(query, "start") && (stop == 0 || entry->number < stop);
}

static bool is_wanted(const Entry *entry, const json_t *query) {
    const char *access = json_get_string(query, "hist_access_type");
    const char *pattern = json_get_string(query, "pattern");
    if (g_str_equal(access, "range"))
        return in_range(entry, query);
    if (g_str_equal(access, "search") && *pattern)
        return g_pattern_match_simple(pattern, entry->code);
    return true;
}

static json_t *entry_to_json(const Entry *entry, bool with_result) {
    json_t *text = json_text(entry->code);
    if (with_result)
        text = json_pack("[o, s?]", text, entry->result);
    return json_pack("[i, i, o]", SESSION_NUMBER, entry->number, text);
}

json_t *history_query(const History *history, const json_t *query) {
    bool limited = json_is_integer(json_object_get(query, "n"));
    int64_t room = limited ? json_get_int(query, "n") : INT64_MAX;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    json_t *found = json_array();
    for (unsigned i = history->entries->len; i-- > 0 && room > 0;) {
        const Entry *entry = &g_array_index(history->entries, Entry, i);
        if (!is_wanted(entry, query))
            continue;
        if (json_get_bool(query, "unique") && !g_hash_table_add(seen, entry->code))
            continue;
        json_array_insert_new(found, 0, entry_to_json(entry, json_get_bool(query, "output")));
        room--;
    }
    return found;
}
