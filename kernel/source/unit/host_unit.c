#include "kernel/source/unit/host_unit.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/source/cell/layout.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/unit/headers.h"
#include "kernel/source/unit/host_variable.h"
#include "kernel/source/unit/sized_arrays.h"
#include "kernel/source/unit/view.h"
#include "runtime/shared/json.h"
#include "runtime/shared/nvidia_libraries.h"

// Discarded results. Top-level statements that call a function and drop what it returns, which may
// be a library's failing status.

// A macro need not be an expression, and the runtime keeps its own errors for the cell's end.
static bool may_return_status(const Scope *scope, const char *name) {
    if (scope_find_kind(scope, name, ITEM_MACRO, SIDE_HOST))
        return false;
    return scope_find_kind(scope, name, ITEM_FUNCTION, SIDE_HOST) ||
           (nvidia_library_of(name) && !g_str_has_prefix(name, "cuda"));
}

static bool is_lone_call(const Token *token) {
    return token_is_identifier(token) && token_is(token + 1, "(") &&
           token_is(token_skip(token + 1), ";");
}

// Where a statement can next start, after the one or the part of one that starts at `token`.
static const Token *next_start(const Token *token) {
    if (token->kind == TOKEN_DIRECTIVE || token_in(token, "{ } ; else do try"))
        return token + 1;
    if (token_in(token, "if for while switch catch ICUDA_TIMEIT"))
        return token_skip(token + 1 + token_is(token + 1, "constexpr"));
    const Token *end = token_find(token, token_in(token, "case default") ? ":" : ";");
    return MAX(end + token_is(end, ":"), token + 1);
}

// A copy of `statements` in which each such call, in loops and blocks too, hands its value to
// icuda::Discard. Lambdas are functions, and are left alone.
static Tokens *discards_watch(const Reach *reach, Span statements) {
    Tokens *out = tokens_new();
    for (const Token *token = statements.begin, *next; token < statements.end; token = next) {
        if (is_lone_call(token) && may_return_status(reach->scope, token->text))
            tokens_add_code(out, reach->strings, token, "icuda::Discard{\"%s\"},", token->text);
        next = next_start(token);
        tokens_add_span(out, (Span){token, MIN(next, statements.end)});
    }
    return out;
}

// A `return` among top-level statements, which ends the cell as `exit` does. Their function needs a
// type that suits it.

// Where a function has several kinds, the greatest decides. Some may belong to lambdas, which costs
// nothing unless it hides a `return` with a value, and that is then a compile error.
typedef enum { RETURNS_NEVER, RETURNS_STATUS, RETURNS_BARE } Returns;

static Returns find_in_span(Span span) {
    Returns found = RETURNS_NEVER;
    for (const Token *token = span.begin; token < span.end; token++) {
        if (!token_is(token, "return"))
            continue;
        if (token + 1 == span.end || token_is(token + 1, ";")) // A macro may leave out the `;`.
            return RETURNS_BARE;
        found = RETURNS_STATUS;
    }
    return found;
}

// Of a statement and the macros that it uses.
static Returns returns_find(const Part *statement) {
    Returns found = find_in_span(tokens_span(statement->view));
    FOR_EACH (const Item, macro, statement->uses->macros) {
        Returns inside = macro->macro ? find_in_span(macro->macro->body) : RETURNS_NEVER;
        found = MAX(found, inside);
    }
    return found;
}

// The unit

static const char symbol_prefix[] = "icuda.";

static bool is_device_function(const Item *item) {
    return item->kind == ITEM_FUNCTION &&
           declaration_has(&item->declaration, "__global__ __device__") &&
           !declaration_has(&item->declaration, "__host__");
}

static bool is_for_host(const Item *item) {
    return item->sides & SIDE_HOST && item->kind != ITEM_MACRO && item->kind != ITEM_UNDEF &&
           !is_device_function(item);
}

bool host_unit_is_needed(const Cell *cell) {
    FOR_EACH (const Item, item, cell->items)
        if (is_for_host(item))
            return true;
    return false;
}

static bool needs_device_headers(const Scope *scope, const Item *item) {
    if (item_is_step(item) || item->kind == ITEM_FUNCTION)
        return false;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) view = view_of(item, SIDE_HOST, strings);
    g_autoptr(Uses) uses = uses_find(scope, item, tokens_span(view), SIDE_HOST);
    return headers_need_device(uses);
}

Reach *host_unit_reach(const Cell *cell, const Scope *scope) {
    Reach *reach = reach_new(cell, scope, SIDE_HOST);
    FOR_EACH (Item, item, cell->items)
        if (is_for_host(item) && !needs_device_headers(scope, item))
            reach_add(reach, item);
    reach_order(reach);
    sized_arrays_rewrite(reach);
    return reach;
}

