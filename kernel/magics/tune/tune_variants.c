#include "kernel/magics/tune/tune_variants.h"

#include <string.h>

#include "kernel/notebook/compilation.h"
#include "kernel/notebook/notebook.h"
#include "kernel/notebook/revisions.h"
#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"
#include "runtime/shared/json.h"

// Choosing. Which combinations --where keeps, as the host's compiler sees it. The verdicts make up
// a constant string, which is read from the library without running it.

static const char marker[] = "icuda_verdicts:";

// Definitions may name each other many times over, and each combination has them written out.
enum { DEPTH_LIMIT = 64, WORK_LIMIT_BYTES = 4 << 20 };

typedef struct {
    const TuneLine *line;
    const Scope *scope;
    Strings *strings;
    const Token *place;
    unsigned combination;
    GPtrArray *open; // The definitions that are being written out.
    size_t work_bytes;
} Substitution;

static bool is_too_large(const Substitution *with) {
    return with->work_bytes > WORK_LIMIT_BYTES;
}

// An expression keeps its meaning in parentheses, which a type cannot have.
static void add_value(const Substitution *with, const char *value, Tokens *out) {
    bool has_operator = strpbrk(value, "-+/%|^?<>*&") &&
                        g_regex_match_simple("[-+/%|^?]|<<|[*&]\\s*[\\w(]|>>\\s*\\w", value, 0, 0);
    tokens_add_code(out, with->strings, with->place, has_operator ? "(%s)" : "%s", value);
}

static bool substitute(Substitution *with, Span span, Tokens *out);

// A macro or a constant that is derived from a parameter follows it.
static bool add_derived(Substitution *with, const char *name, Tokens *out) {
    Item *macro = scope_find_kind(with->scope, name, ITEM_MACRO, SIDE_HOST);
    Item *item = macro ? macro : scope_find_kind(with->scope, name, ITEM_CONSTANT, SIDE_HOST);
    if (!item || g_ptr_array_find(with->open, item, NULL))
        return false;
    Span body = macro ? macro->macro->body : item->declaration.first.initializer;
    if (macro ? macro->macro->is_function_like : !token_is(body.begin++, "="))
        return false;
    if (with->open->len == DEPTH_LIMIT)
        with->work_bytes += WORK_LIMIT_BYTES;
    g_autoptr(Tokens) inside = tokens_new();
    g_ptr_array_add(with->open, item);
    bool is_derived = substitute(with, body, inside);
    g_ptr_array_remove(with->open, item);
    g_autofree char *text = span_text(tokens_span(inside));
    with->work_bytes += strlen(text);
    if (is_derived && macro)
        tokens_add_code(out, with->strings, with->place, "%s", text);
    else if (is_derived)
        tokens_add_code(out, with->strings, with->place, "static_cast<decltype(%s)>(%s)", name,
                        text);
    return is_derived;
}

// Returns whether any parameter occurs.
static bool substitute(Substitution *with, Span span, Tokens *out) {
    bool occurs = false;
    for (const Token *token = span.begin; token < span.end && !is_too_large(with); token++) {
        bool is_free =
            token->kind == TOKEN_NAME && (token == span.begin || !token_in(token - 1, ". -> ::"));
        const char *value =
            is_free ? tune_line_value(with->line, with->combination, token->text) : NULL;
        with->work_bytes += strlen(value ? value : token->text);
        if (value)
            add_value(with, value, out);
        if (value || (is_free && add_derived(with, token->text, out)))
            occurs = true;
        else
            tokens_add(out, token);
    }
    return occurs;
}

static Tokens *write_verdicts(Substitution *with, Span condition) {
    Tokens *code = tokens_new();
    tokens_add_code(code, with->strings, with->place, "{ constexpr static char icuda_kept[] = {");
    for (const char *letter = marker; *letter; letter++)
        tokens_add_code(code, with->strings, with->place, "'%c',", *letter);
    for (; with->combination < with->line->combinations; with->combination++) {
        tokens_add_code(code, with->strings, with->place, "(");
        substitute(with, condition, code);
        tokens_add_code(code, with->strings, with->place, ") ? '1' : '0',");
    }
    tokens_add_code(code, with->strings, with->place, "0}; puts(icuda_kept); }");
    return code;
}

