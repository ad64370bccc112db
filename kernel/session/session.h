// session.h: one notebook: its state, and the running of its cells.
#pragma once
#include "kernel/display/frontend.h"
#include "runtime/shared/error.h"

typedef struct Session Session;

// Returns at once: the compiler and the worker warm up in their own processes.
Session *session_new(void);
void session_free(Session *session); // Ends its processes and removes its files.

// Runs `code` as In[number]. `id` is the client's lasting name for the cell, or NULL.
bool session_execute(Session *session, Frontend *frontend, const char *code, int number,
                     const char *id, Error *err);
// Whether `code` is the `exit` or `quit` that leaves a console. Running it does nothing.
bool session_is_farewell(const Session *session, const char *code);
// The value of a request's user expression as a display bundle, or NULL. It shows nothing.
json_t *session_evaluate(Session *session, Frontend *frontend, const char *expression, Error *err);

// See kernel/session/assist/completion.h.
json_t *session_complete(Session *session, const char *before_cursor);
// Plain text about the name at byte `cursor`, or NULL.
char *session_inspect(Session *session, Frontend *frontend, const char *code, size_t cursor);
