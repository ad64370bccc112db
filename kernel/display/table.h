// table.h: rows of text, laid out as aligned columns and as HTML. Cells are plain text.
#pragma once
#include <glib.h>
#include <jansson.h>

typedef struct Table Table;

// `headings` is NULL-terminated. One that starts with '>' heads a column aligned to the right,
// and one with '`' a column of code.
Table *table_new(const char *const *headings);
// A line above the table.
void table_title(Table *table, const char *title);

typedef enum { TINT_NONE, TINT_COSTLY, TINT_FAULTY } Tint;
// Shades the next row, in HTML.
void table_tint(Table *table, Tint tint);
// Adds the next cell; a row ends with its last column.
void table_cell(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Adds a line under the table.
void table_note(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Shows no more than the first `rows` rows, and says how many are left out.
void table_limit(Table *table, unsigned rows);
// Says the same of `rows` that were never added.
void table_leave_out(Table *table, size_t rows);
// Frees `table`, and returns its display bundle. With no rows, that holds the notes alone.
json_t *table_finish(Table *table);

// A time as tables and their notes give it: "12.5 µs", "1.25 ms".
char *table_time(double time_us);
