#include "kernel/magics/export/export_kernels.h"

#include <string.h>

#include "kernel/magics/export/export_preamble.h"
#include "kernel/notebook/kernels.h"
#include "kernel/notebook/recipe.h"
#include "kernel/notebook/route.h"
#include "kernel/source/cell/spelled_type.h"
#include "kernel/source/unit/headers.h"
#include "kernel/source/unit/hidden_variables.h"

void export_kernels_reach(Reach *reach, const char *name, const char *arguments) {
    g_autoptr(GPtrArray) definitions = recipe_definitions(reach->scope, name);
    FOR_EACH (Item, item, definitions)
        reach_add(reach, item);
    reach_add_types(reach, arguments);
}

GPtrArray *export_kernels_flags(const ExportText *text) {
    g_autoptr(Flags) flags = export_preamble_flags(text);
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const char, flag, flags->device)
        if (!g_str_has_prefix(flag, "-D"))
            g_ptr_array_add(words, export_preamble_quote(flag));
    FOR_EACH (const char, folder, flags->include_folders) {
        g_autofree char *flag = g_strconcat("-I", folder, NULL);
        g_ptr_array_add(words, export_preamble_quote(flag));
    }
    if (flags->arch)
        g_ptr_array_add(words, g_strconcat("-arch=sm_", flags->arch, NULL));
    return words;
}

void export_kernels_add_caveats(const Reach *reach, char *(*remedy)(const Item *variable),
                                GPtrArray *caveats) {
    FOR_EACH (const Part, part, reach->parts) {
        const Item *item = part->item;
        g_autofree char *name = item_full_name(item);
        if (item->kind == ITEM_VARIABLE) {
            g_ptr_array_add(caveats, g_strdup_printf("The host's variable %s is only declared: "
                                                     "define it if you call code that uses it.",
                                                     name));
        } else if (item->kind == ITEM_DEVICE_VARIABLE || hidden_variables_is_template(item)) {
            g_autofree char *advice = remedy(item);
            g_ptr_array_add(caveats, g_strdup_printf("%s starts as it was declared, not with the "
                                                     "value that it has in the notebook.%s",
                                                     name, advice));
        }
    }
}

// Includes

void export_kernels_write_includes(ExportText *text, const Reach *reach) {
    export_preamble_define_flags(text, true, NULL);
    g_autoptr(GString) own = g_string_new(NULL);
    json_auto_t *places = json_object();
    headers_write(reach, own, places);
    g_auto(GStrv) lines = g_strsplit(own->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !g_str_has_prefix(*line, "#line "))
            export_text_line(text, "%s", *line);
    export_preamble_include_implied(text, NULL);
    export_text_line(text, "%s", "");
}

static bool mentions_any(const Reach *reach, const char *words) {
    FOR_EACH (const Part, part, reach->parts) {
        FOR_EACH (const char, name, part->uses->mentions->names)
            if (word_in(name, words))
                return true;
    }
    return false;
}

// Constants. A cell's device code may use any in any way. Under nvcc it may only read a number that
// is a constant expression, unless the device has a copy.

// Whether `span` has `name` after `&` or as a whole argument, which may bind a reference.
static bool may_take_address(Span span, const char *name) {
    for (const Token *token = span.begin + 1; token < span.end; token++)
        if (token_is(token, name) && (token_is(token - 1, "&") || (token_in(token - 1, "( , ::") &&
                                                                   token_in(token + 1, ") ,"))))
            return true;
    return false;
}

static bool needs_device_copy(const Reach *reach, const Item *constant) {
    const Declaration *declaration = &constant->declaration;
    if (token_is(declaration->first.qualified.end, "[") ||
        spelled_type_has_members(reach->scope, declaration->specifiers))
        return true;
    FOR_EACH (const Part, part, reach->parts)
        if (may_take_address(item_span(part->item), item_name(constant)))
            return true;
    return false;
}

static const char *text_of_constant(ExportText *text, const Reach *reach, const Item *constant) {
    const Declaration *declaration = &constant->declaration;
    g_autoptr(GString) code = g_string_new(export_text_of(text, constant, item_span(constant)));
    if (item_is_template(constant) ||
        declaration_has(declaration, "extern __device__ __constant__"))
        return strings_copy(text->strings, code->str, -1);
    if (!declaration_has(declaration, "constexpr")) {
        if (span_has(declaration->first.all, "* &") || !g_str_has_prefix(code->str, "const "))
            g_string_prepend(code, "constexpr ");
        else
            g_string_insert(code, strlen("const"), "expr");
    }
    if (needs_device_copy(reach, constant))
        g_string_prepend(code, "#ifdef __CUDA_ARCH__\n__device__\n#endif\n");
    return strings_copy(text->strings, code->str, -1);
}

