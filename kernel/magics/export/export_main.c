#include "kernel/magics/export/export_main.h"

#include <string.h>

#include "kernel/magics/export/export_text.h"
#include "kernel/source/cell/lambdas.h"

// The arrays that an exported cell loaded. Each goes into a file of plain bytes beside the export,
// so that the program needs no reader for any format.

static void write_entry(ExportText *text, const FileLoad *load, const char *file) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GString) shape = g_string_new(NULL);
    for (int axis = 0; axis < load->rank; axis++)
        g_string_append_printf(shape, "%s%" G_GUINT64_FORMAT, axis ? ", " : "", load->shape[axis]);
    g_autofree char *name = g_path_get_basename(file);
    export_text_line(text, "    {%s, %s, %s, {%s}},", strings_quote(strings, load->name),
                     strings_quote(strings, load->path), strings_quote(strings, name), shape->str);
}

// Writes the files of `cell`, and the statement that names them. `path` is the export's, and
// `files` gets each new file's path.
static bool export_loads_write(ExportText *text, const Cell *cell, const char *path,
                               GPtrArray *files, Error *err) {
    if (!cell->loads)
        return true;
    export_text_line(text, "notebook::loads = {");
    size_t i;
    json_t *load;
    json_array_foreach (cell->loads, i, load) {
        char *file = g_strdup_printf("%s.%u.bin", path, files->len + 1);
        g_ptr_array_add(files, file);
        g_autofree char *absolute = g_canonicalize_filename(file, NULL);
        g_auto(Store) store = {0};
        Ask loaded;
        if (!ask_unpack(load, &loaded, &store, err) ||
            !request_ask(text->request,
                         &(Ask){ASK_REPLAY_LOAD, .file = {loaded.file.load, absolute}}, NULL, err))
            return false;
        write_entry(text, &loaded.file.load, file);
    }
    export_text_line(text, "};");
    return true;
}

// Steps

typedef struct {
    ExportText *text;
    const ExportDefinitions *definitions;
    const ExportPlan *plan;
    GHashTable *locals;     // The names that main has declared so far.
    GHashTable *in_lambdas; // The names in the steps that have a lambda.
    int blocks;             // Opened to declare a name again.
} Body;

static GHashTable *find_names_in_lambdas(const Scope *scope, const GPtrArray *steps) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const Item, step, steps) {
        if (step->is_array || !lambdas_occur(item_span(step)))
            continue;
        g_autoptr(Uses) uses = uses_find(scope, step, item_span(step), SIDE_HOST);
        FOR_EACH (const char, name, uses->mentions->names)
            g_hash_table_add(names, g_strdup(name));
    }
    return names;
}

static bool uses_device(const Scope *scope) {
    g_autoptr(GPtrArray) items = scope_items(scope);
    FOR_EACH (const Item, item, items)
        if (item->is_kernel || item->is_array)
            return true;
    return false;
}

// The initialiser as a `new` expression takes it.
static const char *arguments_of(Body *body, const Item *variable) {
    Span value = variable->declaration.first.initializer;
    bool is_copied = value.end > value.begin && token_is(value.begin, "=");
    value.begin += is_copied;
    const char *text = export_text_of(body->text, variable, value);
    if (value.end > value.begin && (!is_copied || token_is(value.begin, "{")))
        return text;
    bool is_c_array = g_str_has_suffix(item_type(variable), "]");
    return strings_printf(body->text->strings, is_c_array ? "{%s}" : "(%s)", text);
}

// `int n = n * 2` reads the variable that it replaces.
static const char *local_initializer(Body *body, const Item *variable, bool is_repeated) {
    const char *name = item_name(variable);
    g_autoptr(Tokens) value = tokens_new();
    tokens_add_span(value, variable->declaration.first.initializer);
    bool reads_old = false;
    for (guint i = 1; is_repeated && i < value->len; i++) {
        Token *token = &g_array_index(value, Token, i);
        if (token_is(token, name) && !token_in(token - 1, ". -> :: &") &&
            !span_has(variable->declaration.first.initializer, "sizeof")) {
            token->text = strings_printf(body->text->strings, "old_%s", name);
            reads_old = true;
        }
    }
    if (reads_old)
        export_text_line(body->text, "auto &old_%s = %s;", name, name);
    return export_text_of(body->text, variable, tokens_span(value));
}

