#include "kernel/magics/tune/tune_variants.h"

#include <string.h>

#include "kernel/magics/tune/tune_expressions.h"
#include "kernel/notebook/notebook.h"
#include "kernel/notebook/revisions.h"
#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"

typedef struct {
    const Request *request;
    const TuneLine *line;
    Span body;
    Staging plain;      // The cell as it was typed.
    GPtrArray *sites;   // The name tokens of the declarations that get a new value.
    GPtrArray *holders; // The notebook's items that have such a site.
    GPtrArray *macros;  // The parameters that are defined as macros.
    Item *variable;     // The notebook's variable that the size stands in for, or NULL.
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

// A variable of the cell's own gets a new initialiser, as a constant does.
static bool declares_outer_constant(const Reading *reading, const Item *item, const Token *name) {
    if (item->kind == ITEM_CONSTANT ||
        (item->kind == ITEM_VARIABLE && item->cell == reading->plain.cell && !item->is_array))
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
            (item_declares(item, name) ? declares_outer_constant(reading, item, token)
                                       : declares_inner_constant(all.begin, token)))
            g_ptr_array_add(reading->sites, (void *)token);
    bool has_any = reading->sites->len > before;
    if (has_any && item->cell != reading->plain.cell &&
        !g_ptr_array_find(reading->holders, item, NULL))
        g_ptr_array_add(reading->holders, item);
    return has_any;
}

// Whether the cell's own statements or arrays take `name` from the top level.
static bool is_used_by_steps(const GPtrArray *parts, const Cell *cell, const char *name) {
    FOR_EACH (const Part, part, parts)
        if (part->item->cell == cell && item_is_step(part->item) && uses_refer_to(part->uses, name))
            return true;
    return false;
}

// A constant inside a function or a class is meant only where the top level has no such name.
static void plan_parameter(Reading *reading, const GPtrArray *parts,
                           const TuneParameter *parameter) {
    const char *name = parameter->name;
    const Scope *scope = reading->plain.scope;
    const GPtrArray *named = scope_find(scope, name);
    bool is_size = parameter == reading->line->over, is_constant = false, is_inner = false;
    FOR_EACH (Item, item, named)
        is_constant |= find_sites(reading, item, name);
    if ((!named || named->len == 0) &&
        !(is_size && is_used_by_steps(parts, reading->plain.cell, name)))
        FOR_EACH (const Part, part, parts)
            if (part->item->cell == reading->plain.cell || part->item->kind == ITEM_FUNCTION ||
                part->item->kind == ITEM_TYPE)
                is_inner |= find_sites(reading, part->item, name);
    Item *variable =
        is_constant || !is_size ? NULL : scope_find_kind(scope, name, ITEM_VARIABLE, SIDE_HOST);
    if (is_inner)
        g_hash_table_add(reading->used, (void *)name);
    else if (variable)
        reading->variable = variable;
    else if (!is_constant)
        g_ptr_array_add(reading->macros, (void *)name);
}

static void plan(Reading *reading) {
    g_autoptr(Reach) host = host_unit_reach(reading->plain.cell, reading->plain.scope);
    g_autoptr(Reach) device = device_unit_reach(host);
    g_autoptr(GPtrArray) parts = reach_all_parts(host, device);
    FOR_EACH (const TuneParameter, parameter, reading->line->parameters)
        plan_parameter(reading, parts, parameter);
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
                            name->text, tune_line_code(reading->line, combination, name->text));
            token = end_of_initializer(name + 1);
        } else if (macro && tune_line_value(reading->line, combination, macro)) {
            token++;
        } else {
            tokens_add(out, token++);
        }
    }
}

// Arithmetic such as `1<<10` gets parentheses, which a type, an operator or a list cannot have.
static void add_macro(const Reading *reading, unsigned combination, const char *name,
                      Strings *strings, Tokens *out) {
    const char *value = tune_line_code(reading->line, combination, name);
    bool is_arithmetic =
        g_regex_match_simple("^\\d[^,;]*[-+*/%<>][^,;]*[\\w)]$", value, G_REGEX_RAW, 0);
    g_autofree char *text =
        g_strdup_printf(is_arithmetic ? "#define %s (%s)" : "#define %s %s", name, value);
    g_autoptr(Tokens) directive = lex_source(strings, reading->request->label, text);
    tokens_add_span(out, tokens_span(directive));
}

