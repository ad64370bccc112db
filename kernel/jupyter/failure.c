#include "kernel/jupyter/failure.h"

#include "runtime/shared/json.h"

json_t *failure_content(const Error *err) {
    const char *name = error_name(err->kind), *message = err->message ? err->message : "";
    g_autofree char *headline = g_strndup(message, strcspn(message, "\n"));
    g_autofree char *report = g_strchomp(g_strdup_printf("%s: %s", name, message));
    g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
    json_t *traceback = json_array();
    for (char **line = lines; *line; line++)
        json_array_append_new(traceback, json_text(*line));
    return json_pack("{s:s, s:o, s:o}", "ename", name, "evalue", json_text(headline), "traceback",
                     traceback);
}

json_t *failure_reply(const Error *err) {
    json_t *reply = failure_content(err);
    json_object_set_new(reply, "status", json_string("error"));
    return reply;
}
