// mpi_buffers.h: stops a call that hands device memory to an MPI which cannot reach it. MPI would
// crash, or have another process fail to read it and go on with what was in the buffer before.
#pragma once
#include "runtime/worker/library.h"

// Puts the check before each of the library's calls that take a buffer.
void mpi_buffers_apply(const Library *library);