// Definitions

static void write_part(ExportText *text, const Reach *reach, const Item *item) {
    if (item->kind == ITEM_VARIABLE) {
        export_text_definition(text, item,
                               strings_printf(text->strings, "extern __typeof__(%s) %s;",
                                              item_type(item), item_name(item)));
        return;
    }
    export_text_prepare(text, item);
    export_text_definition(text, item,
                           item->kind == ITEM_CONSTANT
                               ? text_of_constant(text, reach, item)
                               : export_text_of(text, item, item_span(item)));
}

bool export_kernels_write_definitions(ExportText *text, Reach *reach, bool ends_macros,
                                      Error *err) {
    if (mentions_any(reach, "__shfl __shfl_up __shfl_down __shfl_xor __any __all __ballot") &&
        !export_preamble_insert_helper(text->out, text->out->len, "../device/icuda/legacy_warp.h",
                                       err))
        return false;
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    export_preamble_define_flags(text, false, macros);
    reach_order(reach);
    FOR_EACH (const Part, part, reach->parts)
        write_part(text, reach, part->item);
    FOR_EACH (const Item, macro, text->macros)
        g_ptr_array_add(macros, (char *)item_name(macro));
    for (guint i = 0; ends_macros && i < macros->len; i++)
        export_text_line(text, "#undef %s", (const char *)macros->pdata[i]);
    return true;
}

// The header

static bool reach_wanted(Reach *reach, const Request *request, const GPtrArray *wanted,
                         Error *err) {
    g_autoptr(GPtrArray) all = kernels_own_names(request->notebook);
    if (wanted->len == 0 && all->len == 0)
        return error_set(err, ERROR_USAGE, "there is no kernel to export: none is defined yet");
    const GPtrArray *words = wanted->len ? wanted : all;
    FOR_EACH (const char, word, words) {
        g_autofree char *name = kernels_find_name(request, word, err);
        if (!name)
            return false;
        export_kernels_reach(reach, name, word + strcspn(word, "<"));
    }
    return true;
}

// A cell's device code may call the host's constexpr functions, such as std::min.
static bool may_call_host_constexpr(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts)
        if (part->item->kind != ITEM_CONSTANT && part->item->declaration.all.begin &&
            !span_has(item_span(part->item), "__global__ __device__") &&
            span_has(item_span(part->item), "constexpr"))
            return true;
    return mentions_any(reach, "std");
}

static char *header_flags(const ExportText *text, const Reach *reach) {
    g_autoptr(GPtrArray) flags = export_kernels_flags(text);
    if (may_call_host_constexpr(reach))
        g_ptr_array_add(flags, g_strdup("--expt-relaxed-constexpr"));
    if (route_needs_device_runtime(reach))
        g_ptr_array_add(flags, g_strdup("-rdc=true"));
    g_ptr_array_add(flags, NULL);
    return g_strjoinv(" ", (char **)flags->pdata);
}

static char *header_remedy(const Item *variable G_GNUC_UNUSED) {
    return g_strdup(" Set it with cudaMemcpyToSymbol.");
}

bool export_kernels_make(Export *export, const Request *request, const GPtrArray *wanted,
                         Error *err) {
    *export =
        (Export){.source = g_string_new(NULL), .caveats = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(Cell) empty = cell_new(G_MAXUINT);
    g_autoptr(Reach) reach = reach_new(empty, request->notebook->scope, SIDE_BOTH);
    if (!reach_wanted(reach, request, wanted, err))
        return false;
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    ExportText text = {request, export->source, "", reach->strings, macros};
    export->command = header_flags(&text, reach);
    export_kernels_add_caveats(reach, header_remedy, export->caveats);

    export_text_line(&text, EXPORT_HEADING "%s%s", *export->command ? " Compile it with: " : "",
                     export->command);
    FOR_EACH (const char, caveat, export->caveats)
        export_text_line(&text, "// %s", caveat);
    export_text_line(&text, "#pragma once");
    export_kernels_write_includes(&text, reach);
    return export_kernels_write_definitions(&text, reach, false, err);
}