static void write_definition(Printer *printer, const Reach *reach, const Part *part) {
    bool has_state = view_has_static_state(part->item);
    if (has_state)
        printer_line(printer, "#pragma GCC visibility push(default)");
    bool is_left_to_nvcc = reach->side == SIDE_BOTH && part->item->kind == ITEM_DEVICE_VARIABLE;
    if (item_has_storage(part->item) && !is_left_to_nvcc)
        host_variable_declare(printer, reach, part);
    else if (!item_is_step(part->item))
        emission_define(printer, reach, part);
    if (has_state)
        printer_line(printer, "#pragma GCC visibility pop");
}

// Statements that follow one another share a function. Returns the index of the next item.
static guint gather_statements(const Reach *reach, guint first, GPtrArray *statements) {
    const GPtrArray *items = reach->cell->items;
    const Item *leader = items->pdata[first];
    guint next = first;
    for (; next < items->len; next++) {
        Part *part = g_hash_table_lookup(reach->part_of_item, items->pdata[next]);
        if (!part || !item_is_step(part->item))
            continue;
        if (next > first && (part->item->kind != ITEM_STATEMENT ||
                             part->item->enclosure.opening != leader->enclosure.opening))
            break;
        g_ptr_array_add(statements, part);
    }
    return next;
}

typedef struct {
    const char *type, *wrapper, *ending;
} StepForm;

static const StepForm *form_of(const GPtrArray *statements) {
    static const StepForm forms[] = {
        [RETURNS_NEVER] = {"void", "", ""},
        [RETURNS_STATUS] = {"int", "icuda::may_return<", "return icuda::go_on(icuda_end), 0;"},
        [RETURNS_BARE] = {"void", "icuda::may_return<", "icuda::go_on(icuda_end);"},
    };
    Returns returns = RETURNS_NEVER;
    FOR_EACH (const Part, part, statements) {
        Returns own = returns_find(part);
        returns = MAX(returns, own);
    }
    return &forms[returns];
}

// Returns the index of the next item.
static guint write_statements(Printer *printer, const Reach *reach, guint first, GString *steps) {
    g_autoptr(GPtrArray) statements = g_ptr_array_new();
    guint next = gather_statements(reach, first, statements);
    const Item *leader = reach->cell->items->pdata[first];
    const StepForm *form = form_of(statements);
    FOR_EACH (const Part, part, statements) {
        const char *place = printer_start(printer, item_span(part->item).begin, part->uses->macros);
        if (part->item == leader) {
            printer_code(printer,
                         "%sICUDA_STEP_OF(%s) icuda_step_%d([[maybe_unused]] void *icuda_end) {",
                         leader->enclosure.opening, form->type, part->number);
            g_string_append_printf(steps, "icuda::statements(%s%sicuda_step_%d%s, %s),\n",
                                   form->wrapper, leader->enclosure.path, part->number,
                                   *form->wrapper ? ">" : "", place);
        }
        printer_code(printer, "{");
        host_variable_bring_in(printer, reach, part);
        g_autoptr(Tokens) watched = discards_watch(reach, tokens_span(part->view));
        printer_tokens(printer, tokens_span(watched));
        printer_code(printer, "}");
    }
    printer_code(printer, "%s}%s", form->ending, leader->enclosure.closing);
    return next;
}

static void write_steps(Printer *printer, const Reach *reach) {
    g_autoptr(GString) steps =
        g_string_new("extern \"C\" ICUDA_EXPORT const IcudaStep icuda_steps[] = {\n");
    FOR_EACH (const Part, part, reach->parts)
        host_variable_revive(printer, reach, part, steps);
    const GPtrArray *items = reach->cell->items;
    for (guint i = 0; i < items->len;) {
        const Part *part = g_hash_table_lookup(reach->part_of_item, items->pdata[i]);
        if (part && part->item->kind == ITEM_VARIABLE)
            host_variable_initialize(printer, part, steps);
        bool starts_statements = part && item_is_step(part->item) && !item_has_storage(part->item);
        i = starts_statements ? write_statements(printer, reach, i, steps) : i + 1;
    }
    printer_end_macros(printer);
    printer_line(printer, "#line 1 \"icuda_steps\"");
    printer_line(printer, g_string_append(steps, "{}};")->str);
}

static void add_with_needs(GHashTable *parts, const Part *part) {
    if (!g_hash_table_add(parts, (void *)part) || item_has_storage(part->item))
        return;
    FOR_EACH (const Part, needed, part->needs)
        add_with_needs(parts, needed);
}

// The parts that the cell's timed code reaches.
static GHashTable *find_timed(const Reach *reach) {
    GHashTable *timed = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->kind == ITEM_STATEMENT && mentions_of(part->uses->mentions, "ICUDA_TIMEIT"))
            add_with_needs(timed, part);
    return timed;
}

static bool needs_copier(const Reach *reach, const Part *part, GHashTable *timed) {
    const Item *item = part->item;
    bool is_timed = g_hash_table_contains(timed, part);
    if (item->kind != ITEM_VARIABLE || item->lost)
        return false;
    if (item->cell == reach->cell)
        return is_timed && !item->is_array;
    return (is_timed || reach->cell->is_variant) && item->value && item->value->has_destructor;
}

