// assert_filter.h: takes out of a worker's stderr the line that NVIDIA's driver prints for each
// thread that fails an assert. They name generated files, and there can be millions of them.
#pragma once
#include "kernel/display/frontend.h"
#include "runtime/shared/messages.h"

// Zero is an empty filter.
typedef struct {
    GString *unfinished; // A line that has not ended yet.
    FailedAsserts first;
    Store store;
} AssertFilter;

// Forwards the whole lines that are not the driver's, and holds back the rest of `bytes`.
void assert_filter_feed(AssertFilter *filter, const char *bytes, size_t size,
                        const Frontend *frontend);
bool assert_filter_holds_text(const AssertFilter *filter);
void assert_filter_flush(AssertFilter *filter, const Frontend *frontend);

void assert_filter_clear(AssertFilter *filter);
