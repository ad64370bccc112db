// macro.h: the notebook's macros, and their expansion. Compilers get macros unexpanded; this is for
// the few that hide the shape of a declaration or build a name.
#pragma once
#include "kernel/source/cell/token.h"

typedef struct {
    Tokens *tokens; // From `define` on.
    const char *name;
    bool is_function_like;
    Span parameters, body;
} Macro;

// NULL if `directive` is no well-formed #define.
Macro *macro_parse(Strings *strings, const Token *directive);
void macro_free(Macro *macro); // Accepts NULL.
bool macro_has_parameter(const Macro *macro, const char *name);

typedef struct {
    const Macro *(*find)(const void *context, const char *name); // NULL if there is none.
    const void *context;
    Strings *strings; // For the tokens that expansion makes.
} Macros;

// The macro that `token` invokes, or NULL. `*end` is the token after the invocation.
const Macro *macros_invoked(const Macros *macros, const Token *token, const Token **end);
// Appends `span` with every macro in it expanded.
void macros_expand_all(const Macros *macros, Span span, Tokens *out);
// Appends the expansion of the invocation at `token`. Macros inside it stay as they are, so that a
// later edit of them counts, unless they too shape a declaration. `*spent` counts a cell's work,
// from 0. False, with nothing appended, if there would be too much.
bool macros_expand_shape(const Macros *macros, const Token *token, int *spent, Tokens *out);
// Whether the splitter must see through the macro at `use`: it hides a CUDA specifier or, after the
// tokens `before` it, a kernel's parameters; or, `at_start` of a top-level piece, it declares
// something.
bool macros_hide_shape(const Macros *macros, const Token *use, const Tokens *before, bool at_start);
