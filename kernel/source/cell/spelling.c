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

int spelling_distance(const char *a, const char *b) {
    int costs[LONGEST_NAME + 1][LONGEST_NAME + 1];
    int rows = (int)strnlen(a, LONGEST_NAME), columns = (int)strnlen(b, LONGEST_NAME);
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int cost = !i || !j ? i + j
                                : MIN(costs[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                                      MIN(costs[i - 1][j], costs[i][j - 1]) + 1);
            bool is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            costs[i][j] = is_swap ? MIN(cost, costs[i - 2][j - 2] + 1) : cost;
        }
    }
    return costs[rows][columns];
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
        int edits =
            abs(fold(name, other) - length) > limit ? G_MAXINT : spelling_distance(folded, other);
        if (edits > limit || (is_plain_word && *name == '_'))
            continue;
        int exact_edits = spelling_distance(typed, name);
        int distance = edits * LONGEST_NAME + MIN(exact_edits, MOST_EDITS + 1);
        if (distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}
