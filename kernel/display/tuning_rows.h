// tuning_rows.h: reads the rows of a sweep (tuning.h).
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

// "BLOCK=64 TILE=4", without the parameter `left_out`, which may be NULL.
char *tuning_label(const json_t *row, const char *left_out);
double tuning_time_us(const json_t *row); // Infinite for a variant that failed.
bool tuning_works(const json_t *row);
// A new array with an array of rows for each size, from the least. Each has the fastest first.
json_t *tuning_rank(const json_t *rows);
