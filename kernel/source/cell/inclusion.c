#include "kernel/source/cell/inclusion.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/library.h"
#include "runtime/shared/json.h"

enum { DEPTH_LIMIT = 64, TOKEN_LIMIT = 4 << 20 };
enum { DRAFT_HEADER_BYTES = 1 << 20 }; // Reading more would keep a request waiting.

typedef enum { HEADER_UNSEEN, HEADER_OPEN, HEADER_MAYBE_IN, HEADER_IN } HeaderState;

typedef struct {
    Cell *cell;
    const char *const *folders;
    Tokens *out;
    GHashTable *states; // From a real path to its HeaderState.
    int open_conditionals, depth;
    off_t header_bytes;
} Flattener;

char *inclusion_header_name(const Token *directive) {
    const char *start = strstr(directive->text, "include") + strlen("include");
    start += strspn(start, " \t");
    if (*start != '<' && *start != '"')
        return NULL;
    return g_strndup(start + 1, strcspn(start + 1, *start == '<' ? ">" : "\""));
}

// The name after `#ifndef`, `#define` or `#pragma`, or "".
static const char *subject_of(Strings *strings, const Token *directive) {
    g_autoptr(Tokens) inside = lex_inside(strings, directive);
    return inside->len > 1 ? g_array_index(inside, Token, 1).text : "";
}

const char *inclusion_guarded_name(Strings *strings, const Token *token) {
    if (!token_is_directive(token, "ifndef") || !token_is_directive(token + 1, "define"))
        return NULL;
    const char *name = subject_of(strings, token);
    return g_str_equal(name, subject_of(strings, token + 1)) ? name : NULL;
}

static bool has_guard(Strings *strings, Span all) {
    if (!inclusion_guarded_name(strings, all.begin))
        return false;
    int depth = 0;
    for (const Token *token = all.begin; token < all.end; token++) {
        depth += token_conditional_step(token);
        if (depth == 0 || (depth == 1 && token_is_directive(token, "else elif")))
            return depth == 0 && token + 1 == all.end;
    }
    return false;
}

bool inclusion_is_pragma_once(Strings *strings, const Token *token) {
    return token_is_directive(token, "pragma") && g_str_equal(subject_of(strings, token), "once");
}

static bool has_pragma_once(Strings *strings, Span all) {
    for (const Token *token = all.begin; token < all.end; token++)
        if (inclusion_is_pragma_once(strings, token))
            return true;
    return false;
}

// A header that has gone since the cell's first reading still says what it said.
static const char *former_text(const Flattener *flattener, const char *path) {
    const Cell *first = flattener->cell->first_reading;
    return first ? json_string_value(json_object_get(first->headers, path)) : NULL;
}

static char *existing_file(const Flattener *flattener, const char *folder, const char *name) {
    char *path = g_path_is_absolute(name) || g_str_equal(folder, ".")
                     ? g_strdup(name)
                     : g_build_filename(folder, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) && !former_text(flattener, path))
        g_clear_pointer(&path, g_free);
    return path;
}

// NULL for a header that is not the project's. A large library's is marked in `directive`.
static char *find_header(const Flattener *flattener, Token *directive) {
    g_autofree char *name = inclusion_header_name(directive);
    char *path = NULL;
    if (name && strchr(directive->text, '"')) {
        g_autofree char *beside = g_path_get_dirname(directive->label);
        if (!(path = existing_file(flattener, beside, name)))
            path = existing_file(flattener, ".", name);
    }
    if (path || !name)
        return path;
    for (const char *const *folder = flattener->folders; !path && *folder; folder++)
        path = existing_file(flattener, *folder, name);
    directive->includes_library = path && library_has_header(flattener->folders, name, path);
    if (directive->includes_library)
        g_clear_pointer(&path, g_free);
    return path;
}

static bool flatten(Flattener *flattener, Span span, Error *err);

