// header_names.h: a quick look at preprocessed headers, which tells most typos from their names.
#pragma once
#include <stdbool.h>

// `text` is a preprocessor's output with its #define lines. False only if it cannot declare `name`,
// as a macro or in a namespace.
bool header_names_may_declare(const char *text, const char *name);
