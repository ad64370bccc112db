#include "kernel/notebook/notebook.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/notebook/losses.h"
#include "kernel/notebook/origins.h"
#include "kernel/notebook/preassembly.h"
#include "kernel/notebook/program_process.h"
#include "kernel/notebook/services.h"
#include "kernel/notebook/values.h"
#include "runtime/shared/hardware.h"
#include "runtime/shared/json.h"

enum { DEFAULT_ARCH = 80, QUOTED_CHARACTERS = 160 };

static void start_afresh(Notebook *notebook) {
    notebook->scope = scope_new(NULL);
    g_ptr_array_set_size(notebook->watched, 0);
    json_object_clear(notebook->failed_edits);
    g_hash_table_remove_all(notebook->origins);
    json_object_clear(notebook->kernels);
    notebook->link = worker_link_new(
        notebook->toolkit, (WorkerHooks){notebook, services_serve, values_records, losses_report});
}

Notebook *notebook_new(MagicRunner *run_magic) {
    Notebook *notebook = g_new(Notebook, 1);
    *notebook = (Notebook){.toolkit = toolkit_find(),
                           .watched = g_ptr_array_new_with_free_func((GDestroyNotify)cell_unref),
                           .flags = g_strdup(""),
                           .origins = origins_new(),
                           .failed_edits = json_object(),
                           .sources = json_object(),
                           .edit_times = json_object(),
                           .kernels = json_object(),
                           .run_magic = run_magic,
                           .checks_by_default = true};
    notebook->compiler = compiler_new(notebook->toolkit);
    start_afresh(notebook);
    bool may_have_gpu = g_strcmp0(g_getenv("ICUDA_DEVICE"), "cpu") != 0 && hardware_has_gpu("/");
    compiler_warm(notebook->compiler, may_have_gpu && preassembly_has_cores_for_draft() ? 2 : 1,
                  may_have_gpu);
    return notebook;
}

void notebook_free(Notebook *notebook) {
    program_process_dismiss(notebook);
    worker_link_free(notebook->link);
    scope_free(notebook->scope);
    compiler_free(notebook->compiler);
    toolkit_free(notebook->toolkit);
    g_ptr_array_unref(notebook->watched);
    g_free(notebook->flags);
    g_hash_table_unref(notebook->origins);
    json_decref(notebook->failed_edits);
    json_decref(notebook->sources);
    json_decref(notebook->edit_times);
    json_decref(notebook->kernels);
    g_free(notebook);
}

void notebook_reset(Notebook *notebook) {
    notebook->random_key = (RandomKey){0};
    json_object_clear(notebook->edit_times);
    program_process_dismiss(notebook);
    worker_link_free(notebook->link);
    scope_free(notebook->scope);
    start_afresh(notebook);
}

json_t *notebook_ask(Notebook *notebook, json_t *request, Error *err) {
    return worker_link_call(notebook->link, notebook->frontend, request, err);
}

bool notebook_tell(Notebook *notebook, json_t *request, Error *err) {
    json_auto_t *answer = notebook_ask(notebook, request, err);
    return answer != NULL;
}

bool notebook_arch(Notebook *notebook, int *arch, Error *err) {
    json_auto_t *answer = notebook_ask(notebook, json_pack("{s:s}", "type", "devices"), err);
    *arch = answer ? (int)json_get_int(answer, "arch") : DEFAULT_ARCH;
    notebook->has_gpu = answer && !json_get_bool(answer, "interprets_ptx");
    if (err->kind == ERROR_HOST_CRASH || err->kind == ERROR_INTERRUPT)
        return false;
    error_clear(err); // The first launch says what is wrong with the device.
    return true;
}

json_t *notebook_finish_build(Notebook *notebook, Build *build, Error *err) {
    return build_finish(build, frontend_interrupt_fd(notebook->frontend), err);
}

static gboolean quote_source(const GMatchInfo *match, GString *out, void *sources) {
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *line = json_get_string(sources, parts[1]);
    for (long number = strtol(parts[2], NULL, 10); number > 1 && *line; number--)
        line += strcspn(line, "\n") + (strchr(line, '\n') != NULL);
    g_autofree char *text = g_strstrip(g_strndup(line, strcspn(line, "\n")));
    bool is_long = g_utf8_strlen(text, -1) > QUOTED_CHARACTERS;
    if (is_long)
        *g_utf8_offset_to_pointer(text, QUOTED_CHARACTERS) = '\0';
    g_string_append_printf(out, "%s%s%s%s", parts[0], *text ? "   " : "", text,
                           is_long ? "..." : "");
    return false;
}

char *notebook_quote_sources(const Notebook *notebook, const char *text) {
    g_autoptr(GRegex) position = g_regex_new("^ +(\\S.*):(\\d+)$", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_replace_eval(position, valid, -1, 0, 0, quote_source, notebook->sources, NULL);
}
