// lines.h: from addresses in cell code to the user's lines. Safe from any thread.
#pragma once
#include "runtime/base/running.h"
#include "runtime/worker/library.h"

enum { TRACE_DEPTH = 64 };

// Return addresses, innermost first.
typedef struct {
    int count;
    void *frames[TRACE_DEPTH];
} Trace;

void trace_take(Trace *trace); // Of the calling thread.

// Gives `library` a reference to the places that it is about to run under.
void lines_set_places(Library *library, json_t *places);
// Each gives "In[2]:5", or NULL if there is no line of the user's.
char *lines_of_site(Site site);
char *lines_of_trace(const Trace *trace);
char *lines_of_step(const Library *library, const IcudaStep *step);
