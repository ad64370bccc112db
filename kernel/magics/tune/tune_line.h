// tune_line.h: what follows %%tune.
//
//     line       (parameter | "--where" expression | "--rtol" number | "--atol" number)...
//     parameter  NAME "=" value ("," value)...
//
// A value or an expression runs to the next parameter or option, and may be in quotes.
#pragma once
#include "kernel/source/cell/token.h"
#include "runtime/shared/error.h"

enum { TUNE_MAX_COMBINATIONS = 4096, TUNE_MAX_VARIANTS = 1024, TUNE_MAX_PARAMETERS = 64 };

typedef struct {
    const char *name;
    GPtrArray *values; // Their source text.
} TuneParameter;

typedef struct {
    Strings *strings;
    GPtrArray *parameters;
    unsigned combinations; // Numbered from 0, with the last parameter changing fastest.
    const char *where;     // NULL if there is none.
    double rtol, atol;     // Negative for the default.
} TuneLine;

// Clear `line` whatever this returns.
bool tune_line_parse(TuneLine *line, const char *text, Error *err);
void tune_line_clear(TuneLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TuneLine, tune_line_clear)

// The value of `name` in a combination, or NULL if it is no parameter.
const char *tune_line_value(const TuneLine *line, unsigned combination, const char *name);
