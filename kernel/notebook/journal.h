// journal.h: the cells that have had an effect on a notebook, oldest first, for %export.
#pragma once
#include "kernel/notebook/notebook.h"

#define JOURNAL_PYTHONS_LABEL "-i" // Of a cell that declares Python's values.

typedef enum { OUTCOME_RUNNING, OUTCOME_FINISHED, OUTCOME_FAILED } Outcome;

typedef struct {
    Cell *cell;
    char *label;
    Outcome outcome;
    RandomKey random_key; // As the cell began.
} PastCell;

Journal *journal_new(void);
void journal_free(Journal *journal);
void journal_clear(Journal *journal);
// Of PastCell; borrowed until the next cell ends.
const GPtrArray *journal_cells(Journal *journal);
// As run_code, and the cell joins the journal unless it changed nothing.
bool journal_run_code(const Request *request, Cell *cell, Span span, Error *err);
// Notes a statement that does what a magic has just done.
void journal_add_statement(const Request *request, const char *code);
// How many of the cell's items are known to have run to their end.
guint journal_items_done(const PastCell *past);
