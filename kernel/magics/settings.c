// How code is built and run from here on: %device, %flags, %seed, %check and %%check.
#include "kernel/display/inventory_view.h"
#include "kernel/magics/magic.h"
#include "kernel/notebook/journal.h"

static bool list_devices(const Request *request, Error *err) {
    g_auto(Answer) answer = {0};
    if (!request_ask(request, &(Ask){.kind = ASK_DEVICES}, &answer, err))
        return false;
    frontend_display(&request->frontend, inventory_view_devices(&answer.devices));
    return true;
}

bool magic_device(const Invocation *call, Error *err) {
    guint64 device = 0;
    if (call->word_count == 0)
        return list_devices(call->request, err);
    if (!g_ascii_string_to_unsigned(call->words[0], 10, 0, G_MAXINT, &device, NULL))
        return error_set(err, ERROR_USAGE, "%%device takes a device's number, not %s",
                         call->words[0]);
    if (!request_ask(call->request, &(Ask){ASK_SELECT_DEVICE, .select_device = (int)device}, NULL,
                     err))
        return false;
    g_autofree char *code = g_strdup_printf("cudaSetDevice(%d);", (int)device);
    journal_add_statement(call->request, code);
    return true;
}

bool magic_flags(const Invocation *call, Error *err) {
    Compiler *compiler = call->request->notebook->compiler;
    bool clears = call->word_count == 1 && g_str_equal(call->words[0], "--clear");

    if (call->word_count > 0)
        return compiler_set_flags(compiler, (const char *const *)call->words + clears, err);
    g_autofree char *flags = g_strjoinv(" ", (char **)compiler_flags(compiler));
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "%s\n",
                    *flags ? flags : "No flags are set.");
    return true;
}

bool magic_seed(const Invocation *call, Error *err) {
    guint64 seed;
    if (!g_ascii_string_to_unsigned(call->words[0], 10, 0, G_MAXUINT64, &seed, NULL))
        return error_set(err, ERROR_USAGE, "%%seed takes a whole number from 0 to 2^64 - 1, not %s",
                         call->words[0]);
    call->request->notebook->random_key = (RandomKey){.seed = seed};
    return true;
}

bool magic_check(const Invocation *call, Error *err) {
    Notebook *notebook = call->request->notebook;
    if (call->word_count == 0)
        frontend_printf(&call->request->frontend, STREAM_STDOUT, "Checking is %s.\n",
                        check_level_name(notebook->check));
    else if (!check_level_parse(call->words[0], &notebook->check))
        return error_set(err, ERROR_USAGE, "%%check takes on, full or off, not %s", call->words[0]);
    return true;
}

bool magic_check_cell(const Invocation *call, Error *err) {
    Request checking = *call->request;
    checking.checks_fully = true;
    return call->run_cell(&checking, call->placed_body, err);
}
