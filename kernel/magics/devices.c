// The magics about devices and what is built for them: %arrays, %free, %device and %flags.
#include "kernel/display/inventory_view.h"
#include "kernel/magics/journal.h"
#include "kernel/magics/magic.h"
#include "runtime/base/json.h"

static bool show_answer(Notebook *notebook, const char *type, json_t *(*render)(const json_t *),
                        Error *err) {
    json_auto_t *answer = notebook_ask(notebook, json_pack("{s:s}", "type", type), err);
    if (answer)
        frontend_display(notebook->frontend, render(answer));
    return answer != NULL;
}

bool magic_arrays(const Invocation *call, Error *err) {
    return show_answer(call->notebook, "arrays", inventory_view_arrays, err);
}

bool magic_free(const Invocation *call, Error *err) {
    json_t *names = json_array();
    bool unnamed = false;
    for (char **word = call->words; *word; word++) {
        if (g_str_equal(*word, "--unnamed"))
            unnamed = true;
        else
            json_array_append_new(names, json_text(g_strstrip(g_strdelimit(*word, ",", ' '))));
    }
    return notebook_tell(
        call->notebook,
        json_pack("{s:s, s:o, s:b}", "type", "free", "names", names, "unnamed", unnamed), err);
}

bool magic_device(const Invocation *call, Error *err) {
    guint64 device = 0;
    if (call->word_count == 0)
        return show_answer(call->notebook, "devices", inventory_view_devices, err);
    if (!g_ascii_string_to_unsigned(call->words[0], 10, 0, G_MAXINT, &device, NULL))
        return error_set(err, ERROR_USAGE, "%%device takes a device's number, not %s",
                         call->words[0]);
    if (!notebook_tell(call->notebook,
                       json_pack("{s:s, s:i}", "type", "select_device", "device", (int)device),
                       err))
        return false;
    g_autofree char *code = g_strdup_printf("cudaSetDevice(%d);", (int)device);
    journal_add_statement(call->notebook, code);
    return true;
}

bool magic_flags(const Invocation *call, Error *err) {
    Compiler *compiler = call->notebook->compiler;
    bool clears = call->word_count == 1 && g_str_equal(call->words[0], "--clear");

    if (call->word_count > 0)
        return compiler_set_flags(compiler, (const char *const *)call->words + clears, err);
    g_autofree char *flags = g_strjoinv(" ", (char **)compiler_flags(compiler));
    frontend_printf(call->notebook->frontend, STREAM_STDOUT, "%s\n",
                    *flags ? flags : "No flags are set.");
    return true;
}
