#include "kernel/session/session.h"

#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/magics/command.h"
#include "kernel/magics/nvcc/kept_sources.h"
#include "kernel/magics/nvcc/mpi_flags.h"
#include "kernel/magics/nvcc/nvcc.h"
#include "kernel/magics/nvcc/several_sources.h"
#include "kernel/magics/nvcc/stand_ins.h"
#include "kernel/notebook/lifecycle.h"
#include "kernel/session/assist/completion.h"
#include "kernel/session/assist/explanation.h"
#include "kernel/session/draft.h"
#include "kernel/session/driver.h"
#include "kernel/session/python.h"
#include "kernel/session/remedies.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

// Pasted text. What copying from a web page or from Windows adds to a cell, unseen.

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static const char *const unbreaking_spaces[] = {"\xC2\xA0", "\xE2\x80\xAF"};

static char *with_plain_line_ends(const char *text) {
    char *plain = g_malloc(strlen(text) + 1), *end = plain;
    for (; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            *end++ = *text == '\r' ? '\n' : *text;
    *end = '\0';
    return plain;
}

static size_t unbreaking_space_length(const char *at) {
    for (size_t i = 0; i < G_N_ELEMENTS(unbreaking_spaces); i++)
        if (strncmp(at, unbreaking_spaces[i], strlen(unbreaking_spaces[i])) == 0)
            return strlen(unbreaking_spaces[i]);
    return 0;
}

static bool has_unbreaking_space(const char *text) {
    for (size_t i = 0; i < G_N_ELEMENTS(unbreaking_spaces); i++)
        if (strstr(text, unbreaking_spaces[i]))
            return true;
    return false;
}

// Returns the end of the line, which a backslash may have continued.
static const char *append_magic_line(GString *tidy, const char *at) {
    for (char quote = 0; *at && *at != '\n';) {
        size_t space = quote ? 0 : unbreaking_space_length(at);
        size_t length = at[0] == '\\' && at[1] && quote != '\'' ? 2 : 1;
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        g_string_append_len(tidy, space ? " " : at, (gssize)length);
        at += space ? space : length;
    }
    return at;
}

static char *with_plain_magic_lines(const char *text) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", text);
    GString *tidy = g_string_new(NULL);
    const char *done = text;
    Span all = tokens_span(tokens);
    for (const Token *token = all.begin; token < all.end; token++) {
        const char *start = text + token->offset;
        if (token->kind != TOKEN_MAGIC || start < done)
            continue;
        g_string_append_len(tidy, done, start - done);
        done = append_magic_line(tidy, start);
        if (g_str_has_prefix(start, "%%writefile")) // What follows is data.
            break;
    }
    return g_string_free(g_string_append(tidy, done), false);
}

// The cell without a byte order mark at its start, with LF for each line end, and with plain spaces
// for the non-breaking ones in magic and shell lines, outside quotes. In C++ the lexer takes those
// for spaces. Every line keeps its number.
static char *pasted_text_tidy(const char *text) {
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    g_autofree char *plain = with_plain_line_ends(text);
    return has_unbreaking_space(plain) ? with_plain_magic_lines(plain) : g_steal_pointer(&plain);
}

// IPython takes `pip install` for `%pip install`. Only the lines before any code are looked at.
static char *with_pip_as_magic(const char *text) {
    g_autoptr(GRegex) bare =
        g_regex_new("\\G((?:[ \\t]*(?:(?:[#!]|%\\w).*)?\\n)*+)pip3?( +install +[^\\s=;({].*)",
                    G_REGEX_RAW, 0, NULL);
    char *marked = g_regex_replace(bare, text, -1, 0, "\\1%pip\\2", 0, NULL);
    return marked ? marked : g_strdup(text);
}

// The session

#define UNNUMBERED "In[0]"

struct Session {
    Notebook *notebook;
    Reference *reference;
    GHashTable *texts; // From each text that has been a cell to the JSON string that holds it.
    Offers offers;
    Draft draft;
};

static void release_text(void *text) {
    json_decref(text);
}

bool session_stand_in(char **argv, int *status) {
    stand_ins_leave();
    g_autofree char *name = g_path_get_basename(argv[0]);
    if (!stand_ins_include(name))
        return false;
    *status = nvcc_stand_in(name, argv);
    return true;
}

