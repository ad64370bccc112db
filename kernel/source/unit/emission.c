#include "kernel/source/unit/emission.h"

#include "kernel/source/unit/headers.h"

static bool spells_its_place(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts)
        if (mentions_of(part->uses->mentions, "__FILE__") ||
            mentions_of(part->uses->mentions, "__LINE__"))
            return true;
    return false;
}

Printer *emission_start(const Reach *reach, Unit *unit) {
    Printer *printer = printer_new(unit, reach->side, spells_its_place(reach));
    headers_write(reach, unit->headers, unit->places);
    return printer;
}

static bool has_own_namespace(const Item *item) {
    return item->kind == ITEM_VARIABLE ||
           (item->kind == ITEM_CONSTANT && !item->cell->is_program) ||
           item->kind == ITEM_DEVICE_VARIABLE;
}

bool emission_brings_in(const Part *user, const Part *needed) {
    const Item *item = needed->item;
    const Declaration *function = &user->item->declaration;
    if (!has_own_namespace(item) || needed->number >= user->number ||
        !g_str_equal(item->enclosure.path, user->item->enclosure.path) ||
        g_ptr_array_find_with_equal_func(user->outer_names, item_name(item), g_str_equal, NULL))
        return false;
    bool may_be_parameter =
        user->item->kind == ITEM_FUNCTION &&
        span_has((Span){function->all.begin, function->body.begin}, item_name(item));
    return !may_be_parameter && mentions_of(user->uses->mentions, item_name(item)) & MENTION_FREE;
}

// A qualified name finds the global namespace's own before any that a using-directive adds.
void emission_bring_in_outer(Printer *printer, const Part *user) {
    FOR_EACH (const char, name, user->outer_names)
        printer_code(printer, "using ::%s;", name);
}

void emission_bring_in(Printer *printer, const Part *user) {
    emission_bring_in_outer(printer, user);
    FOR_EACH (const Part, needed, user->needs)
        if (emission_brings_in(user, needed))
            printer_code(printer, "using icuda_v%d::%s;", needed->number, item_name(needed->item));
}

void emission_open_namespace(Printer *printer, const Part *part) {
    printer_code(printer, "%snamespace icuda_v%d {", part->item->enclosure.opening, part->number);
}

// Whether it declares one name, which nothing else in force has. `struct Node *head` may declare
// two.
static bool has_name_to_itself(const Scope *scope, const Item *item) {
    return item->names->len == 1 && scope_find(scope, item_name(item))->len == 1 &&
           !span_has(item->declaration.specifiers, "struct class union enum");
}

// A compiler searches every namespace that a directive names, for every name that it looks up. So
// what can share one is gathered in it.
static void make_visible(Printer *printer, const Reach *reach, const Part *part) {
    if (!has_name_to_itself(reach->scope, part->item)) {
        printer_code(printer, "using namespace icuda_v%d;", part->number);
        return;
    }
    unsigned enclosure = g_str_hash(part->item->enclosure.opening);
    printer_code(printer,
                 "namespace icuda_in%x { using icuda_v%d::%s; } using namespace icuda_in%x;",
                 enclosure, part->number, item_name(part->item), enclosure);
}

void emission_close_namespace(Printer *printer, const Reach *reach, const Part *part) {
    printer_code(printer, "}");
    if (!part->is_sealed && scope_has(reach->scope, part->item))
        make_visible(printer, reach, part);
    printer_code(printer, "%s", part->item->enclosure.closing);
}

// The `{` of a free function's body in its view, or NULL.
static const Token *find_body(const Part *part) {
    Declaration function;
    if (part->item->kind != ITEM_FUNCTION ||
        !declaration_parse(tokens_span(part->view).begin, NULL, &function) ||
        !function.first.parameters || function.first.owner)
        return NULL;
    return token_is(function.body.begin, "{") ? function.body.begin : NULL;
}

static void define_in_own_namespace(Printer *printer, const Reach *reach, const Part *part) {
    emission_open_namespace(printer, part);
    emission_bring_in(printer, part);
    printer_tokens(printer, tokens_span(part->view));
    emission_close_namespace(printer, reach, part);
}

static void define_in_place(Printer *printer, const Part *part) {
    Span view = tokens_span(part->view);
    const Token *body = find_body(part);
    printer_code(printer, "%s", part->item->enclosure.opening);
    printer_tokens(printer, (Span){view.begin, body ? body : view.end});
    if (body) {
        printer_code(printer, "{");
        emission_bring_in(printer, part);
        printer_tokens(printer, (Span){body, view.end});
        printer_code(printer, "}");
    }
    printer_code(printer, "%s", part->item->enclosure.closing);
}

void emission_define(Printer *printer, const Reach *reach, const Part *part) {
    const Token *first = item_span(part->item).begin;
    printer_start(printer, first, part->uses->macros);
    printer_open_side(printer, first->sides);
    if (has_own_namespace(part->item))
        define_in_own_namespace(printer, reach, part);
    else
        define_in_place(printer, part);
    printer_close_side(printer, first->sides);
}
