// %check and %%check: how closely launches are checked.
#include "kernel/magics/magic.h"
#include "kernel/magics/magics.h"

bool magic_check(const Invocation *call, Error *err) {
    Notebook *notebook = call->notebook;
    if (call->word_count == 0)
        frontend_printf(notebook->frontend, STREAM_STDOUT, "Checking is %s.\n",
                        notebook->checks_by_default ? "on" : "off");
    else if (word_in(call->words[0], "on off"))
        notebook->checks_by_default = g_str_equal(call->words[0], "on");
    else
        return error_set(err, ERROR_USAGE, "%%check takes on or off, not %s", call->words[0]);
    return true;
}

bool magic_check_cell(const Invocation *call, Error *err) {
    call->notebook->checks_fully = true;
    bool ok = magics_run_cell(call->notebook, call->placed_body, err);
    call->notebook->checks_fully = false;
    return ok;
}
