#include "kernel/session/session.h"

#include "kernel/display/bundle.h"
#include "kernel/magics/magics.h"
#include "kernel/magics/state.h"
#include "kernel/session/assist/completion.h"
#include "kernel/session/assist/explanation.h"
#include "kernel/session/pasted_text.h"
#include "runtime/shared/json.h"

struct Session {
    Notebook *notebook;
    Reference *reference;
    GHashTable *texts; // From each text that has been a cell to the JSON string that holds it.
};

static void release_text(void *text) {
    json_decref(text);
}

Session *session_new(void) {
    Session *session = g_new(Session, 1);
    session->notebook = notebook_new(magics_run_line);
    session->notebook->magics = magic_state_new();
    session->reference = reference_new(session->notebook->toolkit);
    session->texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, release_text);
    return session;
}

void session_free(Session *session) {
    reference_free(session->reference);
    magic_state_free(session->notebook->magics);
    notebook_free(session->notebook);
    g_hash_table_unref(session->texts);
    g_free(session);
}

static bool explain(Session *session, const char *name, Error *err) {
    char *text = explanation_of(session->notebook, session->reference, name);
    if (!text)
        return error_set(err, ERROR_USAGE, "nothing is known of %s; see %%who and %%help", name);
    frontend_display(session->notebook->frontend, bundle_new(text, NULL));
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

bool session_execute(Session *session, Frontend *frontend, const char *text, int number,
                     const char *id, Error *err) {
    Notebook *notebook = session->notebook;
    if (session_is_farewell(session, text))
        return true;
    g_autofree char *code = pasted_text_tidy(text);
    g_autofree char *label = g_strdup_printf("In[%d]", number);
    json_object_set(notebook->sources, label, shared_text(session, code));
    notebook->frontend = frontend;
    notebook->label = label;
    notebook->cell_id = id;
    g_autofree char *asked = explanation_asked_by(code);
    bool ok = asked ? explain(session, asked, err) : magics_run_cell(notebook, code, err);
    notebook->label = notebook->cell_id = NULL;
    if (!ok) {
        g_autofree char *quoted = notebook_quote_sources(notebook, err->message);
        error_set(err, err->kind, "%s", quoted);
    }
    return ok;
}

json_t *session_evaluate(Session *session, Frontend *frontend, const char *expression, Error *err) {
    json_auto_t *bundle = NULL;
    session->notebook->result = &bundle;
    bool ok = session_execute(session, frontend, expression, 0, NULL, err);
    session->notebook->result = NULL;
    if (!ok)
        return NULL;
    return bundle ? json_incref(bundle) : bundle_new(g_strdup(""), NULL);
}

json_t *session_complete(Session *session, const char *before_cursor) {
    return completion_offer(session->notebook, session->reference, before_cursor);
}

char *session_inspect(Session *session, Frontend *frontend, const char *code, size_t cursor) {
    Notebook *notebook = session->notebook;
    notebook->frontend = frontend;
    notebook->label = "In[0]";
    char *text = explanation_at(notebook, session->reference, code, cursor);
    notebook->label = NULL;
    return text;
}
