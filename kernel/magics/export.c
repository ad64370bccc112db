// %export: the notebook as one file for nvcc. Definitions come first, and the steps make up `main`.
// A variable is local to `main` unless a definition names it.
#include <string.h>

#include "kernel/cell/lambdas.h"
#include "kernel/magics/export_loads.h"
#include "kernel/magics/export_plan.h"
#include "kernel/magics/export_text.h"
#include "kernel/magics/files.h"
#include "kernel/magics/journal.h"
#include "kernel/magics/magic.h"
#include "kernel/magics/state.h"
#include "kernel/process.h"
#include "runtime/base/json.h"
#include "runtime/base/numbers.h"

typedef struct {
    ExportText text;
    const Scope *scope;
    const ExportPlan *plan;
    GPtrArray *definitions;
    GHashTable *placed;  // Items.
    GHashTable *globals; // From a full name to the newest declaration, where main cannot hold it.
    GHashTable *locals;  // Names in main's innermost block.
    GHashTable *in_lambdas;
    Strings *strings;
    GPtrArray *data_files;
    int blocks; // Opened in main, to declare a name again.
    bool uses_device;
} Export;

static const struct {
    const char *header, *flag;
} header_flags[] = {
    {"<cublas", "-lcublas"},
    {"<cublasLt", "-lcublasLt"},
    {"<cusolver", "-lcusolver"},
    {"<cusparse", "-lcusparse"},
    {"<cufft", "-lcufft"},
    {"<curand.h", "-lcurand"},
    {"<cuda.h", "-lcuda"},
    {"<omp.h", "-Xcompiler -fopenmp"},
    {"<thrust/", "--extended-lambda"},
};

static const char *text_of(Export *export, const Item *item, Span span) {
    g_autofree char *text = export_text_of(&export->text, item, span);
    return strings_copy(export->strings, text, -1);
}

static const char *full_name(Export *export, const Item *item) {
    return strings_printf(export->strings, "%s%s", item->enclosure.path, item_name(item));
}

static bool is_fill_kernel(const Item *item) {
    return item->is_kernel && !item_lasts(item);
}

static Span initializer_of(const Item *variable) {
    return variable->declaration.first.initializer;
}

static int compare_order(const void *left, const void *right) {
    const Item *a = *(Item *const *)left, *b = *(Item *const *)right;
    return compare_numbers(a->order, b->order);
}

static void find_definitions(Export *export) {
    g_autoptr(GPtrArray) items = scope_items(export->scope);
    FOR_EACH (Item, item, items) {
        bool is_extern = item->kind == ITEM_VERBATIM && item->is_prototype &&
                         scope_find_kind(export->scope, item_name(item), ITEM_VARIABLE, SIDE_HOST);
        if (item->kind != ITEM_VARIABLE && !is_extern)
            g_ptr_array_add(export->definitions, item);
        export->uses_device |= item->is_kernel || item->is_array;
    }
    g_ptr_array_sort(export->definitions, compare_order);
    FOR_EACH (const Item, step, export->plan->steps) {
        FOR_EACH (Item, item, step->cell->items)
            if (is_fill_kernel(item) && span_has(item_span(step), item_name(item)))
                g_ptr_array_add(export->definitions, item);
    }
}

static void make_globals_of(Export *export, const Item *user) {
    g_autoptr(GPtrArray) named = export_plan_named_by(export->scope, user);
    FOR_EACH (Item, item, named)
        if (item->kind == ITEM_VARIABLE &&
            g_hash_table_insert(export->globals, (void *)full_name(export, item), item) &&
            strchr(json_get_string(item->value, "type"), '{'))
            make_globals_of(export, item);
}

