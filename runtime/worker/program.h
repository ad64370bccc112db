// program.h: a library that defines `main`, run as a process. A worker runs one, and is then ended.
#pragma once
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"

// Does what is due at the end of any cell. `err` holds what ended it, if anything did.
typedef void ProgramFinisher(Error *err);

// Runs the constructors, `main` and the exit handlers of `library`, which is bound and was loaded
// by library_open_program for the "run" `request`. Whichever thread ends the program calls `finish`
// and answers the request.
_Noreturn void program_run(const Library *library, const RunSpec *run, ProgramFinisher *finish);
