// hazards.h: the words for what a watch finds: races, missed barriers, unwritten memory and NaNs.
#pragma once
#include "runtime/shared/finding.h"

// The whole report, without the name of its error. `element` names the finding's spot.
char *hazards_word(const FindingReport *report, const Finding *finding, const char *kernel,
                   const char *element);
