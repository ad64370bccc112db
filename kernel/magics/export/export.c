#include "kernel/magics/export/export.h"

#include <string.h>

#include "kernel/magics/export/export_main.h"
#include "kernel/magics/export/export_preamble.h"

// The preamble. `definitions` are the items of export_definitions.h.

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
    {"<omp.h", "-Xcompiler=-fopenmp"},
    {"<thrust/", "--extended-lambda"},
};

static bool includes(const GPtrArray *definitions, const char *prefix) {
    FOR_EACH (const Item, item, definitions)
        if (item->kind == ITEM_INCLUDE && g_str_has_prefix(item_name(item), prefix))
            return true;
    return false;
}

static void append_word(GString *command, const char *word) {
    g_autofree char *quoted = export_preamble_quote(word);
    g_string_append_printf(command, " %s", quoted);
}

// The shell's command that builds the export in its own folder, with the notebook's `flags`.
static char *build_command(const char *path, const char *const *flags,
                           const GPtrArray *definitions) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *file = g_strconcat(*name == '-' ? "./" : "", name, NULL);
    GString *command = g_string_new("nvcc");
    append_word(command, file);
    for (const char *const *flag = flags; *flag; flag++)
        append_word(command, *flag);
    for (size_t i = 0; i < G_N_ELEMENTS(header_flags); i++)
        if (includes(definitions, header_flags[i].header) &&
            !g_strv_contains(flags, header_flags[i].flag))
            append_word(command, header_flags[i].flag);
    return g_string_free(command, FALSE);
}

// The macros of the notebook's flags, then the includes.
static void write_preamble(ExportText *text, const GPtrArray *definitions) {
    export_preamble_define_flags(text, true, NULL);
    export_preamble_define_flags(text, false, NULL);
    FOR_EACH (Item, item, definitions)
        if (item->kind == ITEM_MACRO && export_preamble_steers_headers(item_name(item)))
            export_text_define(text, item);
    export_preamble_include_implied(text, definitions);
    FOR_EACH (const Item, item, definitions)
        if (item->kind == ITEM_INCLUDE)
            export_text_guarded(text, item, item_span(item).begin->text);
    export_text_line(text, "%s", "");
}

// Inserts at `at` the helpers that the finished text calls, from runtime/include/export/.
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
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        if (strstr(out->str, pieces[i].use) &&
            !export_preamble_insert_helper(out, at, pieces[i].header, err))
            return false;
    return true;
}

// The whole

static void write_heading(ExportText *text, const Export *export) {
    export_text_line(text, EXPORT_HEADING " Build it with: %s", export->command);
    FOR_EACH (const char, caveat, export->caveats)
        export_text_line(text, "// %s", caveat);
}

static bool check_nothing_is_pythons(Journal *journal, Error *err) {
    const GPtrArray *cells = journal_cells(journal);
    FOR_EACH (const PastCell, past, cells)
        if (g_str_equal(past->label, JOURNAL_PYTHONS_LABEL))
            return error_set(err, ERROR_UNSUPPORTED,
                             "%s came from Python, which a program lacks. %%export --kernels and "
                             "%%export --torch write the kernels alone",
                             item_name(past->cell->items->pdata[0]));
    return true;
}

bool export_make(Export *export, const Request *request, const char *path, Error *err) {
    *export = (Export){0};
    g_auto(ExportPlan) plan = {0};
    if (!check_nothing_is_pythons(request->notebook->journal, err) ||
        !export_plan_make(request->notebook->journal, request->notebook->scope, &plan, err))
        return false;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    ExportText text = {request, g_string_new(NULL), "", strings, macros};
    g_auto(ExportDefinitions) definitions = export_definitions_find(&text, plan.steps);
    *export = (Export){
        .source = text.out,
        .command =
            build_command(path, compiler_flags(request->notebook->compiler), definitions.items),
        .data_files = g_ptr_array_new_with_free_func(g_free),
        .caveats = g_ptr_array_ref(plan.caveats),
    };

    write_heading(&text, export);
    write_preamble(&text, definitions.items);
    gsize support_at = text.out->len;
    export_definitions_write(&definitions);
    return export_main_write(&definitions, &plan, path, export->data_files, err) &&
           insert_support(text.out, support_at, err);
}

void export_clear(Export *export) {
    if (!export->source)
        return;
    g_string_free(export->source, TRUE);
    g_free(export->command);
    g_clear_pointer(&export->data_files, g_ptr_array_unref);
    g_ptr_array_unref(export->caveats);
}
