// The magics that time a whole cell: %time, %%time and %%tune.
#include "kernel/magics/magic.h"
#include "kernel/magics/tune/tune.h"

static void show_wall_time(const Invocation *call, gint64 start_us) {
    double ms = (double)(g_get_monotonic_time() - start_us) / 1e3;
    frontend_printf(&call->request->frontend, STREAM_STDOUT,
                    "Wall time: %.4g %s, compiling included\n", ms < 1e3 ? ms : ms / 1e3,
                    ms < 1e3 ? "ms" : "s");
}

bool magic_time(const Invocation *call, Error *err) {
    gint64 start_us = g_get_monotonic_time();
    bool ok = call->body ? call->run_cell(call->request, call->placed_body, err)
                         : magic_run_instead(call, call->line, err);
    if (ok)
        show_wall_time(call, start_us);
    return ok;
}

bool magic_tune(const Invocation *call, Error *err) {
    return tune_run(call->request, call->line, call->placed_body, err);
}
