#include "kernel/magics/export/export_loads.h"

#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

static void write_entry(ExportText *text, const json_t *load, const char *file) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GString) shape = g_string_new(NULL);
    size_t i;
    const json_t *extent;
    json_array_foreach (json_object_get(load, "shape"), i, extent)
        g_string_append_printf(shape, "%s%" JSON_INTEGER_FORMAT, i ? ", " : "",
                               json_integer_value(extent));
    g_autofree char *name = g_path_get_basename(file);
    export_text_line(text, "    {%s, %s, %s, {%s}},",
                     strings_quote(strings, json_get_string(load, "name")),
                     strings_quote(strings, json_get_string(load, "path")),
                     strings_quote(strings, name), shape->str);
}

bool export_loads_write(ExportText *text, const Cell *cell, const char *path, GPtrArray *files,
                        Error *err) {
    if (!cell->loads)
        return true;
    export_text_line(text, "notebook::loads = {");
    size_t i;
    json_t *load;
    json_array_foreach (cell->loads, i, load) {
        char *file = g_strdup_printf("%s.%u.bin", path, files->len + 1);
        g_ptr_array_add(files, file);
        g_autofree char *absolute = g_canonicalize_filename(file, NULL);
        if (!request_tell(text->request,
                          json_pack("{s:s, s:O, s:o}", "type", "replay_load", "load", load, "to",
                                    json_text(absolute)),
                          err))
            return false;
        write_entry(text, load, file);
    }
    export_text_line(text, "};");
    return true;
}
