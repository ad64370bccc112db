// export_operator.h: a kernel as an operator of PyTorch: what it and its arguments are called.
#pragma once
#include "kernel/notebook/notebook.h"

typedef struct {
    char *name;            // In Python.
    char *kernel;          // Its name in full, as in "space::fill".
    char *instance;        // With its template's arguments: "space::fill<int, 3>".
    char *signature;       // With its parameters' types too.
    char *address;         // A C++ expression for it.
    GPtrArray *parameters; // Their names in Python.
    bool is_cooperative;   // It has a barrier for the whole grid.
} Operator;

// An Operator for each of the kernels that `wanted` name. Fails for one that has a parameter which
// no argument of an operator can stand for.
GPtrArray *export_operators_find(const Request *request, const GPtrArray *wanted, Error *err);
// A name that Python and PyTorch's schemas can spell, made from any text.
char *export_operator_identifier(const char *text);