static char *read_verdicts(const char *library, unsigned count, Error *err) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    const char *found = g_file_get_contents(library, &bytes, &size, NULL)
                            ? memmem(bytes, size, marker, strlen(marker))
                            : NULL;
    if (found && strlen(found) == strlen(marker) + count)
        return g_strdup(found + strlen(marker));
    error_set(err, ERROR_USAGE, "%%%%tune: --where takes one constant expression");
    return NULL;
}

// A new string with a '1' or a '0' for each combination, or NULL. The condition may name what
// `scope` has.
static char *tune_where(const Request *request, const Scope *scope, const TuneLine *line,
                        Error *err) {
    if (!line->where)
        return g_strnfill(line->combinations, '1');
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_autoptr(Tokens) condition = lex_source(cell->strings, request->label, line->where);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    Token place = {
        .sides = SIDE_BOTH, .line = 1, .label = strings_copy(cell->strings, request->label, -1)};
    Substitution with = {line, scope, cell->strings, &place, 0, open, 0};
    g_autoptr(Tokens) code = write_verdicts(&with, tokens_span(condition));
    if (is_too_large(&with)) {
        error_set(err, ERROR_USAGE,
                  "%%%%tune: --where may lead through %d definitions, and come to %d MiB when they "
                  "are written out for every combination",
                  DEPTH_LIMIT, WORK_LIMIT_BYTES >> 20);
        return NULL;
    }
    g_autoptr(Scope) staged = run_read(request, cell, tokens_span(code), scope, err);
    g_auto(Compilation) compilation = {0};
    if (staged && compilation_build(request, cell, staged, &compilation, err))
        return read_verdicts(json_get_string(compilation.library, "library"), line->combinations,
                             err);
    if (err->kind == ERROR_COMPILE) {
        g_autofree char *reason = error_headline(err);
        error_set(err, ERROR_USAGE, "%%%%tune: --where %s is no constant expression: %s",
                  line->where, reason);
    }
    return NULL;
}

// Reading

typedef struct {
    const Request *request;
    const TuneLine *line;
    Span body;
    Staging plain;      // The cell as it was typed.
    GPtrArray *sites;   // The name tokens of the declarations that get a new value.
    GPtrArray *holders; // The notebook's items that have such a site.
    GPtrArray *macros;  // The parameters that are defined as macros.
    GHashTable *used;   // The names that any variant uses.
} Reading;

// What the cell reaches

static void note_uses(Reading *reading, const Staging *body) {
    g_autoptr(Reach) host = host_unit_reach(body->cell, body->scope);
    g_autoptr(Reach) device = device_unit_reach(host);
    g_autoptr(GPtrArray) parts = reach_all_parts(host, device);
    FOR_EACH (const Part, part, parts) {
        FOR_EACH (const TuneParameter, parameter, reading->line->parameters) {
            MentionFlags use = mentions_of(part->uses->mentions, parameter->name);
            if (use & (MENTION_FREE | MENTION_QUALIFIED | MENTION_TESTED) &&
                !item_declares(part->item, parameter->name))
                g_hash_table_add(reading->used, (void *)parameter->name);
        }
    }
}

// No item is left of a top-level conditional.
static void note_conditions(Reading *reading) {
    g_autoptr(Mentions) tested = mentions_new();
    for (const Token *token = reading->body.begin; token < reading->body.end; token++)
        if (token_is_directive(token, "if ifdef elif"))
            mentions_scan(tested, (Span){token, token + 1});
    for (guint i = 0; i < tested->names->len; i++) {
        const Item *item =
            scope_find_kind(reading->plain.scope, tested->names->pdata[i], ITEM_MACRO, SIDE_BOTH);
        if (item)
            mentions_scan(tested, item->macro->body);
    }
    FOR_EACH (const TuneParameter, parameter, reading->line->parameters)
        if (mentions_of(tested, parameter->name) ||
            revisions_depend_on(reading->request->notebook, parameter->name))
            g_hash_table_add(reading->used, (void *)parameter->name);
}

// Where the values go

// Whether `name`, inside a function or a class, is that of a constant or an alias being declared.
static bool declares_inner_constant(const Token *first, const Token *name) {
    if (name == first || !token_is(name + 1, "=") || token_in(name - 1, "* &"))
        return false;
    for (const Token *token = name - 1; token >= first && !token_in(token, "; { } ( )"); token--)
        if (token_in(token, "const constexpr using"))
            return token > first && !token_in(token - 1, "( ,");
    return false;
}