// It keeps the variable's type, and the braces refuse a size that does not fit in that.
static void add_size_constant(const Reading *reading, unsigned combination, Strings *strings,
                              Tokens *out) {
    const Item *variable = reading->variable;
    Token place = {
        .sides = SIDE_BOTH, .line = 1, .label = strings_copy(strings, reading->request->label, -1)};
    tokens_add_code(out, strings, &place, "%s constexpr %s %s{%s}; %s", variable->enclosure.opening,
                    item_type(variable), item_name(variable),
                    tune_line_size(reading->line, combination)->literal,
                    variable->enclosure.closing);
}

static bool read_overrides(const Reading *reading, Variant *variant, Error *err) {
    const Request *request = reading->request;
    Notebook *notebook = request->notebook;
    Cell *cell = variant->overrides.cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = tokens_new();
    FOR_EACH (const char, name, reading->macros)
        add_macro(reading, variant->combination, name, cell->strings, tokens);
    if (reading->variable)
        add_size_constant(reading, variant->combination, cell->strings, tokens);
    FOR_EACH (const Item, item, reading->holders) {
        Span all = item_span(item);
        tokens_add_code(tokens, cell->strings, all.begin, "%s", item->enclosure.opening);
        rewrite(reading, variant->combination, all, cell->strings, tokens);
        tokens_add_code(tokens, cell->strings, all.end - 1, "%s", item->enclosure.closing);
    }
    variant->overrides.scope = run_read(request, cell, tokens_span(tokens), notebook->scope, err);
    return variant->overrides.scope;
}

static bool read_body(const Reading *reading, Variant *variant, bool with_amounts, Error *err) {
    staging_clear(&variant->body);
    Cell *cell = variant->body.cell = cell_new(++reading->request->notebook->serial);
    cell->is_variant = true;
    g_autoptr(Tokens) tokens = tokens_new();
    rewrite(reading, variant->combination, reading->body, cell->strings, tokens);
    if (with_amounts &&
        !tune_expressions_add_amounts(reading->request, reading->plain.scope, reading->line,
                                      variant->combination, cell->strings, tokens, err))
        return false;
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

static bool check_count(const TuneLine *line, const double *is_kept, Error *err) {
    int count = 0;
    for (unsigned i = 0; i < line->combinations; i++)
        count += is_kept[i] != 0;
    if (count > TUNE_MAX_VARIANTS)
        return error_set(err, ERROR_USAGE,
                         "%%%%tune builds at most %d variants, not %d; --where prunes them",
                         TUNE_MAX_VARIANTS, count);
    return count > 0 || error_set(err, ERROR_USAGE, "%%%%tune: --where leaves no combination");
}

// The cell is judged without the amounts, since a name that only they use changes nothing in it.
static bool read_variant(Reading *reading, Variant *variant, Error *err) {
    if (!read_overrides(reading, variant, err) || !read_body(reading, variant, false, err) ||
        !check_cell(variant->body.cell, err))
        return false;
    note_uses(reading, &variant->body);
    return !(reading->line->bytes || reading->line->flops) ||
           read_body(reading, variant, true, err);
}

static bool check_size(const Reading *reading, Error *err) {
    const Item *variable = reading->variable;
    return !variable ||
           (variable->cell != reading->plain.cell && !variable->is_array && *item_type(variable)) ||
           error_set(err, ERROR_USAGE,
                     "%%%%tune: the variable %s of %s cannot be the size, which is a number with "
                     "an initial value",
                     item_name(variable), item_label(variable));
}

static bool read_all(Reading *reading, GPtrArray *variants, Error *err) {
    const TuneLine *line = reading->line;
    g_autofree double *is_kept =
        tune_expressions_choose(reading->request, reading->plain.scope, line, err);
    if (!is_kept || !check_count(line, is_kept, err))
        return false;
    plan(reading);
    if (!check_size(reading, err))
        return false;
    for (unsigned combination = 0; combination < line->combinations; combination++) {
        if (is_kept[combination] == 0)
            continue;
        Variant *variant = g_new(Variant, 1);
        *variant = (Variant){.combination = combination};
        g_ptr_array_add(variants, variant);
        if (!read_variant(reading, variant, err))
            return false;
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

GPtrArray *tune_variants_read(const Request *request, TuneLine *line, Cell *cell, const char *text,
                              Error *err) {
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
    Reading reading = {request, line, body, {cell, scope}, sites, holders, macros, NULL, used};
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(free_variant);
    return scope && tune_expressions_size(request, scope, line, err) &&
                   read_all(&reading, variants, err)
               ? g_steal_pointer(&variants)
               : NULL;
}
