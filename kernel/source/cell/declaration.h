// declaration.h: the outline of a C++ declaration: where its type, names, parameters and body lie.
// It knows the shapes of declarations and nothing about types.
#pragma once
#include "kernel/source/cell/token.h"

typedef enum { NAME_UNKNOWN, NAME_TYPE, NAME_VALUE } NameKind;

// What settles `a * b;` and `T x(y);` where statements may stand beside declarations.
typedef struct {
    NameKind (*kind_of)(const void *context, const char *name);
    const void *context;
} KnownNames;

typedef struct {
    Span all;           // From its first `*` to just before its initialiser.
    Span qualified;     // The name with its scopes; empty, at the name's place, if it has none.
    const Token *name;  // The last part; `operator` for an operator; NULL if it has none.
    const Token *owner; // The `A` of `A::f`, or NULL.
    const Token *parameters; // The `(` of a function, or NULL.
    Span initializer;        // `= 1`, `(1)`, `{1}` or a bit-field's `: 1`; may be empty.
} Declarator;

typedef struct {
    Span all;       // With its `;` or its body.
    Span templates; // `template <...>`, or `template` alone; may be empty.
    Span specifiers;
    bool has_type;
    const Token *class_key;  // `struct`, `class`, `union` or `enum`, or NULL.
    const Token *class_name; // NULL if it has none.
    const Token *class_body; // Its `{`, or NULL.
    Declarator first;
    Span body; // Of a function, with any member initialisers; empty for a prototype.
} Declaration;

// False if the tokens at `start` are no declaration. `known` is NULL where nothing but a
// declaration can stand.
bool declaration_parse(const Token *start, const KnownNames *known, Declaration *declaration);
// Moves on to the declarator after `*declarator`; false if that was the last.
bool declaration_next_declarator(const KnownNames *known, Declarator *declarator);
bool declaration_has(const Declaration *declaration, const char *specifiers);

// Reads the next member of a class, and moves `rest` past it. What it cannot outline, such as an
// access label, has `all` alone.
bool declaration_next_member(Span *rest, Declaration *member);
// Likewise for a function's or a template's parameters.
bool declaration_next_parameter(Span *rest, Declaration *parameter);

// The token after any attributes, such as `__launch_bounds__(256)`, that start here.
const Token *declaration_skip_attributes(const Token *token);
