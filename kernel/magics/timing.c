// The magics that time a whole cell: %time, %%time and %%tune.
#include "kernel/magics/magic.h"
#include "kernel/magics/magics.h"
#include "kernel/tune/tune.h"

static bool time_code(Notebook *notebook, const char *text, Error *err) {
    gint64 start_us = g_get_monotonic_time();
    if (!magics_run_cell(notebook, text, err))
        return false;
    double ms = (double)(g_get_monotonic_time() - start_us) / 1e3;
    frontend_printf(notebook->frontend, STREAM_STDOUT, "Wall time: %.4g %s, compiling included\n",
                    ms < 1e3 ? ms : ms / 1e3, ms < 1e3 ? "ms" : "s");
    return true;
}

bool magic_time_cell(const Invocation *call, Error *err) {
    return time_code(call->notebook, call->placed_body, err);
}

bool magic_time(const Invocation *call, Error *err) {
    g_autofree char *above = g_strnfill((gsize)call->line_number - 1, '\n');
    g_autofree char *text = g_strconcat(above, call->line, NULL);
    return time_code(call->notebook, text, err);
}

bool magic_tune(const Invocation *call, Error *err) {
    return tune_run(call->notebook, call->line, call->placed_body, err);
}
