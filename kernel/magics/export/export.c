#include "kernel/magics/export/export.h"

#include <string.h>

#include "kernel/magics/export/export_main.h"
#include "kernel/magics/export/export_text.h"
#include "kernel/system/process.h"

// The preamble. What a notebook takes for granted and its export must spell out: flags, headers and
// the helpers behind its magics. `definitions` are the items of export_definitions.h.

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
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_=+.,/:@";
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(command, " %s", word[strspn(word, plain)] ? quoted : word);
}

// The shell's command that builds the export in its own folder, with the notebook's `flags`.
static char *export_preamble_command(const char *path, const char *const *flags,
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

static void write_flag_macros(ExportText *text) {
    for (const char *const *flag = compiler_flags(text->request->notebook->compiler); *flag;
         flag++) {
        if (!g_str_has_prefix(*flag, "-D"))
            continue;
        g_auto(GStrv) parts = g_strsplit((*flag)[2] ? *flag + 2 : flag[1], "=", 2);
        export_text_line(text, "#ifndef %.*s\n#define %s %s\n#endif", (int)strcspn(parts[0], "("),
                         parts[0], parts[0], parts[1] ? parts[1] : "1");
    }
}

static void write_includes(ExportText *text, const GPtrArray *definitions) {
    static const char *const implied[] = {"assert.h", "float.h",       "limits.h", "math.h",
                                          "stdint.h", "stdio.h",       "stdlib.h", "string.h",
                                          "time.h",   "cuda_runtime.h"};
    FOR_EACH (Item, item, definitions)
        if (item->kind == ITEM_MACRO &&
            g_regex_match_simple("^(_[A-Z_]|NDEBUG$|(CUB|THRUST|CCCL|CUDA_API)_)", item_name(item),
                                 G_REGEX_RAW, 0))
            export_text_define(text, item);
    for (size_t i = 0; i < G_N_ELEMENTS(implied); i++) {
        const char *name = strings_printf(text->strings, "<%s>", implied[i]);
        if (!scope_find_kind(text->request->notebook->scope, name, ITEM_INCLUDE, SIDE_BOTH))
            export_text_line(text, "#include %s", name);
    }
    FOR_EACH (const Item, item, definitions)
        if (item->kind == ITEM_INCLUDE)
            export_text_guarded(text, item, item_span(item).begin->text);
    export_text_line(text, "%s", "");
}

// The macros of the notebook's flags, then the includes.
static void export_preamble_write(ExportText *text, const GPtrArray *definitions) {
    write_flag_macros(text);
    write_includes(text, definitions);
}

// Inserts at `at` the helpers that the finished text calls, from runtime/include/export/.
static bool export_preamble_insert_support(GString *out, gsize at, Error *err) {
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

// The whole

static void write_heading(ExportText *text, const Export *export) {
    export_text_line(text, "// Exported from a notebook. Build it with: %s", export->command);
    FOR_EACH (const char, caveat, export->caveats)
        export_text_line(text, "// %s", caveat);
}

bool export_make(Export *export, const Request *request, const char *path, Error *err) {
    *export = (Export){0};
    g_auto(ExportPlan) plan = {0};
    if (!export_plan_make(request->notebook->journal, request->notebook->scope, &plan, err))
        return false;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    ExportText text = {request, g_string_new(NULL), "", strings, macros};
    g_auto(ExportDefinitions) definitions = export_definitions_find(&text, plan.steps);
    *export = (Export){
        .source = text.out,
        .command = export_preamble_command(path, compiler_flags(request->notebook->compiler),
                                           definitions.items),
        .data_files = g_ptr_array_new_with_free_func(g_free),
        .caveats = g_ptr_array_ref(plan.caveats),
    };

    write_heading(&text, export);
    export_preamble_write(&text, definitions.items);
    gsize support_at = text.out->len;
    export_definitions_write(&definitions);
    return export_main_write(&definitions, &plan, path, export->data_files, err) &&
           export_preamble_insert_support(text.out, support_at, err);
}

void export_clear(Export *export) {
    if (!export->source)
        return;
    g_string_free(export->source, TRUE);
    g_free(export->command);
    g_ptr_array_unref(export->data_files);
    g_ptr_array_unref(export->caveats);
}
