// tune_line.h: what follows %%tune.
//
//     line       (parameter | "--over" parameter | option)...
//     option     ("--where" | "--bytes" | "--flops") expression | ("--rtol" | "--atol") number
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
    double value;
    const char *literal;
} TuneSize;

typedef struct {
    Strings *strings;
    GPtrArray *parameters;
    unsigned combinations; // Numbered from 0, with the last parameter changing fastest.
    TuneParameter *over;   // The size, which is the first parameter; or NULL.
    TuneSize *sizes; // One for each of its values, once tune_expressions.h has worked them out.
    const char *where, *bytes, *flops; // Each may be NULL.
    double rtol, atol;                 // Negative for the default.
} TuneLine;

// Clear `line` whatever this returns.
bool tune_line_parse(TuneLine *line, const char *text, Error *err);
void tune_line_clear(TuneLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TuneLine, tune_line_clear)

// The value of `name` in a combination as it was typed, or NULL if it is no parameter.
const char *tune_line_value(const TuneLine *line, unsigned combination, const char *name);
// The same as code gets it, which for the size is its literal.
const char *tune_line_code(const TuneLine *line, unsigned combination, const char *name);
// NULL without --over.
const TuneSize *tune_line_size(const TuneLine *line, unsigned combination);
