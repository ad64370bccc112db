#include "kernel/session/session.h"

#include "kernel/display/bundle.h"
#include "kernel/notebook/lifecycle.h"
#include "kernel/session/assist/completion.h"
#include "kernel/session/assist/explanation.h"
#include "kernel/session/driver.h"
#include "kernel/session/pasted_text.h"
#include "runtime/shared/json.h"

#define UNNUMBERED "In[0]"

struct Session {
    Notebook *notebook;
    Reference *reference;
    GHashTable *texts; // From each text that has been a cell to the JSON string that holds it.
};

static void release_text(void *text) {
    json_decref(text);
}

Session *session_new(SessionKind kind) {
    Session *session = g_new(Session, 1);
    session->notebook = lifecycle_open(kind == SESSION_COMMAND);
    session->reference = reference_new(session->notebook->toolkit);
    session->texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, release_text);
    return session;
}

void session_free(Session *session) {
    reference_free(session->reference);
    lifecycle_close(session->notebook);
    g_hash_table_unref(session->texts);
    g_free(session);
}

bool session_configure(Session *session, SessionSettings settings, Error *err) {
    session->notebook->check = settings.check;
    session->notebook->arguments = settings.arguments;
    return compiler_set_flags(session->notebook->compiler, settings.flags, err);
}

bool session_accepts(const char *code, size_t size, Error *err) {
    if (size > SESSION_CELL_BYTES)
        return error_set(err, ERROR_USAGE, "a cell may hold %d MiB of text; load data from a file",
                         SESSION_CELL_BYTES >> 20);
    return !memchr(code, '\0', size) ||
           error_set(err, ERROR_USAGE, "the code holds a NUL character; write it as \\0");
}

static bool explain(Session *session, const Request *request, const char *name, Error *err) {
    char *text = explanation_of(request, session->reference, name);
    if (!text)
        return error_set(err, ERROR_USAGE, "nothing is known of %s; see %%who and %%help", name);
    frontend_display(&request->frontend, bundle_new(text, NULL));
    return true;
}

// A cell that is run again takes no more text.
static json_t *shared_text(Session *session, const char *code) {
    json_t *text = g_hash_table_lookup(session->texts, code);
    if (!text) {
        text = json_text(code);
        g_hash_table_replace(session->texts, (char *)json_string_value(text), text);
    }
    return text;
}

bool session_is_farewell(const Session *session, const char *code) {
    g_autofree char *word = g_strstrip(g_strdup(code));
    if (strchr(word, ' ') || !word_in(word, "exit exit() quit quit()"))
        return false;
    word[strcspn(word, "(")] = '\0';
    const GPtrArray *own = scope_find(session->notebook->scope, word);
    return !own || own->len == 0;
}

static bool execute(Session *session, const Request *request, const char *text, Error *err) {
    g_autofree char *code = pasted_text_tidy(text);
    json_object_set_nocheck(session->notebook->sources, request->label, shared_text(session, code));
    g_autofree char *asked = explanation_asked_by(code);
    bool ok = asked ? explain(session, request, asked, err) : driver_run_cell(request, code, err);
    if (!ok)
        error_reword(err, notebook_quote_sources(session->notebook, err->message));
    return ok;
}

bool session_execute(Session *session, Frontend frontend, const char *code, const char *label,
                     const char *id, Error *err) {
    Request request = {session->notebook, frontend, &driver_hooks, label, .cell_id = id};
    return execute(session, &request, code, err);
}

json_t *session_evaluate(Session *session, Frontend frontend, const char *expression, Error *err) {
    json_auto_t *bundle = NULL;
    Request request = {session->notebook, frontend, &driver_hooks, UNNUMBERED, .result = &bundle};
    if (!execute(session, &request, expression, err))
        return NULL;
    return bundle ? json_incref(bundle) : bundle_new(g_strdup(""), NULL);
}

json_t *session_complete(Session *session, const char *before_cursor) {
    return completion_offer(session->notebook, session->reference, before_cursor);
}

char *session_inspect(Session *session, Frontend frontend, const char *code, size_t cursor) {
    Request request = {session->notebook, frontend, &driver_hooks, .label = UNNUMBERED};
    return explanation_at(&request, session->reference, code, cursor);
}