// Where a conditional may hide the first inclusion, the preprocessor needs a guard to decide by.
static bool flatten_guarded(Flattener *flattener, Span all, const char *path, Error *err) {
    Strings *strings = flattener->cell->strings;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, path, -1);
    tokens_add_code(flattener->out, strings, all.begin, "#ifndef icuda_once_%s", digest);
    tokens_add_code(flattener->out, strings, all.begin, "#define icuda_once_%s", digest);
    flattener->open_conditionals++;
    bool ok = flatten(flattener, all, err);
    flattener->open_conditionals--;
    tokens_add_code(flattener->out, strings, all.end - 1, "#endif");
    return ok;
}

static bool flatten_header(Flattener *flattener, Span all, const char *path, Error *err) {
    Strings *strings = flattener->cell->strings;
    bool is_guarded = has_guard(strings, all);
    if (!is_guarded && !has_pragma_once(strings, all))
        return flatten(flattener, all, err);

    HeaderState state = GPOINTER_TO_INT(g_hash_table_lookup(flattener->states, path));
    if (state == HEADER_OPEN || state == HEADER_IN)
        return true;
    bool is_certain = flattener->open_conditionals == 0;
    Span content = {all.begin + is_guarded, all.end - is_guarded};
    g_hash_table_insert(flattener->states, g_strdup(path), GINT_TO_POINTER(HEADER_OPEN));
    bool ok = is_certain && state == HEADER_UNSEEN ? flatten(flattener, content, err)
                                                   : flatten_guarded(flattener, content, path, err);
    g_hash_table_insert(flattener->states, g_strdup(path),
                        GINT_TO_POINTER(is_certain ? HEADER_IN : HEADER_MAYBE_IN));
    return ok;
}

static bool include(Flattener *flattener, const Token *directive, const char *path, Error *err) {
    if (flattener->depth >= DEPTH_LIMIT || flattener->out->len > TOKEN_LIMIT)
        return error_set(err, ERROR_USAGE,
                         "%s:%d: headers may nest %d deep and hold %d tokens in all; does %s "
                         "include itself without a guard?",
                         directive->label, directive->line, DEPTH_LIMIT, TOKEN_LIMIT, path);
    struct stat file;
    if (flattener->cell->is_draft && stat(path, &file) == 0 &&
        (flattener->header_bytes += file.st_size) > DRAFT_HEADER_BYTES)
        return error_set(err, ERROR_USAGE, "the headers are too large for a draft");
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &text, NULL, &cause) &&
        !(text = g_strdup(former_text(flattener, path))))
        return error_set(err, ERROR_USAGE, "%s:%d: %s", directive->label, directive->line,
                         cause->message);
    json_object_set_new(flattener->cell->headers, path, json_text(text));

    g_autoptr(Tokens) tokens = lex_source(flattener->cell->strings, path, text);
    g_autofree char *real_path = g_canonicalize_filename(path, NULL);
    flattener->depth++;
    bool ok = flatten_header(flattener, tokens_span(tokens), real_path, err);
    flattener->depth--;
    return ok;
}

static bool flatten(Flattener *flattener, Span span, Error *err) {
    for (const Token *token = span.begin; token < span.end; token++) {
        flattener->open_conditionals += token_conditional_step(token);
        Token kept = *token;
        g_autofree char *path =
            token_is_directive(token, "include") ? find_header(flattener, &kept) : NULL;
        if (path && !include(flattener, token, path, err))
            return false;
        if (!path && !inclusion_is_pragma_once(flattener->cell->strings, token))
            tokens_add(flattener->out, &kept);
    }
    return true;
}

Tokens *inclusion_flatten(Cell *cell, Span span, const char *const *folders, Error *err) {
    g_autoptr(Tokens) out = tokens_new();
    g_autoptr(GHashTable) states = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Flattener flattener = {.cell = cell, .folders = folders, .out = out, .states = states};
    return flatten(&flattener, span, err) ? g_steal_pointer(&out) : NULL;
}
