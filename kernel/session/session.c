#include "kernel/session/session.h"

#include <string.h>

#include "kernel/display/display.h"
#include "kernel/magics/magics.h"
#include "kernel/magics/state.h"
#include "runtime/base/json.h"

enum { CELL_LIMIT_BYTES = 8 << 20 };

struct Session {
    Notebook *notebook;
};

Session *session_new(void) {
    Session *session = g_new(Session, 1);
    session->notebook = notebook_new(magics_run_line);
    session->notebook->magics = magic_state_new();
    return session;
}

void session_free(Session *session) {
    magic_state_free(session->notebook->magics);
    notebook_free(session->notebook);
    g_free(session);
}

bool session_execute(Session *session, Frontend *frontend, const char *code, int number,
                     Error *err) {
    Notebook *notebook = session->notebook;
    if (strlen(code) > CELL_LIMIT_BYTES)
        return error_set(err, ERROR_USAGE, "a cell may hold %d MiB of text; load data from a file",
                         CELL_LIMIT_BYTES >> 20);
    g_autofree char *label = g_strdup_printf("In[%d]", number);
    json_object_set_new(notebook->sources, label, json_text(code));
    notebook->frontend = frontend;
    notebook->label = label;
    bool ok = magics_run_cell(notebook, code, err);
    notebook->label = NULL;
    if (!ok) {
        g_autofree char *quoted = notebook_quote_sources(notebook, err->message);
        error_set(err, err->kind, "%s", quoted);
    }
    return ok;
}

json_t *session_evaluate(Session *session, Frontend *frontend, const char *expression, Error *err) {
    json_auto_t *bundle = NULL;
    session->notebook->result = &bundle;
    bool ok = session_execute(session, frontend, expression, 0, err);
    session->notebook->result = NULL;
    if (!ok)
        return NULL;
    return bundle ? json_incref(bundle) : display_bundle(g_strdup(""), NULL);
}
