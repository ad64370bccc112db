#include "kernel/magics/export/export_torch.h"

#include <string.h>

#include "kernel/magics/export/export_kernels.h"
#include "kernel/magics/export/export_operator.h"
#include "kernel/magics/export/export_preamble.h"
#include "kernel/notebook/route.h"
#include "runtime/shared/json.h"

// Python

// JSON's strings are Python's too.
static void append_string(GString *out, const char *text) {
    json_auto_t *string = json_text(text);
    g_autofree char *literal = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append(out, literal);
}

static void append_list(GString *out, const GPtrArray *texts) {
    for (guint i = 0; i < texts->len; i++)
        append_string(g_string_append(out, i ? ", " : ""), texts->pdata[i]);
}

// PyTorch copies the flags into a file for ninja, which has a use for `$`.
static void append_flags(GString *out, const ExportText *text) {
    g_autoptr(GPtrArray) flags = export_kernels_flags(text);
    if (flags->len == 0)
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    append_list(list, flags);
    g_string_replace(list, "$", "$$", 0);
    g_string_append_printf(out, ", extra_cuda_cflags=[%s]", list->str);
}

static char *python_lines(const ExportText *text, const GPtrArray *operators, const char *space,
                          const char *path) {
    GString *out = g_string_new("import torch.utils.cpp_extension\n");
    g_string_append_printf(out, "torch.utils.cpp_extension.load(\"%s\", [", space);
    append_string(out, path);
    g_string_append(out, "], is_python_module=False");
    append_flags(out, text);
    g_string_append(out, ")");
    FOR_EACH (const Operator, op, operators) {
        g_string_append_printf(out, "\ntorch.ops.%s.%s(", space, op->name);
        FOR_EACH (const char, parameter, op->parameters)
            g_string_append_printf(out, "%s, ", parameter);
        g_string_append(out, "grid, block)");
    }
    return g_string_free(out, FALSE);
}

// Device variables

// The host cannot so much as name a managed one while its library is being loaded.
static bool has_setter(const Item *item) {
    return item->kind == ITEM_DEVICE_VARIABLE &&
           !declaration_has(&item->declaration, "__managed__");
}

// No kernel can write it, so it would be zeros for good.
static bool must_be_set(const Item *item) {
    Span initializer = item->declaration.first.initializer;
    return has_setter(item) && declaration_has(&item->declaration, "__constant__") &&
           initializer.begin == initializer.end;
}

static char *python_name(const Item *variable) {
    g_autofree char *name = item_full_name(variable);
    return export_operator_identifier(name);
}

static char *remedy(const Item *variable) {
    g_autofree char *name = python_name(variable);
    return has_setter(variable) ? g_strdup_printf(" The operator set_%s(tensor) sets it.", name)
                                : g_strdup("");
}

// The later of two operators of one name would replace the earlier.
static bool check_accessors(const Reach *reach, const GPtrArray *operators, Error *err) {
    static const char *const verbs[] = {"set", "get"};
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const Operator, op, operators)
        g_hash_table_add(taken, op->name);
    FOR_EACH (const Part, part, reach->parts) {
        g_autofree char *name = python_name(part->item);
        for (size_t i = 0; has_setter(part->item) && i < G_N_ELEMENTS(verbs); i++) {
            const char *accessor = strings_printf(reach->strings, "%s_%s", verbs[i], name);
            if (!g_hash_table_add(taken, (char *)accessor))
                return error_set(err, ERROR_UNSUPPORTED,
                                 "the export needs the name %s for the variable %s, and it is "
                                 "taken: rename one of the two",
                                 accessor, item_name(part->item));
        }
    }
    return true;
}

// Source

static void reach_operator(Reach *reach, const Operator *op) {
    export_kernels_reach(reach, op->kernel, op->instance + strlen(op->kernel));
}

