// findings.h: what the checks have found, in the user's words.
#pragma once
#include "runtime/shared/finding.h"

// Sets `err` to the report.
void findings_word(const FindingReport *report, Error *err);
