// notebook.h: what lasts from cell to cell in the kernel process, and the tools that serve it.
#pragma once
#include "kernel/compile/compiler.h"
#include "kernel/notebook/link/worker_link.h"
#include "kernel/source/cell/scope.h"

typedef struct Notebook Notebook;
typedef struct ProgramProcess ProgramProcess;
typedef struct Run Run;

// What decides the values of the next array that calls randu() or randn().
typedef struct {
    uint64_t seed;
    uint32_t array; // How many such arrays have been made since the seed was set.
} RandomKey;

// Runs a magic or shell line that a cell's code has come to.
typedef bool MagicRunner(Notebook *notebook, const char *line, Error *err);

struct Notebook {
    Toolkit *toolkit;
    Compiler *compiler;
    WorkerLink *link;
    ProgramProcess *program_process; // NULL until the first program.
    Scope *scope;
    GPtrArray *watched;   // The cells of revisions.h.
    char *flags;          // Those under which its values were last looked over, as one text.
    GHashTable *origins;  // Of origins.h.
    unsigned edition;     // Grows whenever code that has run may have come to mean something else.
    json_t *failed_edits; // Private to remarks.c.
    json_t *sources;      // From a label, such as "In[3]", to its text.
    json_t *kernels;      // Private to kernels.c.
    unsigned serial;      // Of the newest cell.
    MagicRunner *run_magic;
    struct MagicState *magics; // The session's, for the magics alone.
    bool has_gpu;              // False until the worker has been asked.
    bool checks_by_default;
    RandomKey random_key;
    json_t *edit_times; // The history of edits.h.

    // While a request is served:
    Frontend *frontend;
    const char *label;
    const char *cell_id; // As in item.h.
    bool checks_fully;
    json_t **result; // Where the last line's bundle goes instead of to the client, or NULL.
    Run *run;        // The innermost cell that is running, or NULL.
};

Notebook *notebook_new(MagicRunner *run_magic);
void notebook_free(Notebook *notebook);
// Forgets every definition, variable and array.
void notebook_reset(Notebook *notebook);

// Takes `request`; see runtime/worker/requests.h.
json_t *notebook_ask(Notebook *notebook, json_t *request, Error *err);
// The same where the answer says nothing.
bool notebook_tell(Notebook *notebook, json_t *request, Error *err);
// The compute capability to compile for: the current device's, or a common one if there is none.
bool notebook_arch(Notebook *notebook, int *arch, Error *err);
json_t *notebook_finish_build(Notebook *notebook, Build *build, Error *err);

// `text` with the source line after each position that stands alone on a line.
char *notebook_quote_sources(const Notebook *notebook, const char *text);
