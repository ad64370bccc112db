// program_process.h: running a program, a cell that defines `main`, in a worker of its own.
#pragma once
#include "kernel/notebook/notebook.h"

// Starts the worker for the next program, if none is waiting. Call it before the program compiles.
void program_process_expect(Notebook *notebook);
// Runs the library of an ASK_RUN as a process. `name` is argv[0], or NULL. `arguments` follow it
// and end with NULL; NULL itself means none. The request has its `run`.
bool program_process_run(const Request *request, Ask ask, const char *name,
                         const char *const *arguments, Error *err);
// Ends the worker that is waiting for the next program.
void program_process_dismiss(Notebook *notebook);
