// rows.h: cuts a table's text into rows of cells.
#pragma once
#include <stdint.h>

#include "runtime/shared/error.h"

typedef struct {
    const char *text;
    size_t size;
    char separator; // A space stands for any run of spaces and tabs.
} Sheet;

// Without the empty cells at either end. A blank row has none, and # comments are not given.
typedef struct {
    uint64_t number; // From 1, as a spreadsheet counts.
    unsigned indent; // The empty cells before the first.
    unsigned count;
    unsigned width; // With the empty cells. A line with nothing on it has none, and `""` has one.
    char **cells;
} Row;

// Returns false to stop, with or without an error.
typedef bool RowTaker(void *context, const Row *row, Error *err);

unsigned row_count_numbers(const Row *row);

// The separator that the first rows of numbers use. `usual` is what the file's name suggests.
char rows_find_separator(const char *text, size_t size, char usual);
// False if it ends with an error.
bool rows_read(const Sheet *sheet, RowTaker *take, void *context, Error *err);
