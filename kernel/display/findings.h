// findings.h: what the checks have found, in the user's words.
#pragma once
#include "runtime/shared/finding.h"

// Sets `err` to the report.
void findings_word(const FindingReport *report, Error *err);
// The same for one that `is_warning`, with its name in front and a newline after.
char *findings_word_warning(const FindingReport *report);