static void find_variables(Export *export) {
    FOR_EACH (const Item, item, export->definitions)
        if (item->kind != ITEM_MACRO && !item->is_kernel)
            make_globals_of(export, item);
    FOR_EACH (Item, step, export->plan->steps) {
        if (step->kind == ITEM_VARIABLE && *step->enclosure.path)
            g_hash_table_insert(export->globals, (void *)full_name(export, step), step);
        if (step->is_array || !lambdas_occur(item_span(step)))
            continue;
        g_autoptr(Uses) uses = uses_find(export->scope, step, item_span(step), SIDE_HOST);
        FOR_EACH (const char, name, uses->mentions->names)
            g_hash_table_add(export->in_lambdas, (void *)strings_copy(export->strings, name, -1));
    }
}

static Item *global_for(Export *export, const Item *variable) {
    return g_hash_table_lookup(export->globals, full_name(export, variable));
}

// Whether the global can be written as it was typed, because it does not matter when that runs.
static bool is_plain_global(Export *export, const Item *variable) {
    if (strchr(json_get_string(variable->value, "type"), '{'))
        return true;
    FOR_EACH (const Item, step, export->plan->steps)
        if (step != variable && step->kind == ITEM_VARIABLE && global_for(export, step) == variable)
            return false;
    Span span = {variable->declaration.first.name + 1, item_span(variable).end};
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is_identifier(token) || token_is(token, "new"))
            return false;
    return true;
}

static void write_definition(Export *export, Item *item) {
    export_text_prepare(&export->text, item);
    const char *code = text_of(export, item, item_span(item));
    if (item->kind == ITEM_VARIABLE && !is_plain_global(export, item)) {
        const char *name = item_name(item);
        code = strings_printf(export->strings,
                              "notebook::Later<%s> %s_storage;\nauto &%s = %s_storage.value;",
                              json_get_string(item->value, "type"), name, name, name);
    }
    export_text_guarded(&export->text, item,
                        strings_printf(export->strings, "%s%s%s", item->enclosure.opening, code,
                                       item->enclosure.closing));
    if (strchr(code, '\n') || item->kind == ITEM_FUNCTION)
        export_text_line(&export->text, "%s", "");
}

static bool has_placed_prototype(const Export *export, const Item *item) {
    const GPtrArray *namesakes = scope_find(export->scope, item_name(item));
    FOR_EACH (Item, other, namesakes)
        if (other->is_prototype && g_hash_table_contains(export->placed, other))
            return true;
    return false;
}

// An edit may have come to need something that was defined after the text that it replaced.
static void place(Export *export, Item *item) {
    if (item->kind == ITEM_INCLUDE || item->kind == ITEM_MACRO || item->kind == ITEM_UNDEF ||
        (item->kind == ITEM_VARIABLE && !global_for(export, item)) ||
        (item->kind != ITEM_VARIABLE && !g_ptr_array_find(export->definitions, item, NULL)) ||
        !g_hash_table_add(export->placed, item))
        return;
    g_autoptr(GPtrArray) named = export_plan_named_by(export->scope, item);
    FOR_EACH (Item, needed, named) {
        bool is_later = needed->position > item->position;
        bool is_declared =
            has_placed_prototype(export, needed) && (needed->kind == ITEM_FUNCTION || is_later);
        bool is_as_typed = needed->cell == item->cell && is_later && needed->kind != ITEM_VARIABLE;
        bool is_namesake = g_str_equal(item_name(needed), item_name(item));
        if (!is_declared && !is_as_typed && !is_namesake &&
            (needed->kind != ITEM_VARIABLE || item->kind != ITEM_VARIABLE ||
             is_plain_global(export, item)))
            place(export, needed);
    }
    write_definition(export, item);
}

static void write_definitions(Export *export) {
    FOR_EACH (Item, item, export->definitions) {
        if (item->kind == ITEM_MACRO)
            export_text_define(&export->text, item);
        place(export, item);
    }
    FOR_EACH (const Item, step, export->plan->steps)
        if (step->kind == ITEM_VARIABLE && global_for(export, step))
            place(export, global_for(export, step));
}

