// host_variable.h: the host unit's text for one variable. It is declared `extern`, under a symbol
// that the worker binds to its storage, and its initialiser is a function that builds it there.
#pragma once
#include "kernel/source/unit/emission.h"

// Also for a device variable, whose symbol stands for its address.
void host_variable_declare(Printer *printer, const Reach *reach, const Part *part);
// Emits the initialiser, and appends its row of `icuda_steps` to `steps`.
void host_variable_initialize(Printer *printer, const Part *part, GString *steps);
// For an earlier cell's __host__ __device__ lambda, which nvcc's code can call or copy only once
// this library has made one like it: emits a step that does. Nothing for any other part.
void host_variable_revive(Printer *printer, const Reach *reach, const Part *part, GString *steps);

// Using-declarations for a statement, in which an array of run-time size has its full type.
void host_variable_bring_in(Printer *printer, const Reach *reach, const Part *statement);
