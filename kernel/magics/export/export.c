#include "kernel/magics/export/export.h"

#include "kernel/magics/export/export_main.h"
#include "kernel/magics/export/export_preamble.h"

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
