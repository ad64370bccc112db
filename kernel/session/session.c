#include "kernel/session/session.h"

#include <string.h>

#include "kernel/cell/array_magic.h"
#include "kernel/cell/lexer.h"
#include "kernel/display/display.h"
#include "kernel/magics/magics.h"
#include "kernel/notebook/run.h"
#include "runtime/base/json.h"

enum { CELL_LIMIT_BYTES = 8 << 20 };

struct Session {
    Notebook *notebook;
};

Session *session_new(void) {
    Session *session = g_new(Session, 1);
    session->notebook = notebook_new(magics_run_line);
    return session;
}

void session_free(Session *session) {
    notebook_free(session->notebook);
    g_free(session);
}

static bool is_plain_magic(const Token *token) {
    return token->kind == TOKEN_MAGIC && !array_magic_is(token);
}

static bool fail_at(const Token *magic, Error *err) {
    if (err->kind == ERROR_USAGE)
        error_add_line(err, "  %s:%d", magic->label, magic->line);
    return false;
}

// The magics before the code run first, since they may change how it compiles.
static bool run_cell(Notebook *notebook, const char *code, Error *err) {
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, notebook->label, code);
    Span rest = tokens_span(tokens);
    for (; is_plain_magic(rest.begin); rest.begin++)
        if (!magics_run_line(notebook, rest.begin->text, err))
            return fail_at(rest.begin, err);
    for (const Token *token = rest.begin; token < rest.end; token++)
        if (is_plain_magic(token) && !magics_check_inner_line(token->text, err))
            return fail_at(token, err);
    return rest.begin == rest.end || run_code(notebook, cell, rest, err);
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
    bool ok = run_cell(notebook, code, err);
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