static void write_local(Body *body, const Item *variable) {
    const char *name = item_name(variable), *type = item_type(variable);
    bool is_repeated = !g_hash_table_add(body->locals, (void *)name);
    const char *value = local_initializer(body, variable, is_repeated);
    if (is_repeated) {
        export_text_line(body->text, "{ // %s is declared again.", name);
        body->blocks++;
    }
    Span head = {item_span(variable).begin, variable->declaration.first.all.end};
    bool is_c_array =
        g_str_has_suffix(type, "]") && token_is(variable->declaration.first.name + 1, "[");
    const char *declarator = export_text_of(body->text, variable, head);
    if (is_c_array && !strchr(type, '(')) { // Its size may have been a variable's value.
        head.end = variable->declaration.first.name + 1;
        declarator = strings_printf(
            body->text->strings, "%s%s", export_text_of(body->text, variable, head),
            strrchr(type, '>') ? strchr(strrchr(type, '>'), '[') : strchr(type, '['));
    }
    // As in the notebook, it starts as zeros, is not on the stack, and needs no capture.
    bool is_static = (is_c_array || !*value || g_hash_table_contains(body->in_lambdas, name)) &&
                     !declaration_has(&variable->declaration, "static");
    export_text_line(body->text, "%s%s%s%s;", is_static ? "static " : "", declarator,
                     *value == '=' ? " " : "", value);
}

static bool write_variable(Body *body, const Item *variable, Error *err) {
    const Item *global = export_definitions_global(body->definitions, variable);
    const char *type = item_type(variable);
    g_autofree char *name = item_full_name(variable);
    if (global && !export_definitions_is_plain(body->definitions, global) &&
        g_str_equal(type, item_type(global))) {
        if (g_str_has_suffix(type, "&"))
            return error_set(err, ERROR_UNSUPPORTED,
                             "%%export: a function uses the reference %s, which a file cannot bind "
                             "as late as a notebook does. Make it a pointer",
                             name);
        export_text_line(body->text, "new ((void *)&%s) decltype(%s_storage.value)%s;", name, name,
                         arguments_of(body, variable));
    } else if (!global) {
        write_local(body, variable);
    } else if (global != variable) {
        return error_set(err, ERROR_UNSUPPORTED,
                         "%%export: a function uses %s, which has had two types. Restart, run the "
                         "cells once each, and export again",
                         name);
    }
    return true;
}

// A result is not shown, but what it calls still runs. Its tokens are (icuda::Result("..."), E);
static void write_result(Body *body, const Item *result) {
    Span span = item_span(result);
    if (!token_is(span.begin, "("))
        return;
    Span value = {token_find(span.begin + 1, ",") + 1, span_inside(span.begin).end};
    if (value.end - value.begin > 1)
        export_text_line(body->text, "(void)(%s);", export_text_of(body->text, result, value));
}

static bool write_step(Body *body, const Item *step, Error *err) {
    export_text_prepare(body->text, step);
    if (step->kind == ITEM_VARIABLE)
        return write_variable(body, step, err);
    if (step->kind == ITEM_RESULT)
        write_result(body, step);
    else
        export_text_line(body->text, "%s", export_text_of(body->text, step, item_span(step)));
    return true;
}

// Runs that the export leaves out have used up keys too, so a cell starts from the one it had.
static void write_random_key(const Body *body, const Cell *cell) {
    bool draws = false;
    FOR_EACH (const Item, item, cell->items)
        draws |= span_has(item_span(item), "random_key_next");
    if (!draws)
        return;
    FOR_EACH (const PastCell, past, body->plan->cells)
        if (past->cell == cell)
            export_text_line(body->text, "notebook::random_key = {%" G_GUINT64_FORMAT "U, %u};",
                             past->random_key.seed, past->random_key.array);
}

static bool write_cells(Body *body, const char *path, GPtrArray *data_files, Error *err) {
    Item *const *steps = (Item *const *)body->plan->steps->pdata;
    bool waits = uses_device(body->definitions->scope);
    for (guint i = 0, count = body->plan->steps->len; i < count;) {
        const Cell *cell = steps[i]->cell;
        g_string_append_printf(body->text->out, "%s    // %s\n", i ? "\n" : "",
                               item_label(steps[i]));
        write_random_key(body, cell);
        if (!export_loads_write(body->text, cell, path, data_files, err))
            return false;
        for (; i < count && steps[i]->cell == cell; i++)
            if (!write_step(body, steps[i], err))
                return false;
        if (waits)
            export_text_line(body->text, "notebook::wait();");
    }
    return true;
}

bool export_main_write(const ExportDefinitions *definitions, const ExportPlan *plan,
                       const char *path, GPtrArray *data_files, Error *err) {
    g_autoptr(GHashTable) locals = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) in_lambdas = find_names_in_lambdas(definitions->scope, plan->steps);
    Body body = {definitions->text, definitions, plan, locals, in_lambdas, 0};
    export_text_line(body.text, "\nint main() {");
    body.text->indent = "    ";
    if (!write_cells(&body, path, data_files, err))
        return false;
    for (; body.blocks > 0; body.blocks--)
        export_text_line(body.text, "}");
    g_string_append(body.text->out, "}\n");
    return true;
}