Session *session_new(SessionKind kind) {
    Session *session = g_new0(Session, 1);
    session->notebook = lifecycle_open(kind == SESSION_COMMAND);
    session->reference = reference_new(session->notebook->toolkit);
    session->texts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, release_text);
    return session;
}

void session_free(Session *session) {
    reference_free(session->reference);
    lifecycle_close(session->notebook);
    g_hash_table_unref(session->texts);
    offers_clear(&session->offers);
    draft_clear(&session->draft);
    g_free(session);
}

bool session_configure(Session *session, SessionSettings settings, Error *err) {
    session->notebook->check = settings.check;
    session->notebook->arguments = settings.arguments;
    session->notebook->program_name = settings.program_name;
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

static bool complete_error(const Request *request, const char *code, Error *err) {
    error_reword(err, notebook_quote_sources(request->notebook, err->message));
    remedies_add(code, request->label, err);
    return false;
}

static bool execute(Session *session, const Request *request, const char *text, Error *err) {
    draft_clear(&session->draft);
    g_autofree char *tidy = pasted_text_tidy(text), *code = with_pip_as_magic(tidy);
    json_object_set_nocheck(session->notebook->sources, request->label, shared_text(session, code));
    g_autofree char *asked = explanation_asked_by(code);
    bool ok = asked ? explain(session, request, asked, err) : driver_run_cell(request, code, err);
    compiler_stop_drafts(session->notebook->compiler);
    return ok || complete_error(request, code, err);
}

// A notebook's flags are the user's to set, and last beyond the cell.
static bool complete_flags(const Request *request, const char *code, Error *err) {
    if (!request->notebook->is_command)
        return true;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, request->label, code);
    return mpi_flags_add(request, tokens_span(tokens), err);
}

bool session_execute(Session *session, Frontend frontend, const char *code, const char *label,
                     const char *id, Error *err) {
    Request request = {session->notebook, frontend, &driver_hooks, label, .cell_id = id};
    return complete_flags(&request, code, err) && execute(session, &request, code, err);
}

bool session_run_sources(Session *session, Frontend frontend, const char *const *paths,
                         Error *err) {
    Request request = {session->notebook, frontend, &driver_hooks, .label = UNNUMBERED};
    return several_sources_run(&request, paths, err) || complete_error(&request, "", err);
}

bool session_run_built(Session *session, Frontend frontend, const char *path, Error *err) {
    Request request = {session->notebook, frontend, &driver_hooks, .label = UNNUMBERED};
    return kept_sources_run(&request, path, err) || complete_error(&request, "", err);
}

json_t *session_evaluate(Session *session, Frontend frontend, const char *expression, Error *err) {
    json_auto_t *bundle = NULL;
    Request request = {session->notebook, frontend, &driver_hooks, UNNUMBERED, .result = &bundle};
    if (!execute(session, &request, expression, err))
        return NULL;
    if (!bundle)
        return bundle_new(g_strdup(""), NULL);
    bundle_merge_picture(bundle);
    return json_incref(bundle);
}

bool session_serve_python(Session *session, Frontend frontend, const Ask *ask, Answer *answer,
                          Error *err) {
    Request request = {session->notebook, frontend, &driver_hooks, .label = UNNUMBERED};
    bool ok = python_serve(&request, &session->offers, ask, answer, err);
    if (!ok)
        error_reword(err, notebook_quote_sources(session->notebook, err->message));
    return ok;
}

json_t *session_stand_ins(Session *session) {
    return command_stand_ins(session->notebook);
}

int session_find_block(const Session *session, uint64_t id, uint64_t *bytes) {
    return worker_link_find_block(session->notebook->link, id, bytes);
}

void session_offer_draft(Session *session, const char *code, const char *label, const char *id) {
    draft_offer(&session->draft, pasted_text_tidy(strlen(code) <= DRAFT_BYTES ? code : ""), label,
                id);
}

int session_advance_draft(Session *session, json_t **errors) {
    return draft_advance(&session->draft, session->notebook, errors);
}

json_t *session_complete(Session *session, const char *before_cursor) {
    return completion_offer(session->notebook, session->reference, before_cursor);
}

char *session_inspect(Session *session, Frontend frontend, const char *code, size_t cursor) {
    Request request = {session->notebook, frontend, &driver_hooks, .label = UNNUMBERED};
    return explanation_at(&request, session->reference, code, cursor);
}