// The initialiser as a `new` expression takes it.
static const char *arguments_of(Export *export, const Item *variable) {
    Span value = initializer_of(variable);
    bool is_copied = value.end > value.begin && token_is(value.begin, "=");
    value.begin += is_copied;
    const char *text = text_of(export, variable, value);
    if (value.end > value.begin && (!is_copied || token_is(value.begin, "{")))
        return text;
    bool is_c_array = g_str_has_suffix(json_get_string(variable->value, "type"), "]");
    return strings_printf(export->strings, is_c_array ? "{%s}" : "(%s)", text);
}

// `int n = n * 2` reads the variable that it replaces.
static const char *local_initializer(Export *export, const Item *variable, bool is_repeated) {
    const char *name = item_name(variable);
    g_autoptr(Tokens) value = tokens_new();
    tokens_add_span(value, initializer_of(variable));
    bool reads_old = false;
    for (guint i = 1; is_repeated && i < value->len; i++) {
        Token *token = &g_array_index(value, Token, i);
        if (token_is(token, name) && !token_in(token - 1, ". -> :: &") &&
            !span_has(initializer_of(variable), "sizeof")) {
            token->text = strings_printf(export->strings, "old_%s", name);
            reads_old = true;
        }
    }
    if (reads_old)
        export_text_line(&export->text, "auto &old_%s = %s;", name, name);
    return text_of(export, variable, tokens_span(value));
}

static void write_local(Export *export, const Item *variable) {
    const char *name = item_name(variable), *type = json_get_string(variable->value, "type");
    bool is_repeated = !g_hash_table_add(export->locals, (void *)name);
    const char *value = local_initializer(export, variable, is_repeated);
    if (is_repeated) {
        export_text_line(&export->text, "{ // %s is declared again.", name);
        export->blocks++;
    }
    Span head = {item_span(variable).begin, variable->declaration.first.all.end};
    bool is_c_array =
        g_str_has_suffix(type, "]") && token_is(variable->declaration.first.name + 1, "[");
    const char *declarator = text_of(export, variable, head);
    if (is_c_array && !strchr(type, '(')) { // Its size may have been a variable's value.
        head.end = variable->declaration.first.name + 1;
        declarator = strings_printf(export->strings, "%s%s", text_of(export, variable, head),
                                    strrchr(type, '>') ? strchr(strrchr(type, '>'), '[')
                                                       : strchr(type, '['));
    }
    // As in the notebook, it starts as zeros, is not on the stack, and needs no capture.
    bool is_static = (is_c_array || !*value || g_hash_table_contains(export->in_lambdas, name)) &&
                     !declaration_has(&variable->declaration, "static");
    export_text_line(&export->text, "%s%s%s%s;", is_static ? "static " : "", declarator,
                     *value == '=' ? " " : "", value);
}

static bool write_variable(Export *export, const Item *variable, Error *err) {
    const Item *global = global_for(export, variable);
    const char *type = json_get_string(variable->value, "type");
    const char *name = full_name(export, variable);
    if (global && !is_plain_global(export, global) &&
        g_str_equal(type, json_get_string(global->value, "type"))) {
        if (g_str_has_suffix(type, "&"))
            return error_set(err, ERROR_UNSUPPORTED,
                             "%%export: a function uses the reference %s, which a file cannot bind "
                             "as late as a notebook does. Make it a pointer",
                             name);
        export_text_line(&export->text, "new ((void *)&%s) decltype(%s_storage.value)%s;", name,
                         name, arguments_of(export, variable));
    } else if (!global) {
        write_local(export, variable);
    } else if (global != variable) {
        return error_set(err, ERROR_UNSUPPORTED,
                         "%%export: a function uses %s, which has had two types. Restart, run the "
                         "cells once each, and export again",
                         name);
    }
    return true;
}

// A result is not shown, but what it calls still runs. Its tokens are (icuda::Result("..."), E);
static void write_result(Export *export, const Item *result) {
    Span span = item_span(result);
    if (!token_is(span.begin, "("))
        return;
    Span value = {token_find(span.begin + 1, ",") + 1, span_inside(span.begin).end};
    if (value.end - value.begin > 1)
        export_text_line(&export->text, "(void)(%s);", text_of(export, result, value));
}

