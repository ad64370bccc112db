#include "kernel/source/cell/spelling.h"

#include <string.h>

#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"

// Built-in names

enum { SHORTEST_NAME = 3 };

static const char built_in_variables[] = "threadIdx blockIdx blockDim gridDim warpSize";

static void add_words(Mentions *names, const char *list) {
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    for (char **word = words; *word; word++)
        mentions_add(names, *word, MENTION_FREE);
}

// Parameters, members and locals are left out, and so are the headers' own macros.
static bool is_offered(const Token *token) {
    return token->kind == TOKEN_NAME && strlen(token->text) >= SHORTEST_NAME &&
           strpbrk(token->text, G_CSET_a_2_z) &&
           (token_in(token + 1, "( {") || g_str_has_prefix(token->text, "cuda"));
}

static void add_header(Mentions *names, const char *const *folders, const char *name,
                       GHashTable *read) {
    g_autofree char *text = NULL;
    if (!g_hash_table_add(read, g_strdup(name)))
        return;
    for (const char *const *folder = folders; *folder && !text; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        g_file_get_contents(path, &text, NULL, NULL);
    }
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, "", text ? text : "");
    for (const Token *token = tokens_span(tokens).begin; token->kind != TOKEN_END; token++) {
        g_autofree char *included =
            token_is_directive(token, "include") ? inclusion_header_name(token) : NULL;
        if (included && g_str_has_suffix(included, ".h")) {
            g_autofree char *inner = g_build_filename("crt", included, NULL);
            add_header(names, folders, included, read);
            add_header(names, folders, inner, read);
        } else if (is_offered(token)) {
            mentions_add(names, token->text, MENTION_FREE);
        }
    }
}

Mentions *spelling_list_built_ins(const char *const *include_folders) {
    Mentions *names = mentions_new();
    g_autoptr(GHashTable) read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    add_words(names, built_in_variables);
    add_words(names, token_keywords);
    add_header(names, include_folders, "cuda_runtime.h", read);
    return names;
}

// Distances

enum { LONGEST_NAME = 63, LETTERS_FOR_EACH_EDIT = 5, MOST_EDITS = 2, LONGEST_PLAIN_WORD = 8 };

// In lower case and without underscores. Returns its length.
static int fold(const char *name, char *folded) {
    int length = 0;
    for (; *name && length < LONGEST_NAME; name++)
        if (*name != '_')
            folded[length++] = g_ascii_tolower(*name);
    folded[length] = '\0';
    return length;
}

// The letters to add, drop, change or swap, or more than `limit`.
static int count_edits(const char *a, const char *b, int limit) {
    for (; *a && *a == *b; a++)
        b++;
    if (!*a || !*b)
        return (int)(strlen(a) + strlen(b));
    if (limit == 0)
        return 1;
    int dropped = count_edits(a + 1, b, limit - 1), added = count_edits(a, b + 1, limit - 1);
    int step = a[0] == b[1] && a[1] == b[0] ? 2 : 1;
    int changed = count_edits(a + step, b + step, limit - 1);
    return 1 + MIN(changed, MIN(dropped, added));
}

// Case and underscores only settle a tie. A plain word such as `device` is no slip for a
// `__device__`.
const char *spelling_find_nearest(const GPtrArray *names, const char *typed) {
    char folded[LONGEST_NAME + 1], other[LONGEST_NAME + 1];
    int length = fold(typed, folded), limit = MIN(length / LETTERS_FOR_EACH_EDIT, MOST_EDITS);
    bool is_plain_word =
        *typed != '_' && !g_str_has_suffix(typed, "_") && length <= LONGEST_PLAIN_WORD;
    const char *nearest = NULL;
    int least = G_MAXINT;
    FOR_EACH (const char, name, names) {
        fold(name, other);
        int edits = count_edits(folded, other, limit);
        if (edits > limit || (is_plain_word && *name == '_'))
            continue;
        int exact_edits = count_edits(typed, name, MOST_EDITS);
        int distance = edits * LONGEST_NAME + MIN(exact_edits, MOST_EDITS + 1);
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}
