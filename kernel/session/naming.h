// naming.h: puts the user's own words into what the worker reports, from the notebook's sources.
#pragma once
#include "runtime/shared/profile.h"

// `sources` leads from a label to its text. What is put in is `store`'s.
void naming_fill_report(const json_t *sources, FindingReport *report, Store *store);
// `module` is the compiler's result for the running cell, or NULL.
void naming_fill_profile(const json_t *sources, const json_t *module, Profile *profile,
                         Store *store);
