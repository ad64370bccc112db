#include "runtime/memory/pointer_names.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/json.h"

// The first group is the pointer, if the first argument is `&name` or `&name.member` after casts.
#define ALLOCATING_CALL                                                                            \
    "\\bcuda(?:Malloc\\w*|HostAlloc)\\s*(?:<[^>]*>)?\\s*\\("                                       \
    "(?:(?:\\s|\\([\\w\\s:]+\\*[\\s*]*\\)|\\w+_cast\\s*<[^>]*>|\\()*&[\\s(]*"                      \
    "(\\w+(?:(?:\\.|->)\\w+)*)[\\s)]*,)?"

typedef struct {
    GPtrArray *names; // For each call in the line: interned, or NULL.
    size_t allocations;
} Line;

static GMutex lock;
static json_t *texts;
static GHashTable *lines; // By position.
static GHashTable *names; // By address.

void pointer_names_start(json_t *sources) {
    lines = g_hash_table_new(g_str_hash, g_str_equal);
    names = g_hash_table_new(NULL, NULL);
    texts = json_incref(sources);
}

static char *text_at(const char *where) {
    const char *colon = strrchr(where, ':');
    if (!colon)
        return g_strdup("");
    g_autofree char *label = g_strndup(where, (size_t)(colon - where));
    const char *line = json_get_string(texts, label);
    for (long number = strtol(colon + 1, NULL, 10); number > 1 && *line; number--)
        line += strcspn(line, "\n") + (strchr(line, '\n') != NULL);
    char *text = g_strndup(line, strcspn(line, "\n")), *comment = strstr(text, "//");
    if (comment)
        *comment = '\0';
    return text;
}

// Several calls in a line take turns, unless a branch may skip some.
static GPtrArray *read_names(const char *where) {
    g_autofree char *text = text_at(where);
    g_autoptr(GRegex) call = g_regex_new(ALLOCATING_CALL, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GPtrArray *found = g_ptr_array_new();
    for (g_regex_match(call, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_ptr_array_add(found, name && *name ? (char *)g_intern_string(name) : NULL);
    }
    if (found->len > 1 &&
        g_regex_match_simple("\\b(if|else|for|while|case)\\b|\\?|/\\*", text, G_REGEX_RAW, 0))
        g_ptr_array_set_size(found, 0);
    return found;
}

void pointer_names_note(const char *where, uint64_t address) {
    if (!texts)
        return;
    g_mutex_lock(&lock);
    Line *line = g_hash_table_lookup(lines, where);
    if (!line) {
        line = g_new(Line, 1);
        *line = (Line){read_names(where), 0};
        g_hash_table_insert(lines, g_strdup(where), line);
    }
    guint calls = line->names->len;
    g_hash_table_insert(names, (void *)address,
                        calls ? line->names->pdata[line->allocations++ % calls] : NULL);
    g_mutex_unlock(&lock);
}

const char *pointer_names_find(uint64_t address) {
    if (!texts)
        return NULL;
    g_mutex_lock(&lock);
    const char *name = g_hash_table_lookup(names, (void *)address);
    g_mutex_unlock(&lock);
    return name;
}
