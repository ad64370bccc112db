#include "kernel/notebook/notebook.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/compatibility.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"

enum { DEFAULT_ARCH = 80, QUOTED_CHARACTERS = 160 };

CheckLevel request_check_level(const Request *request) {
    return request->checks_fully ? CHECK_FULL : request->notebook->check;
}

bool request_ask(const Request *request, const Ask *ask, Answer *answer, Error *err) {
    return worker_link_call(request->notebook->link,
                            &(WorkerCaller){&request->frontend, request, *request->hooks}, ask,
                            answer, err);
}

static int recall_arch(Notebook *notebook) {
    if (notebook->arch)
        return notebook->arch;
    int gpu_arch = worker_link_gpu_arch(notebook->link);
    notebook->has_gpu = gpu_arch != 0;
    return gpu_arch ? gpu_arch : DEFAULT_ARCH;
}

bool request_arch(const Request *request, int *arch, Error *err) {
    if (request->is_draft) {
        *arch = recall_arch(request->notebook);
        return true;
    }
    g_auto(Answer) answer = {0};
    bool has_device = request_ask(request, &(Ask){.kind = ASK_DEVICES}, &answer, err);
    *arch = has_device ? answer.devices.all.at[answer.devices.current].arch : DEFAULT_ARCH;
    request->notebook->arch = has_device ? *arch : 0;
    request->notebook->has_gpu = has_device && !answer.devices.interprets_ptx;
    if (err->kind == ERROR_HOST_CRASH || err->kind == ERROR_INTERRUPT)
        return false;
    error_clear(err); // The first launch says what is wrong with the device.
    int toolkit = toolkit_version(request->notebook->toolkit);
    if (!request->notebook->has_gpu || !toolkit)
        return true;
    const char *name = answer.devices.all.at[answer.devices.current].name;
    return compatibility_check_gpu(toolkit, name, *arch, err) &&
           compatibility_check_driver(toolkit, answer.devices.driver_version, err);
}

json_t *request_finish_build(const Request *request, Build *build, Error *err) {
    return build_finish(build, request->frontend.interrupt_fd, err);
}

static gboolean quote_source(const GMatchInfo *match, GString *out, void *sources) {
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    char *line = places_source_line(sources, parts[1]);
    g_autofree char *text = line ? g_strstrip(line) : g_strdup("");
    bool is_long = g_utf8_strlen(text, -1) > QUOTED_CHARACTERS;
    if (is_long)
        *g_utf8_offset_to_pointer(text, QUOTED_CHARACTERS) = '\0';
    g_string_append_printf(out, "%s%s%s%s", parts[0], *text ? "   " : "", text,
                           is_long ? "..." : "");
    return false;
}

char *notebook_quote_sources(const Notebook *notebook, const char *text) {
    g_autoptr(GRegex) position = g_regex_new("^ +(\\S.*:\\d+)$", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_regex_replace_eval(position, valid, -1, 0, 0, quote_source, notebook->sources, NULL);
}