// Runs that the export leaves out have used up keys too, so a cell starts from the one it had.
static void write_cell_start(ExportText *text, const Item *step, bool is_first) {
    g_string_append_printf(text->out, "%s    // %s\n", is_first ? "" : "\n", item_label(step));
    bool draws = false;
    FOR_EACH (const Item, item, step->cell->items)
        draws |= span_has(item_span(item), "random_key_next");
    const GPtrArray *journal = journal_cells(text->notebook->magics->journal);
    FOR_EACH (const PastCell, past, journal)
        if (draws && past->cell == step->cell)
            export_text_line(text, "notebook::random_key = {%" G_GUINT64_FORMAT "U, %u};",
                             past->random_key.seed, past->random_key.array);
}

static bool write_main(Export *export, const char *path, Error *err) {
    ExportText *text = &export->text;
    export_text_line(text, "\nint main() {");
    text->indent = "    ";
    const GPtrArray *steps = export->plan->steps;
    for (guint i = 0; i < steps->len; i++) {
        const Item *step = steps->pdata[i];
        if (i == 0 || ((Item *)steps->pdata[i - 1])->cell != step->cell) {
            write_cell_start(text, step, i == 0);
            if (!export_loads_write(text, step->cell, path, export->data_files, err))
                return false;
        }
        export_text_prepare(text, step);
        if (step->kind == ITEM_STATEMENT)
            export_text_line(text, "%s", text_of(export, step, item_span(step)));
        else if (step->kind == ITEM_RESULT)
            write_result(export, step);
        else if (!write_variable(export, step, err))
            return false;
        bool ends_cell = i + 1 == steps->len || ((Item *)steps->pdata[i + 1])->cell != step->cell;
        if (ends_cell && export->uses_device)
            export_text_line(text, "notebook::wait();");
    }
    for (; export->blocks > 0; export->blocks--)
        export_text_line(text, "}");
    g_string_append(text->out, "}\n");
    return true;
}

static char *build_command(const Export *export, const char *path) {
    g_autofree char *file = g_path_get_basename(path);
    g_autofree char *quoted = g_shell_quote(file);
    GString *command = g_string_new(NULL);
    g_string_printf(command, "nvcc %s", strpbrk(file, " '\"$;&|()*?<>`\\") ? quoted : file);
    for (const char *const *flag = compiler_flags(export->text.notebook->compiler); *flag; flag++)
        g_string_append_printf(command, " %s", *flag);
    FOR_EACH (const Item, item, export->definitions)
        for (size_t i = 0; item->kind == ITEM_INCLUDE && i < G_N_ELEMENTS(header_flags); i++)
            if (g_str_has_prefix(item_name(item), header_flags[i].header) &&
                !strstr(command->str, header_flags[i].flag))
                g_string_append_printf(command, " %s", header_flags[i].flag);
    return g_string_free(command, FALSE);
}

static void write_flag_macros(ExportText *text) {
    for (const char *const *flag = compiler_flags(text->notebook->compiler); *flag; flag++) {
        if (!g_str_has_prefix(*flag, "-D"))
            continue;
        g_auto(GStrv) parts = g_strsplit((*flag)[2] ? *flag + 2 : flag[1], "=", 2);
        export_text_line(text, "#ifndef %.*s\n#define %s %s\n#endif", (int)strcspn(parts[0], "("),
                         parts[0], parts[0], parts[1] ? parts[1] : "1");
    }
}

static void write_includes(Export *export) {
    static const char *const implied[] = {"assert.h", "float.h",       "limits.h", "math.h",
                                          "stdint.h", "stdio.h",       "stdlib.h", "string.h",
                                          "time.h",   "cuda_runtime.h"};
    ExportText *text = &export->text;
    FOR_EACH (Item, item, export->definitions)
        if (item->kind == ITEM_MACRO &&
            g_regex_match_simple("^(_[A-Z_]|NDEBUG$|(CUB|THRUST|CCCL|CUDA_API)_)", item_name(item),
                                 G_REGEX_RAW, 0))
            export_text_define(text, item);
    for (size_t i = 0; i < G_N_ELEMENTS(implied); i++) {
        const char *name = strings_printf(export->strings, "<%s>", implied[i]);
        if (!scope_find_kind(export->scope, name, ITEM_INCLUDE, SIDE_BOTH))
            export_text_line(text, "#include %s", name);
    }
    FOR_EACH (const Item, item, export->definitions)
        if (item->kind == ITEM_INCLUDE)
            export_text_guarded(text, item, item_span(item).begin->text);
    export_text_line(text, "%s", "");
}

