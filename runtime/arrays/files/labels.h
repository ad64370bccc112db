// labels.h: the column of row labels that pandas and R put before a table's numbers. It is known by
// a header that names every column but the first.
#pragma once
#include "runtime/arrays/files/rows.h"

typedef struct {
    Row heading; // Its cells are gone. Its number is 0 if the table has no labels.
} Labels;

bool labels_find(const Sheet *sheet, Labels *labels, Error *err);
// Fails if the label of a row below the header looks like one of the table's values.
bool labels_check(const Labels *labels, const Row *row, Error *err);
Row labels_remove(const Labels *labels, const Row *row);
