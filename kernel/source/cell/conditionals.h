// conditionals.h: decides the #if lines at the top level, which the splitter must see through.
// Those inside brackets are left for the compilers; in a program, only those inside bodies are.
#pragma once
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/scope.h"
#include "runtime/shared/error.h"

// A real preprocessor: what is left of `source` on one side, or NULL.
typedef struct {
    char *(*run)(void *context, Span source, Side side, Error *err);
    void *context;
} Preprocessor;

// The tokens that some side compiles, each marked with its sides. NULL on failure. `defaults`
// holds the macros that the cell defines under their own #ifndef. `scope` is NULL for a program.
// `consulted` gets the names in the conditions that are decided.
Tokens *conditionals_decide(const Scope *scope, Strings *strings, Span span, GHashTable *defaults,
                            const Preprocessor *preprocessor, Mentions *consulted, Error *err);