// Inserts at `at` the helpers that the text calls.
static bool insert_support(GString *out, gsize at, Error *err) {
    static const struct {
        const char *use, *header;
    } pieces[] = {{"notebook::array_loaded", "loads.h"},
                  {"notebook::array_", "arrays.h"},
                  {"notebook::show", "show.h"},
                  {"notebook::random_key", "random_key.h"},
                  {"notebook::random_key", "../host/icuda/random.h"},
                  {"notebook::Later", "later.h"},
                  {"notebook::wait", "wait.h"}};
    g_autofree char *folder = process_sibling_path("include/export");
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        if (!strstr(out->str, pieces[i].use))
            continue;
        g_autofree char *path = g_build_filename(folder, pieces[i].header, NULL), *text = NULL;
        g_autoptr(GError) cause = NULL;
        if (!g_file_get_contents(path, &text, NULL, &cause))
            return error_set(err, ERROR_USAGE, "%s", cause->message);
        g_autoptr(GString) piece = g_string_new(text); // It may be one that cells include too.
        g_string_replace(piece, "#pragma once\n", "", 0);
        g_string_replace(piece, "namespace icuda", "namespace notebook", 0);
        g_string_insert(g_string_insert_c(out, (gssize)at, '\n'), (gssize)at, piece->str);
    }
    return true;
}

static bool write_file(Export *export, const char *path, Error *err) {
    ExportText *text = &export->text;
    find_definitions(export);
    find_variables(export);
    g_autofree char *command = build_command(export, path);
    export_text_line(text, "// Exported from a notebook. Build it with: %s", command);
    FOR_EACH (const char, caveat, export->plan->caveats)
        export_text_line(text, "// %s", caveat);
    write_flag_macros(text);
    write_includes(export);
    gsize support_at = text->out->len;
    write_definitions(export);
    if (!write_main(export, path, err) || !insert_support(text->out, support_at, err) ||
        !files_write(path, text->out->str, false, err))
        return false;
    Frontend *frontend = text->notebook->frontend;
    frontend_printf(frontend, STREAM_STDOUT, "Wrote %s. Build it with: %s\n", path, command);
    FOR_EACH (const char, file, export->data_files)
        frontend_printf(frontend, STREAM_STDOUT,
                        "Wrote %s, which it reads from its working folder.\n", file);
    FOR_EACH (const char, caveat, export->plan->caveats)
        frontend_printf(frontend, STREAM_STDERR, "%s\n", caveat);
    return true;
}

bool magic_export(const Invocation *call, Error *err) {
    g_auto(ExportPlan) plan = {0};
    if (!g_str_has_suffix(call->words[0], ".cu")) // It would be easy to write over the notebook.
        return error_set(err, ERROR_USAGE, "%%export writes a .cu file, not %s", call->words[0]);
    if (!export_plan_make(call->notebook, &plan, err))
        return false;
    g_autofree char *path = files_expand_home(call->words[0]);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GPtrArray) macros = g_ptr_array_new(), definitions = g_ptr_array_new();
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) globals = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) locals = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) in_lambdas = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) data_files = g_ptr_array_new_with_free_func(g_free);
    Export export = {{call->notebook, out, "", macros},
                     call->notebook->scope,
                     &plan,
                     definitions,
                     placed,
                     globals,
                     locals,
                     in_lambdas,
                     .strings = strings,
                     .data_files = data_files};
    return write_file(&export, path, err);
}
