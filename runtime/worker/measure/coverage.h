// coverage.h: how much of each array a sweep's variant writes. An answer that an earlier run left
// in place hides that, so the variant runs once more, on arrays that have been filled with
// something else.
#pragma once
#include "runtime/worker/measure/outputs.h"

// Call it before the reference's first run. It forgets an earlier reference.
void coverage_begin(void);
// After that run, for each array: decides whether it is an output, and what it may be filled with.
bool coverage_choose(const Output *output, bool has_changed, Error *err);
// Before and after the extra run of each variant. The reference's sets the count to be met, and
// fails with a Mismatch if its answer was all NaN. Another's fails with one if it falls short.
bool coverage_fill(const Output *output, Error *err);
bool coverage_judge(const Output *output, bool is_reference, Tolerance tolerance, Error *err);
// For when the reference cannot run on such arrays. Its answer is still judged, as above.
bool coverage_give_up(Error *err);

bool coverage_has_outputs(void);
// What the user should know of the reference's answer, or NULL.
char *coverage_describe(void);