static void write_objects(Printer *printer, const Reach *reach) {
    g_autoptr(GHashTable) timed = find_timed(reach);
    g_autoptr(GString) rows = g_string_new(NULL);
    FOR_EACH (const Part, part, reach->parts)
        if (needs_copier(reach, part, timed))
            g_string_append_printf(rows, "icuda::object<%sicuda_v%d::icuda_type>(\"%s%d\"),\n",
                                   part->item->enclosure.path, part->number, symbol_prefix,
                                   part->number);
    if (rows->len == 0)
        return;
    printer_line(printer, "#include <icuda/objects.h>");
    g_string_prepend(rows, "extern \"C\" ICUDA_EXPORT const IcudaObject icuda_objects[] = {\n");
    printer_line(printer, g_string_append(rows, "{}};")->str);
}

// A #line in a branch that is skipped has no effect, so the place is given afresh after each.
static void write_as_written(Printer *printer, Span text) {
    for (const Token *token = text.begin; token < text.end; token++) {
        if (token + 1 < text.end && !token_is_directive(token, "else elif endif"))
            continue;
        printer_tokens(printer, (Span){text.begin, token + 1});
        printer_line(printer, "");
        text.begin = token + 1;
    }
}

void host_unit_write(const Reach *reach, Unit *unit) {
    g_autoptr(Printer) printer = emission_start(reach, unit);
    if (reach->side == SIDE_HOST)
        printer_line(printer, "#include <icuda/nvcc_macros.h>");
    if (reach->is_as_written) {
        write_as_written(printer, tokens_span(reach->cell->written));
    } else {
        FOR_EACH (const Part, part, reach->parts)
            write_definition(printer, reach, part);
    }
    write_steps(printer, reach);
    write_objects(printer, reach);
    json_array_extend(unit->names, reach->cell->objects);
}

static BindingKind binding_kind(const Reach *reach, const Item *item) {
    if (item->lost)
        return BINDING_LOST;
    if (item->kind == ITEM_DEVICE_VARIABLE)
        return BINDING_DEVICE;
    return item->cell == reach->cell ? BINDING_NEW : BINDING_KEPT;
}

GArray *host_unit_bindings(const Reach *reach, Store *store) {
    g_autoptr(GHashTable) timed = find_timed(reach);
    GArray *bindings = g_array_new(false, false, sizeof(Binding));
    FOR_EACH (const Part, part, reach->parts) {
        if (!item_has_storage(part->item))
            continue;
        Binding binding = {store_keep(store, g_strdup_printf("%s%d", symbol_prefix, part->number)),
                           store_keep(store, item_full_name(part->item)),
                           store_keep(store, g_strdup(part->item->lost)),
                           binding_kind(reach, part->item), g_hash_table_contains(timed, part)};
        g_array_append_val(bindings, binding);
    }
    return bindings;
}

static void append_layout(const Reach *reach, const Token *start, GString *out) {
    Declaration variable = {0};
    declaration_parse(start, NULL, &variable);
    g_autoptr(Tokens) type = tokens_new();
    const Token *end = token_find(start, "= ; ( {");
    for (const Token *token = start; token < end; token++)
        if (token != variable.first.name)
            tokens_add(type, token);
    g_autofree char *layout = layout_of(reach->scope, tokens_span(type));
    g_string_append(out, layout);
}

// State starts afresh when its definition is run again, or the type of a static in it changes.
static json_t *version_of(const Reach *reach, const Item *item, const char *overloads) {
    g_autoptr(GString) version = g_string_new(NULL);
    Span all = item_span(item);
    for (const Token *token = all.begin; token < all.end; token++)
        if (token > all.begin ? token_in(token, "static thread_local")
                              : item->kind == ITEM_VERBATIM)
            append_layout(reach, token, version);
    g_autofree char *name = item_full_name(item);
    g_autofree char *text = g_strdup_printf("%s%s %u.%08x;", overloads, name, item->cell->serial,
                                            g_string_hash(version));
    return json_text(text);
}

json_t *host_unit_statics(const Reach *reach) {
    json_t *statics = json_object();
    FOR_EACH (const Part, part, reach->parts) {
        const Item *item = part->item;
        const GPtrArray *names = view_has_static_state(item) ? item->names : NULL;
        FOR_EACH (const char, name, names) {
            g_autofree char *owner =
                item->kind == ITEM_VARIABLE
                    ? g_strdup_printf("%sicuda_v%d", item->enclosure.path, part->number)
                    : g_strconcat(item->enclosure.path, name, NULL);
            json_object_set_new(statics, owner,
                                version_of(reach, item, json_get_string(statics, owner)));
        }
    }
    return statics;
}

Item *host_unit_variable(const Reach *reach, const char *symbol) {
    if (!g_str_has_prefix(symbol, symbol_prefix))
        return NULL;
    unsigned long number = strtoul(symbol + strlen(symbol_prefix), NULL, 10);
    const Part *part = number < reach->parts->len ? reach->parts->pdata[number] : NULL;
    return part && part->item->kind == ITEM_VARIABLE ? part->item : NULL;
}
