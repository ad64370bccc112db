// completeness.h: whether a console should run what has been typed, or ask for another line.
#pragma once
#include <jansson.h>

// {"status": "complete" | "incomplete" | "invalid"}, with the next line's "indent" if incomplete.
json_t *completeness_judge(const char *code);
