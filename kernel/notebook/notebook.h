// notebook.h: what lasts from cell to cell in the kernel process, and one request to it.
#pragma once
#include "kernel/compile/compiler.h"
#include "kernel/notebook/link/worker_link.h"
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/scope.h"
#include "runtime/shared/messages.h"

typedef struct Notebook Notebook;
typedef struct ProgramProcess ProgramProcess;
typedef struct Run Run;
typedef struct Journal Journal;

struct Notebook {
    Toolkit *toolkit;
    Compiler *compiler;
    WorkerLink *link;
    ProgramProcess *program_process; // NULL until the first program.
    Scope *scope;
    GPtrArray *watched;    // The cells of revisions.h.
    char *flags;           // Those under which its values were last looked over, as one text.
    GHashTable *origins;   // Of origins.h.
    unsigned edition;      // Grows whenever code that has run may have come to mean something else.
    json_t *failed_edits;  // Private to remarks.c.
    Mentions *built_ins;   // Likewise; NULL until a name is first misspelt.
    json_t *sources;       // From a label, such as "In[3]", to its text.
    json_t *kernels;       // Private to kernels.c.
    unsigned serial;       // Of the newest cell.
    GPtrArray *last_stubs; // Of the last cell whose text did not show its templates' instances.
    Journal *journal;
    json_t *groups;  // From a group's name to an object from each file's name to its text.
    bool is_command; // It runs one cell, in the foreground of `icuda run`.
    const char *const *arguments; // Of that cell, if it is a program; else NULL.
    const char *program_name;     // Its argv[0], or NULL for the usual one.
    int arch;                     // As the worker last gave it, or 0.
    bool has_gpu;                 // False until the worker has been asked.
    bool may_have_gpu;            // By the hardware and ICUDA_DEVICE alone.
    char *stand_ins;              // The folder of nvcc/stand_ins.h; NULL until it is needed.
    CheckLevel check;
    RandomKey random_key;
    json_t *edit_times; // The history of edits.h.
};

// What differs from one request to the next. To change it for a part of the work, pass on a copy.
typedef struct {
    Notebook *notebook;
    Frontend frontend;
    const WorkerHooks *hooks; // Their context is the Request.
    const char *label;        // Of the cell's text, such as "In[3]".
    const char *cell_id;      // As in item.h.
    bool checks_fully;        // Whatever the notebook's level is.
    bool is_profiled;
    bool is_draft;   // It only compiles, and asks nothing of the worker.
    json_t **result; // Where the last line's bundle goes instead of to the user, or NULL.
    Run *run;        // The innermost cell that is running, or NULL.
    int depth;       // Of cells that magics such as %time are running.
} Request;

CheckLevel request_check_level(const Request *request);
// Asks the worker. `answer` may be NULL.
bool request_ask(const Request *request, const Ask *ask, Answer *answer, Error *err);
// The compute capability to compile for: the current device's, or a common one if there is none.
// Fails if the toolkit does not suit that GPU or its driver.
bool request_arch(const Request *request, int *arch, Error *err);
json_t *request_finish_build(const Request *request, Build *build, Error *err);

// `text` with the source line after each position that stands alone on a line.
char *notebook_quote_sources(const Notebook *notebook, const char *text);
