// mpi_flags.h: the flags that a program needs for MPI, as its compiler wrapper gives them.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/cell/token.h"

// Adds them to the compiler's if `program`, or a header of its project, includes mpi.h. Adds none
// if there is no wrapper, or if -I names another MPI than the wrapper's. Fails only if the wrapper
// does.
bool mpi_flags_add(const Request *request, Span program, Error *err);
