// program_process.h: running a program, a cell that defines `main`, in a worker of its own.
#pragma once
#include "kernel/notebook/notebook.h"

// Starts the worker for the next program, if none is waiting. Call it before the program compiles.
void program_process_expect(Notebook *notebook);
// Runs the library of the "run" `message` as a process. `arguments` follow argv[0] and end with
// NULL; NULL itself means none. The request's `run` must be set. Takes `message`.
bool program_process_run(const Request *request, json_t *message, const char *const *arguments,
                         Error *err);
// Ends the worker that is waiting for the next program.
void program_process_dismiss(Notebook *notebook);
