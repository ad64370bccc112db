#include "runtime/arrays/files/labels.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/numeral.h"

typedef struct {
    Row above;
    bool is_header; // That row cannot be taken for values.
    Labels *found;
} Search;

static bool is_count(const char *cell) {
    return strspn(cell, "0123456789") == strlen(cell);
}

// Columns that have no names are numbered from 0.
static bool numbers_columns(const Row *row) {
    for (unsigned cell = 0; cell < row->count; cell++)
        if (!is_count(row->cells[cell]) || g_ascii_strtoull(row->cells[cell], NULL, 10) != cell)
            return false;
    return true;
}

static bool lies_under(const Row *row, const Search *search) {
    const Row *above = &search->above;
    if (above->indent != row->indent + 1 || above->width != row->width ||
        above->count + 1 < row->count)
        return false;
    for (unsigned cell = 1; cell < row->count; cell++)
        if (*row->cells[cell] && !numeral_is_number(row->cells[cell]))
            return false;
    return numeral_is_number(row->cells[0]) ? search->is_header : row->count > 1;
}

static bool seek_labels(void *context, const Row *row, Error *err G_GNUC_UNUSED) {
    Search *search = context;
    if (row->count == 0)
        return true;
    if (lies_under(row, search)) {
        search->found->heading = search->above;
        return false;
    }
    bool is_numbers = row_count_numbers(row) == row->count;
    bool follows_numbers = search->above.count && !search->is_header;
    search->above = *row;
    search->is_header = !is_numbers || numbers_columns(row);
    return !is_numbers || (row->indent > 0 && !follows_numbers);
}

bool labels_find(const Sheet *sheet, Labels *labels, Error *err) {
    *labels = (Labels){0};
    return rows_read(sheet, seek_labels, &(Search){.found = labels}, err);
}

static bool has_label(const Labels *labels, const Row *row) {
    return row->count && row->number > labels->heading.number &&
           row->indent + 1 == labels->heading.indent;
}

bool labels_check(const Labels *labels, const Row *row, Error *err) {
    return !has_label(labels, row) || is_count(row->cells[0]) ||
           !numeral_is_number(row->cells[0]) ||
           error_set(err, ERROR_USAGE,
                     "row %" PRIu64 ", column %u has no heading, so it may hold row labels or "
                     "values: give it a heading, or remove it",
                     row->number, row->indent + 1);
}

Row labels_remove(const Labels *labels, const Row *row) {
    return has_label(labels, row)
               ? (Row){row->number, row->indent + 1, row->count - 1, row->width, row->cells + 1}
               : *row;
}
