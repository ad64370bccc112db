#include "kernel/session/draft.h"

#include "kernel/session/driver.h"
#include "runtime/shared/json.h"

enum {
    QUIET_MS = 5, // A console asks whether a cell is complete just before it runs it.
    SHORTEST_WAIT_MS = 2,
    LONGEST_WAIT_MS = 100,
    WAITS_PER_AGE = 50,
};

void draft_offer(Draft *draft, char *text, const char *label, const char *cell_id) {
    draft_clear(draft);
    *draft =
        (Draft){text, g_strdup(label), g_strdup(cell_id), .offered_us = g_get_monotonic_time()};
}

void draft_clear(Draft *draft) {
    g_free(draft->text);
    g_free(draft->label);
    g_free(draft->cell_id);
    *draft = (Draft){0};
}

// By the form of an Error's message, a line that holds only a position is about the headline above.
static json_t *list_errors(const Error *err, const char *label) {
    json_t *errors = json_array();
    g_autofree char *prefix = g_strconcat(label, ":", NULL);
    g_auto(GStrv) lines = g_strsplit(err->kind ? err->message : "", "\n", -1);
    const char *headline = NULL;
    for (char **line = lines; *line; line++) {
        const char *place = *line + strspn(*line, " ");
        guint64 number;
        if (place == *line) {
            headline = g_str_has_prefix(place, prefix) && strstr(place, ": ")
                           ? strstr(place, ": ") + strlen(": ")
                           : place;
        } else if (headline && g_str_has_prefix(place, prefix) &&
                   g_ascii_string_to_unsigned(place + strlen(prefix), 10, 1, G_MAXINT, &number,
                                              NULL)) {
            json_array_append_new(errors, json_pack("{s:i, s:o}", "line", (int)number, "message",
                                                    json_text(g_steal_pointer(&headline))));
        }
    }
    return errors;
}

// Its errors, or NULL if a build has yet to end. What it learns goes with a copy of the notebook.
static json_t *make_pass(const Draft *draft, const Notebook *notebook) {
    json_auto_t *sources = json_object();
    Notebook copy = *notebook;
    copy.sources = sources;
    Request request = {&copy, FRONTEND_NONE, .label = draft->label, .cell_id = draft->cell_id,
                       .is_draft = true};
    Error err = {0};
    compiler_begin_pass(notebook->compiler);
    driver_draft_cell(&request, draft->text, &err);
    json_t *errors = compiler_end_pass(notebook->compiler) ? list_errors(&err, draft->label) : NULL;
    error_clear(&err);
    return errors;
}

int draft_advance(Draft *draft, const Notebook *notebook, json_t **errors) {
    int age_ms = (int)((g_get_monotonic_time() - draft->offered_us) / G_TIME_SPAN_MILLISECOND);
    *errors = NULL;
    if (!draft->text)
        return -1;
    if (age_ms < QUIET_MS)
        return QUIET_MS - age_ms;
    DraftProgress progress = compiler_draft_progress(notebook->compiler);
    if (!draft->has_begun || progress == DRAFT_ADVANCED ||
        (progress == DRAFT_IDLE && !draft->is_judged)) {
        json_auto_t *found = make_pass(draft, notebook);
        *errors = draft->is_judged ? NULL : json_incref(found);
        draft->has_begun = true;
        draft->is_judged |= found != NULL;
    } else if (progress == DRAFT_IDLE) {
        draft_clear(draft);
        return -1;
    }
    return CLAMP(age_ms / WAITS_PER_AGE, SHORTEST_WAIT_MS, LONGEST_WAIT_MS);
}
