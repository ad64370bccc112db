#include "kernel/magics/export/export_loads.h"

#include "kernel/source/cell/lexer.h"

static void write_entry(ExportText *text, const FileLoad *load, const char *file) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GString) shape = g_string_new(NULL);
    for (int axis = 0; axis < load->rank; axis++)
        g_string_append_printf(shape, "%s%" G_GUINT64_FORMAT, axis ? ", " : "", load->shape[axis]);
    g_autofree char *name = g_path_get_basename(file);
    export_text_line(text, "    {%s, %s, %s, {%s}},", strings_quote(strings, load->name),
                     strings_quote(strings, load->path), strings_quote(strings, name), shape->str);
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
