// python.h: what a Python client asks of a notebook beside its cells: variables for its values,
// loans of the notebook's own, and launches by a kernel's name.
#pragma once
#include "kernel/notebook/notebook.h"

// The kernels that the worker can launch by name. Zero is an empty one.
typedef struct {
    GHashTable *names;
    unsigned serial; // They hold until the notebook has another.
} Offers;
void offers_clear(Offers *offers);

// Serves the Asks that runtime/shared/messages.h lists as Python's.
bool python_serve(const Request *request, Offers *offers, const Ask *ask, Answer *answer,
                  Error *err);
