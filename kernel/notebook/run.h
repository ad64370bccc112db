// run.h: the code of one cell, from its tokens to its effects on the notebook.
#pragma once
#include "kernel/notebook/compilation.h"

// `span` is the cell's tokens, whose strings it owns. A cell that does not compile changes nothing.
bool run_code(const Request *request, Cell *cell, Span span, Error *err);

// Compiles it as run_code would, and changes nothing.
bool run_draft(const Request *request, Cell *cell, Span span, Error *err);

// Brings the notebook up to date with its headers and its flags.
bool run_catch_up(const Request *request, Error *err);

typedef struct {
    const char *const *arguments; // After argv[0]; NULL-terminated, or NULL.
    bool is_isolated;             // It takes no definition from the notebook.
    double *run_ms;               // Gets the time that it took once it was built; may be NULL.
    const char *name;             // argv[0]; NULL for ./a.out.
} ProgramOptions;

// Runs `text`, whose lines are numbered as the cell's are, as a program.
bool run_program(const Request *request, const char *text, const ProgramOptions *options,
                 Error *err);
// The same for tokens, whose strings `cell` owns.
bool run_program_tokens(const Request *request, Cell *cell, Span span,
                        const ProgramOptions *options, Error *err);

// A cell that has been read, and the scope that has its items on top of what it was read in.
typedef struct {
    Cell *cell;
    Scope *scope;
} Staging;
void staging_clear(Staging *staging);

// Adds the items of `span` to `cell`, and returns a new scope on top of `scope`, or NULL.
Scope *run_read(const Request *request, Cell *cell, Span span, const Scope *scope, Error *err);

typedef struct {
    bool is_reference;
    double rtol, atol;
} TrialOptions;

// Builds a variant of a sweep, has the worker time it, and commits nothing. Its scope lies on one
// that sets its values.
bool run_trial(const Request *request, const Staging *variant, TrialOptions options, Answer *answer,
               Error *err);

// ASK_LOADED and ASK_DECLARED: the cell's definitions take effect, and then each variable.
bool run_commit_definitions(Run *run, Error *err);
void run_commit_variable(Run *run, const char *symbol, const Variable *value);
void run_note_load(Run *run, const Ask *ask);
bool run_find_newest_code(const Run *run, const Ask *ask, Answer *answer, Error *err);
const Compilation *run_compilation(const Run *run);
