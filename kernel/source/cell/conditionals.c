// The preprocessor gets the directives alone, with a numbered marker after each line of a
// conditional. The markers that come back show which stretches of the cell are live.
#include "kernel/source/cell/conditionals.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/library.h"
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/nesting.h"

static const char marker[] = "icuda_live_";

static bool is_conditional(const Token *token) {
    return token_is_directive(token, "if ifdef ifndef elif else endif");
}

// A notebook's definition keeps its inner conditionals, so that it follows edits of their macros. A
// program's are decided in classes and parameter lists too, where they can hide a member's shape.
typedef struct {
    bool is_program;
    Nesting nesting;
    int body_depth; // Of the outermost function body or initialiser that is open; else 0.
    bool in_class_head, after_parameters;
} Place;

static void place_step(Place *place, const Token *token) {
    if (token->kind == TOKEN_DIRECTIVE)
        return;
    nesting_step(&place->nesting, token);
    bool opens_class = place->in_class_head && !place->after_parameters;
    if (place->nesting.depth < place->body_depth)
        place->body_depth = 0;
    else if (place->body_depth == 0 && token_is(token, "{") && !opens_class)
        place->body_depth = place->nesting.depth;
    place->in_class_head = token_in(token, "struct class union enum") ||
                           (place->in_class_head && !token_in(token, "; { } ="));
    place->after_parameters = token_in(token, ") const noexcept");
}

static bool place_decides(const Place *place) {
    return place->is_program ? place->body_depth == 0 : place->nesting.depth == 0;
}

static bool any_to_decide(Span span, Place place) {
    for (const Token *token = span.begin; token < span.end; token = token_next_counted(token)) {
        if (place_decides(&place) && is_conditional(token))
            return true;
        place_step(&place, token);
    }
    return false;
}

// C++'s own headers and CUDA's template libraries are slow to read, and define nothing to test.
static bool matters_to_conditions(const Token *token) {
    if (token->includes_library)
        return true;
    if (token_is_directive(token, "include")) {
        g_autofree char *name = inclusion_header_name(token);
        return name && g_str_has_suffix(name, ".h") &&
               !g_regex_match_simple("^(thrust/|cooperative_groups|mma\\.h|curand_kernel|"
                                     "cuda_(pipeline|awbarrier))",
                                     name, 0, 0);
    }
    return is_conditional(token) || token_is_directive(token, "define undef");
}

// A default that this cell gives under #ifndef must not be hidden by its own last run.
static void add_notebook_macros(Tokens *probe, const Scope *scope, Mentions *mentions,
                                GHashTable *defaults) {
    for (guint i = 0; i < mentions->names->len; i++) {
        const char *name = mentions->names->pdata[i];
        const Item *item = scope_find_kind(scope, name, ITEM_MACRO, SIDE_BOTH);
        if (item && !(item->is_default && g_hash_table_contains(defaults, name))) {
            tokens_add_span(probe, item_span(item));
            mentions_scan(mentions, item->macro->body);
        }
    }
}

static Tokens *make_probe(const Scope *scope, Strings *strings, Span span, GHashTable *defaults,
                          bool *sides_differ) {
    g_autoptr(Tokens) lines = tokens_new();
    g_autoptr(GPtrArray) libraries = library_list_includes(scope);
    FOR_EACH (const Item, include, libraries)
        tokens_add_span(lines, item_span(include));
    bool has_library = libraries->len > 0; // Its macros may depend on the side.
    int count = 0;
    for (const Token *token = span.begin; token < span.end; token++) {
        has_library |= token->includes_library;
        if (matters_to_conditions(token))
            tokens_add(lines, token);
        if (is_conditional(token))
            tokens_add_code(lines, strings, token, "%s%d", marker, ++count);
    }
    g_autoptr(Mentions) mentions = mentions_new();
    mentions_scan(mentions, tokens_span(lines));
    Tokens *probe = tokens_new();
    tokens_add_code(probe, strings, span.begin, "#include <icuda/nvcc_macros.h>");
    add_notebook_macros(probe, scope, mentions, defaults);
    tokens_add_span(probe, tokens_span(lines));
    *sides_differ = has_library || mentions_of(mentions, "__CUDA_ARCH__");
    return probe;
}

static bool mark_live(const Preprocessor *preprocessor, Span probe, Side sides, GByteArray *live,
                      Error *err) {
    g_autofree char *output = preprocessor->run(
        preprocessor->context, probe, sides == SIDE_DEVICE ? SIDE_DEVICE : SIDE_HOST, err);
    for (const char *at = output; at && (at = strstr(at, marker)); at++) {
        unsigned long stretch = strtoul(at + strlen(marker), NULL, 10);
        if (stretch < live->len)
            live->data[stretch] |= sides;
    }
    return output != NULL;
}

static Tokens *keep_live(Span span, const GByteArray *live, Place place, Mentions *consulted) {
    Tokens *out = tokens_new();
    g_autoptr(GByteArray) decided = g_byte_array_new(); // For each open conditional.
    guint stretch = 0, undecided = 0;
    Side sides = SIDE_BOTH;
    for (const Token *token = span.begin; token < span.end; token++) {
        bool is_ours = false;
        if (token_is_directive(token, "if ifdef ifndef")) {
            guint8 decides = undecided == 0 && (place_decides(&place) || !(sides & SIDE_HOST));
            g_byte_array_append(decided, &decides, 1);
            undecided += !decides;
        }
        if (is_conditional(token) && decided->len > 0) {
            is_ours = decided->data[decided->len - 1];
            stretch++;
            sides = is_ours ? live->data[stretch] : sides;
            if (token_is_directive(token, "endif")) {
                undecided -= !is_ours;
                g_byte_array_set_size(decided, decided->len - 1);
            }
        }
        if (is_ours)
            mentions_scan(consulted, (Span){token, token + 1});
        if (live->data[stretch] & SIDE_HOST)
            place_step(&place, token);
        if (sides && !is_ours) {
            tokens_add(out, token);
            g_array_index(out, Token, out->len - 1).sides = sides;
        }
    }
    return out;
}

Tokens *conditionals_decide(const Scope *scope, Strings *strings, Span span, GHashTable *defaults,
                            const Preprocessor *preprocessor, Mentions *consulted, Error *err) {
    Place start = {.is_program = !scope};
    if (!any_to_decide(span, start)) {
        Tokens *same = tokens_new();
        tokens_add_span(same, span);
        return same;
    }
    bool sides_differ = false;
    g_autoptr(Tokens) probe = make_probe(scope, strings, span, defaults, &sides_differ);
    Span lines = tokens_span(probe);
    g_autoptr(GByteArray) live = g_byte_array_new_take(g_malloc0(probe->len + 1), probe->len + 1);
    live->data[0] = SIDE_BOTH;
    bool ok = sides_differ ? mark_live(preprocessor, lines, SIDE_HOST, live, err) &&
                                 mark_live(preprocessor, lines, SIDE_DEVICE, live, err)
                           : mark_live(preprocessor, lines, SIDE_BOTH, live, err);
    return ok ? keep_live(span, live, start, consulted) : NULL;
}
