// run.h: the code of one cell, from its tokens to its effects on the notebook.
#pragma once
#include "kernel/notebook/notebook.h"

// `span` is the cell's tokens, whose strings it owns. A cell that does not compile changes nothing.
bool run_code(Notebook *notebook, Cell *cell, Span span, Error *err);

typedef struct {
    const char *const *arguments; // After argv[0]; NULL-terminated.
    bool is_isolated;             // It takes no definition from the notebook.
    double *run_ms;               // Gets the time that it took once it was built; may be NULL.
} ProgramOptions;

// Runs `text`, whose lines are numbered as the cell's are, as a program.
bool run_program(Notebook *notebook, const char *text, const ProgramOptions *options, Error *err);
// The same for tokens, whose strings `cell` owns.
bool run_program_tokens(Notebook *notebook, Cell *cell, Span span, const ProgramOptions *options,
                        Error *err);

// The worker's "loaded" and "declared": the cell's definitions take effect, and then each variable.
bool run_commit_definitions(Run *run, Error *err);
void run_commit_variable(Run *run, const char *symbol, json_t *record);
// The compiler of its device code: "nvrtc" or "nvcc".
const char *run_route(const Run *run);
// {"time_us", "cached"}: how long it waited for the compilers, and whether none had to run.
json_t *run_compile_time(const Run *run);
