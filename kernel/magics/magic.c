#include "kernel/magics/magic.h"

#include "kernel/magics/manual.h"

bool magic_run_instead(const Invocation *call, const char *code, Error *err) {
    g_autofree char *above = g_strnfill((gsize)call->line_number - 1, '\n');
    g_autofree char *text = g_strconcat(above, code, NULL);
    return call->run_cell(call->request, text, err);
}

bool magic_misused(const Invocation *call, Error *err) {
    return error_set(err, ERROR_USAGE, "the form is %s", manual_find(call->name)->usage);
}
