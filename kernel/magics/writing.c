// The magics that write source files: %%writefile and %export.
#include "kernel/magics/export/export.h"
#include "kernel/magics/files.h"
#include "kernel/magics/magic.h"

bool magic_writefile(const Invocation *call, Error *err) {
    bool appends = false;
    g_autofree char *path = NULL;
    for (char **word = call->words; *word; word++) {
        if (word_in(*word, "-a --append"))
            appends = true;
        else if (path || **word == '-')
            return magic_misused(call, err);
        else
            path = files_expand_home(*word);
    }
    if (!path)
        return magic_misused(call, err);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    // IPython ends every cell with a newline, so that what is appended starts a line.
    bool is_open = *call->body && !g_str_has_suffix(call->body, "\n");
    g_autofree char *text = g_strconcat(call->body, is_open ? "\n" : "", NULL);
    if (!files_write(path, text, appends, err))
        return false;
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "%s %s\n",
                    !exists   ? "Writing"
                    : appends ? "Appending to"
                              : "Overwriting",
                    path);
    return true;
}

bool magic_export(const Invocation *call, Error *err) {
    if (!g_str_has_suffix(call->words[0], ".cu")) // It would be easy to write over the notebook.
        return error_set(err, ERROR_USAGE, "%%export writes a .cu file, not %s", call->words[0]);
    const Request *request = call->request;
    g_autofree char *path = files_expand_home(call->words[0]);
    g_auto(Export) export = {0};
    if (!export_make(&export, request, path, err) ||
        !files_write(path, export.source->str, false, err))
        return false;
    const Frontend *frontend = &request->frontend;
    frontend_printf(frontend, STREAM_STDOUT, "Wrote %s. Build it with: %s\n", path, export.command);
    FOR_EACH (const char, file, export.data_files)
        frontend_printf(frontend, STREAM_STDOUT,
                        "Wrote %s, which it reads from its working folder.\n", file);
    FOR_EACH (const char, caveat, export.caveats)
        frontend_printf(frontend, STREAM_STDERR, "%s\n", caveat);
    return true;
}