static bool declares_outer_constant(const Item *item, const Token *name) {
    if (item->kind == ITEM_CONSTANT)
        return name == item->declaration.first.name && token_in(name + 1, "= { (");
    return item->kind == ITEM_TYPE &&
           (token_is(name + 1, "=") ||
            (token_is(name + 1, ";") && token_is(item_span(item).begin, "typedef")));
}

static bool find_sites(Reading *reading, Item *item, const char *name) {
    Span all = item_span(item);
    guint before = reading->sites->len;
    for (const Token *token = all.begin; token < all.end; token++)
        if (token_is(token, name) &&
            (item_declares(item, name) ? declares_outer_constant(item, token)
                                       : declares_inner_constant(all.begin, token)))
            g_ptr_array_add(reading->sites, (void *)token);
    bool has_any = reading->sites->len > before;
    if (has_any && item->cell != reading->plain.cell &&
        !g_ptr_array_find(reading->holders, item, NULL))
        g_ptr_array_add(reading->holders, item);
    return has_any;
}

// A constant inside a function or a class is meant only where the top level has no such name.
static void plan_parameter(Reading *reading, const GPtrArray *parts, const char *name) {
    const GPtrArray *named = scope_find(reading->plain.scope, name);
    bool is_constant = false;
    FOR_EACH (Item, item, named)
        is_constant |= find_sites(reading, item, name);
    bool is_inner = false;
    if (!named || named->len == 0)
        FOR_EACH (const Part, part, parts)
            if (part->item->cell == reading->plain.cell || part->item->kind == ITEM_FUNCTION ||
                part->item->kind == ITEM_TYPE)
                is_inner |= find_sites(reading, part->item, name);
    if (is_inner)
        g_hash_table_add(reading->used, (void *)name);
    else if (!is_constant)
        g_ptr_array_add(reading->macros, (void *)name);
}

static void plan(Reading *reading) {
    g_autoptr(Reach) host = host_unit_reach(reading->plain.cell, reading->plain.scope);
    g_autoptr(Reach) device = device_unit_reach(host);
    g_autoptr(GPtrArray) parts = reach_all_parts(host, device);
    FOR_EACH (const TuneParameter, parameter, reading->line->parameters)
        plan_parameter(reading, parts, parameter->name);
    items_sort(reading->holders);
    note_conditions(reading);
}

// One variant

static bool is_site(const Reading *reading, const Token *token) {
    FOR_EACH (const Token, site, reading->sites)
        if (token->offset == site->offset && token_is(token, site->text) &&
            g_str_equal(token->label, site->label))
            return true;
    return false;
}

static const Token *end_of_initializer(const Token *token) {
    while (token->kind != TOKEN_END && !token_in(token, ", ; }"))
        token = token_skip_with_angles(token);
    return token;
}

// The name that `token` defines or undefines as a macro, or NULL.
static const char *macro_changed_by(Strings *strings, const Token *token) {
    if (!token_is_directive(token, "define undef"))
        return NULL;
    g_autoptr(Tokens) inside = lex_inside(strings, token);
    return tokens_span(inside).begin[1].text;
}

// Appends `span` with a combination's values in its declarations, and without its own definitions
// of the macros.
static void rewrite(const Reading *reading, unsigned combination, Span span, Strings *strings,
                    Tokens *out) {
    for (const Token *token = span.begin; token < span.end;) {
        const char *macro = macro_changed_by(strings, token);
        const Token *name = token_is(token, "typedef") ? token_find(token, ";") - 1 : token;
        if (is_site(reading, name)) {
            tokens_add_code(out, strings, token, "%s%s = %s", name == token ? "" : "using ",
                            name->text, tune_line_value(reading->line, combination, name->text));
            token = end_of_initializer(name + 1);
        } else if (macro && tune_line_value(reading->line, combination, macro)) {
            token++;
        } else {
            tokens_add(out, token++);
        }
    }
}

static bool read_overrides(const Reading *reading, Variant *variant, Error *err) {
    const Request *request = reading->request;
    Notebook *notebook = request->notebook;
    Cell *cell = variant->overrides.cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = tokens_new();
    FOR_EACH (const char, name, reading->macros) {
        g_autofree char *text = g_strdup_printf(
            "#define %s %s", name, tune_line_value(reading->line, variant->combination, name));
        g_autoptr(Tokens) directive = lex_source(cell->strings, request->label, text);
        tokens_add_span(tokens, tokens_span(directive));
    }
    FOR_EACH (const Item, item, reading->holders) {
        Span all = item_span(item);
        tokens_add_code(tokens, cell->strings, all.begin, "%s", item->enclosure.opening);
        rewrite(reading, variant->combination, all, cell->strings, tokens);
        tokens_add_code(tokens, cell->strings, all.end - 1, "%s", item->enclosure.closing);
    }
    variant->overrides.scope = run_read(request, cell, tokens_span(tokens), notebook->scope, err);
    return variant->overrides.scope;
}

