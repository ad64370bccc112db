// run_file.h: `icuda run`, which runs a file as one cell, with the terminal as its front end.
#pragma once
#include "kernel/session/session.h"

// Several `paths` make one program; the list ends with NULL. Returns the exit status, unless the
// process ends by the signal that ended the cell.
int run_files(const char *const *paths, SessionSettings settings);
// The same for a program that nvcc's stand-in has built.
int run_built_file(const char *path, const char *const *arguments);
