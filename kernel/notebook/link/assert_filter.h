// assert_filter.h: takes out of a worker's stderr the line that NVIDIA's driver prints for each
// thread that fails an assert. They name generated files, and there can be millions of them.
#pragma once
#include <glib.h>
#include <jansson.h>

#include "kernel/display/frontend.h"

// Zero is an empty filter.
typedef struct {
    GString *unfinished; // A line that has not ended yet.
    json_t *first;
    json_int_t count; // Of the threads that failed at the first one's line.
} AssertFilter;

// Forwards the whole lines that are not the driver's, and holds back the rest of `bytes`.
void assert_filter_feed(AssertFilter *filter, const char *bytes, size_t size,
                        const Frontend *frontend);
bool assert_filter_holds_text(const AssertFilter *filter);
void assert_filter_flush(AssertFilter *filter, const Frontend *frontend);

// A new {"file", "line", "block": "0,0,0", "thread", "expression", "count"} for the first failure,
// or {} if there was none.
json_t *assert_filter_summary(const AssertFilter *filter);
void assert_filter_clear(AssertFilter *filter);