static bool read_body(const Reading *reading, Variant *variant, Error *err) {
    Cell *cell = variant->body.cell = cell_new(++reading->request->notebook->serial);
    cell->is_variant = true;
    g_autoptr(Tokens) tokens = tokens_new();
    rewrite(reading, variant->combination, reading->body, cell->strings, tokens);
    variant->body.scope =
        run_read(reading->request, cell, tokens_span(tokens), variant->overrides.scope, err);
    return variant->body.scope;
}

// The whole sweep

static bool check_cell(const Cell *cell, Error *err) {
    if (cell->is_program)
        return error_set(err, ERROR_USAGE, "%%%%tune times statements, not a program with a main");
    bool runs = false;
    FOR_EACH (const Item, item, cell->items) {
        if (item->kind == ITEM_DEVICE_VARIABLE)
            return error_set(err, ERROR_USAGE,
                             "%%%%tune: declare the device variable %s in an earlier cell",
                             item_name(item));
        runs |= item_is_step(item);
    }
    return runs || error_set(err, ERROR_USAGE, "%%%%tune: the cell has no statement to time");
}

static bool check_magics(Span body, Error *err) {
    for (const Token *token = body.begin; token < body.end; token++)
        if (token->kind == TOKEN_MAGIC && !array_magic_is(token))
            return error_set(err, ERROR_USAGE,
                             "%%%%tune repeats its cell, which may hold no magic but %%array\n"
                             "  %s:%d",
                             token->label, token->line);
    return true;
}

static bool check_count(const char *verdicts, Error *err) {
    int count = 0;
    for (; *verdicts; verdicts++)
        count += *verdicts == '1';
    if (count > TUNE_MAX_VARIANTS)
        return error_set(err, ERROR_USAGE,
                         "%%%%tune builds at most %d variants, not %d; --where prunes them",
                         TUNE_MAX_VARIANTS, count);
    return count > 0 || error_set(err, ERROR_USAGE, "%%%%tune: --where leaves no combination");
}

static bool read_all(Reading *reading, GPtrArray *variants, Error *err) {
    g_autofree char *verdicts =
        tune_where(reading->request, reading->plain.scope, reading->line, err);
    if (!verdicts || !check_count(verdicts, err))
        return false;
    plan(reading);
    for (unsigned combination = 0; verdicts[combination]; combination++) {
        if (verdicts[combination] == '0')
            continue;
        Variant *variant = g_new(Variant, 1);
        *variant = (Variant){.combination = combination};
        g_ptr_array_add(variants, variant);
        if (!read_overrides(reading, variant, err) || !read_body(reading, variant, err) ||
            !check_cell(variant->body.cell, err))
            return false;
        note_uses(reading, &variant->body);
    }
    FOR_EACH (const TuneParameter, parameter, reading->line->parameters)
        if (!g_hash_table_contains(reading->used, parameter->name))
            return error_set(err, ERROR_USAGE,
                             "%%%%tune: nothing that this cell runs uses a macro or a constant %s",
                             parameter->name);
    return true;
}

static void free_variant(void *data) {
    Variant *variant = data;
    staging_clear(&variant->body);
    staging_clear(&variant->overrides);
    g_free(variant);
}

GPtrArray *tune_variants_read(const Request *request, const TuneLine *line, Cell *cell,
                              const char *text, Error *err) {
    Notebook *notebook = request->notebook;
    g_autoptr(Tokens) typed = lex_cell(cell->strings, request->label, text);
    g_autoptr(Tokens) whole = inclusion_flatten(cell, tokens_span(typed),
                                                compiler_include_folders(notebook->compiler), err);
    if (!whole || !check_magics(tokens_span(whole), err))
        return NULL;
    Span body = tokens_span(whole);
    g_autoptr(Scope) scope = run_read(request, cell, body, notebook->scope, err);
    g_autoptr(GPtrArray) sites = g_ptr_array_new(), holders = g_ptr_array_new();
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    Reading reading = {request, line, body, {cell, scope}, sites, holders, macros, used};
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(free_variant);
    return scope && read_all(&reading, variants, err) ? g_steal_pointer(&variants) : NULL;
}