static bool register_kernel(ExportText *text, const Reach *all, const Operator *op, Error *err) {
    g_autoptr(Reach) own = reach_new(all->cell, all->scope, SIDE_DEVICE);
    reach_operator(own, op);
    if (route_needs_device_runtime(own))
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s cannot be an operator: it launches kernels or calls the runtime, "
                         "which needs a link step that PyTorch's load() lacks",
                         op->instance);
    g_autoptr(GPtrArray) needs = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const Part, part, own->parts)
        if (must_be_set(part->item))
            g_ptr_array_add(needs, python_name(part->item));
    g_autoptr(GString) lists = g_string_new("{");
    append_list(lists, op->parameters);
    if (needs->len > 0)
        append_list(g_string_append(lists, "}, {"), needs);
    export_text_line(text, "operators.add_kernel(\"%s\", %s,", op->name, op->address);
    export_text_line(text, "                     notebook::%s, %s});",
                     op->is_cooperative ? "COOPERATIVE" : "PLAIN", lists->str);
    return true;
}

static bool write_registration(ExportText *text, const Reach *reach, const GPtrArray *operators,
                               const char *space, Error *err) {
    export_text_line(text, "%sTORCH_LIBRARY_FRAGMENT(%s, library) {",
                     g_str_has_suffix(text->out->str, "\n\n") ? "" : "\n", space);
    text->indent = "    ";
    export_text_line(text, "notebook::Operators operators(library, \"%s\");", space);
    FOR_EACH (const Part, part, reach->parts) {
        g_autofree char *name = python_name(part->item), *symbol = item_full_name(part->item);
        if (has_setter(part->item))
            export_text_line(text, "operators.add_variable(\"%s\", ::%s);", name, symbol);
    }
    FOR_EACH (const Operator, op, operators)
        if (!register_kernel(text, reach, op, err))
            return false;
    g_string_append(text->out, "}\n");
    return true;
}

static void write_heading(ExportText *text, const Export *export) {
    export_text_line(text, EXPORT_HEADING " In Python:");
    g_auto(GStrv) lines = g_strsplit(export->command, "\n", -1);
    for (char **line = lines; *line; line++)
        export_text_line(text, "//     %s", *line);
    FOR_EACH (const char, caveat, export->caveats)
        export_text_line(text, "// %s", caveat);
}

static bool append_helper(ExportText *text, const char *header, Error *err) {
    return export_preamble_insert_helper(text->out, text->out->len, header, err);
}

static char *namespace_of(const char *path) {
    g_autofree char *stem = g_path_get_basename(path);
    *strrchr(stem, '.') = '\0';
    g_autofree char *name = export_operator_identifier(stem);
    bool is_pytorchs = word_in(name, "aten prim prims quantized sparse c10d cuda mkl mkldnn onednn "
                                     "inductor profiler load_library import_module higher_order");
    return g_strconcat(name, is_pytorchs ? "_ops" : "", NULL);
}

bool export_torch_make(Export *export, const Request *request, const GPtrArray *operators,
                       const char *path, Error *err) {
    g_autoptr(Cell) empty = cell_new(G_MAXUINT);
    g_autoptr(Reach) reach = reach_new(empty, request->notebook->scope, SIDE_BOTH);
    FOR_EACH (const Operator, op, operators)
        reach_operator(reach, op);
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    ExportText text = {request, g_string_new(NULL), "", reach->strings, macros};
    g_autofree char *space = namespace_of(path);
    *export = (Export){.source = text.out,
                       .command = python_lines(&text, operators, space, path),
                       .caveats = g_ptr_array_new_with_free_func(g_free)};
    export_kernels_add_caveats(reach, remedy, export->caveats);

    write_heading(&text, export);
    if (!check_accessors(reach, operators, err) || !append_helper(&text, "torch_halves.h", err))
        return false;
    export_kernels_write_includes(&text, reach);
    return append_helper(&text, "torch_arguments.h", err) &&
           append_helper(&text, "torch_operators.h", err) &&
           export_kernels_write_definitions(&text, reach, true, err) &&
           write_registration(&text, reach, operators, space, err);
}
