#include "kernel/source/unit/printer.h"

#include <string.h>

#include "kernel/source/unit/view.h"
#include "runtime/shared/places.h"

struct Printer {
    Unit *unit;
    Side side;
    bool real_places;
    Strings *strings;
    const char *label; // Where the current line of output was typed; NULL if nowhere.
    int line;
    const Token *previous;
    Side piece_sides;  // Of the first token of the current piece.
    GPtrArray *macros; // In force.
    GPtrArray *inner;  // Names that a piece has defined in its own body.
};

Printer *printer_new(Unit *unit, Side side, bool real_places) {
    *unit = (Unit){g_string_new(NULL), g_string_new(NULL), json_object(), .names = json_array()};
    Printer *printer = g_new(Printer, 1);
    *printer = (Printer){unit,
                         side,
                         real_places,
                         strings_new(),
                         .macros = g_ptr_array_new(),
                         .inner = g_ptr_array_new()};
    return printer;
}

void unit_clear(Unit *unit) {
    if (!unit->text)
        return;
    g_string_free(unit->headers, TRUE);
    g_string_free(unit->text, TRUE);
    json_decref(unit->places);
    json_decref(unit->names);
    *unit = (Unit){0};
}

static bool at_line_start(const Printer *printer) {
    const GString *text = printer->unit->text;
    return text->len == 0 || text->str[text->len - 1] == '\n';
}

static void end_line(Printer *printer) {
    if (!at_line_start(printer)) {
        g_string_append_c(printer->unit->text, '\n');
        printer->line++;
    }
}

void printer_line(Printer *printer, const char *text) {
    end_line(printer);
    g_string_append_printf(printer->unit->text, "%s\n", text);
    printer->label = NULL;
}

void printer_open_side(Printer *printer, Side side) {
    if (printer->side == SIDE_BOTH && side != SIDE_BOTH)
        printer_line(printer, side == SIDE_HOST ? "#ifndef __CUDA_ARCH__" : "#ifdef __CUDA_ARCH__");
}

void printer_close_side(Printer *printer, Side side) {
    if (printer->side == SIDE_BOTH && side != SIDE_BOTH)
        printer_line(printer, "#endif");
}

static const char *move_to(Printer *printer, const Token *at) {
    json_t *places = printer->unit->places;
    const char *file = printer->real_places ? at->label
                                            : strings_printf(printer->strings, "icuda@%zu",
                                                             json_object_size(places));
    int line = printer->real_places ? at->line : 1;
    places_add(places, file, at->label, at->line - line);
    file = strings_quote(printer->strings, file);
    printer_line(printer, strings_printf(printer->strings, "#line %d %s", line, file));
    printer->label = at->label;
    printer->line = at->line;
    return strings_printf(printer->strings, "%s, %d", file, line);
}

static void undefine(Printer *printer, const char *name) {
    printer_line(printer, strings_printf(printer->strings, "#undef %s", name));
}

static void define(Printer *printer, const Item *item) {
    printer_open_side(printer, item->sides);
    undefine(printer, item_name(item)); // A header may have defined it.
    if (item->macro) {
        g_autoptr(Tokens) view = view_of_macro(item->macro, printer->side, printer->strings);
        g_autofree char *text = span_text(tokens_span(view));
        move_to(printer, item_span(item).begin);
        printer_line(printer, strings_printf(printer->strings, "#%s", text));
    }
    printer_close_side(printer, item->sides);
}

static void set_macros(Printer *printer, const GPtrArray *wanted) {
    for (guint i = printer->macros->len; i > 0; i--) {
        const Item *item = printer->macros->pdata[i - 1];
        if (printer->inner->len == 0 && wanted && g_ptr_array_find((GPtrArray *)wanted, item, NULL))
            continue;
        undefine(printer, item_name(item));
        g_ptr_array_remove_index(printer->macros, i - 1);
    }
    FOR_EACH (const char, name, printer->inner)
        undefine(printer, name);
    g_ptr_array_set_size(printer->inner, 0);
    FOR_EACH (Item, item, wanted) {
        if (g_ptr_array_find(printer->macros, item, NULL))
            continue;
        define(printer, item);
        g_ptr_array_add(printer->macros, item);
    }
}

void printer_end_macros(Printer *printer) {
    set_macros(printer, NULL);
}

void printer_free(Printer *printer) {
    end_line(printer);
    g_ptr_array_unref(printer->macros);
    g_ptr_array_unref(printer->inner);
    g_string_chunk_free(printer->strings);
    g_free(printer);
}

const char *printer_start(Printer *printer, const Token *at, const GPtrArray *macros) {
    set_macros(printer, macros);
    printer->piece_sides = at->sides;
    return move_to(printer, at);
}

void printer_code(Printer *printer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_string_append_c(printer->unit->text, ' ');
    g_string_append_vprintf(printer->unit->text, format, args);
    va_end(args);
    printer->previous = NULL;
}

// Tokens that were not neighbours where they were typed must not merge.
static bool needs_space(const Printer *printer, const Token *token) {
    const Token *previous = printer->previous;
    if (token->spaced || !previous)
        return true;
    bool both_symbols = previous->kind == TOKEN_PUNCT && token->kind == TOKEN_PUNCT;
    return both_symbols ? !token_in(previous, "< >") && strchr("+-&|/:", previous->text[0]) &&
                              previous->offset + strlen(previous->text) != token->offset
                        : previous->kind != TOKEN_PUNCT && token->kind != TOKEN_PUNCT &&
                              previous->kind != TOKEN_STRING;
}

static const char *text_of_directive(Printer *printer, const Token *directive) {
    Macro *macro = macro_parse(printer->strings, directive);
    if (!macro)
        return directive->text;
    g_ptr_array_add(printer->inner, (void *)macro->name);
    g_autoptr(Tokens) view = view_of_macro(macro, printer->side, printer->strings);
    g_autofree char *text = span_text(tokens_span(view));
    macro_free(macro);
    return strings_printf(printer->strings, "#%s", text);
}

static void print_token(Printer *printer, const Token *token) {
    GString *out = printer->unit->text;
    bool is_directive = token->kind == TOKEN_DIRECTIVE;
    if (is_directive)
        end_line(printer);
    if (printer->label != token->label || (is_directive && printer->line > token->line))
        move_to(printer, token);
    for (; printer->line < token->line; printer->line++)
        g_string_append_c(out, '\n');
    if (!at_line_start(printer) && needs_space(printer, token))
        g_string_append_c(out, ' ');
    const char *text = is_directive ? text_of_directive(printer, token) : token->text;
    g_string_append(out, text);
    for (; *text; text++)
        printer->line += *text == '\n';
    if (is_directive)
        end_line(printer);
    printer->previous = token;
}

void printer_tokens(Printer *printer, Span span) {
    printer->previous = NULL;
    for (const Token *token = span.begin; token < span.end;) {
        Side sides = token->sides, guard = sides == printer->piece_sides ? SIDE_BOTH : sides;
        printer_open_side(printer, guard);
        for (; token < span.end && token->sides == sides; token++)
            print_token(printer, token);
        printer_close_side(printer, guard);
    }
}
