// session.h: one notebook: its state, and the running of its cells.
#pragma once
#include "kernel/display/frontend.h"
#include "runtime/shared/error.h"
#include "runtime/shared/messages.h"

typedef struct Session Session;

enum { SESSION_CELL_BYTES = 8 << 20 };

// A command runs one cell, whose code has the process's own stdin, stdout and signals.
typedef enum { SESSION_NOTEBOOK, SESSION_COMMAND } SessionKind;

// Call it first in any process. If icuda was started under the name of nvcc or one of its kin, it
// does that tool's work and returns true.
bool session_stand_in(char **argv, int *status);

// Returns at once: the compiler and the worker warm up in their own processes.
Session *session_new(SessionKind kind);
void session_free(Session *session); // Ends its processes and removes its files.

typedef struct {
    const char *const *flags;     // As %flags takes them.
    const char *const *arguments; // Of a program, after argv[0]. Borrowed.
    CheckLevel check;
    const char *program_name; // Its argv[0], or NULL. Borrowed.
} SessionSettings;

// Both lists end with NULL.
bool session_configure(Session *session, SessionSettings settings, Error *err);

// Whether `size` bytes can be a cell.
bool session_accepts(const char *code, size_t size, Error *err);
// Runs `code`, whose positions read `label`:line. `id` is the client's lasting name for the cell,
// or NULL.
bool session_execute(Session *session, Frontend frontend, const char *code, const char *label,
                     const char *id, Error *err);
// Runs the files at `paths`, which ends with NULL, as one program.
bool session_run_sources(Session *session, Frontend frontend, const char *const *paths, Error *err);
// Runs the program that nvcc's stand-in built at `path`, with the flags that it was built with.
bool session_run_built(Session *session, Frontend frontend, const char *path, Error *err);
// Whether `code` is the `exit` or `quit` that leaves a console.
bool session_is_farewell(const Session *session, const char *code);
// The value of a request's user expression as a display bundle, or NULL. It shows nothing.
json_t *session_evaluate(Session *session, Frontend frontend, const char *expression, Error *err);

// For the Asks of a Python client. `answer` is NULL only where there is none.
bool session_serve_python(Session *session, Frontend frontend, const Ask *ask, Answer *answer,
                          Error *err);
// For the client's own shell commands: from each variable to the entry that should lead its list.
// Empty with a GPU.
json_t *session_stand_ins(Session *session);
// The descriptor of a loan's block, which is borrowed, and its size; -1 if it cannot be shared.
int session_find_block(const Session *session, uint64_t id, uint64_t *bytes);

// Replaces the draft, which is compiled by the calls below until the next cell is run. The
// arguments are those that session_execute would get.
void session_offer_draft(Session *session, const char *code, const char *label, const char *id);
// Call it whenever no request is waiting; it never waits. Returns the milliseconds until it should
// be called again, or -1 for no need. `*errors` is NULL but for once for each draft, when it is a
// new array of its {"line", "message"}.
int session_advance_draft(Session *session, json_t **errors);

// See kernel/session/assist/completion.h.
json_t *session_complete(Session *session, const char *before_cursor);
// Plain text about the name at byte `cursor`, or NULL.
char *session_inspect(Session *session, Frontend frontend, const char *code, size_t cursor);
