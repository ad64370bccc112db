#include "kernel/display/traceback.h"

#include "runtime/shared/json.h"

// No colour reads on the red ground of an error in both light and dark themes.
#define BOLD "\x1b[1m"
#define PLAIN "\x1b[0m"

// Such as In[3]:5, or src/tile.cuh:12:4. Compilers write them too, so they are found by their form.
#define PLACE                                                                                      \
    "(?<![\\w./+-])(In\\[\\d+\\]|[\\w./+-]+\\.(cuh?|[ch](pp|xx)?|cc|hh|inl|py))(:\\d+){1,2}"

json_t *traceback_lines(const Error *err) {
    g_autoptr(GRegex) place = g_regex_new(PLACE, 0, 0, NULL);
    g_autofree char *message = g_strchomp(g_utf8_make_valid(err->message, -1));
    g_autofree char *stressed = g_regex_replace(place, message, -1, 0, BOLD "\\0" PLAIN, 0, NULL);
    g_autofree char *report = g_strdup_printf(BOLD "%s" PLAIN ": %s", error_name(err->kind),
                                              stressed ? stressed : message);
    g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
    json_t *traceback = json_array();
    for (char **line = lines; *line; line++)
        json_array_append_new(traceback, json_text(*line));
    return traceback;
}
