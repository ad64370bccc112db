// worker_binary.h: which worker to start. A worker implements the CUDA runtime API, whose layouts
// and signatures differ between major versions, so there is one for each beside the kernel's
// binary.
#pragma once
#include "kernel/compile/toolkit.h"

// The path of the worker for cells that are compiled with `toolkit`; NULL if there is none.
char *worker_binary_find(const Toolkit *toolkit, Error *err);
