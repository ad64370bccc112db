// compiled_magics.h: the magics that take host expressions, and so become statements of the cell.
// A new one is a row in compiled_magics.c, and its translator.
#pragma once
#include "kernel/source/cell/builder.h"

typedef struct {
    Strings *strings;
    const Builder *builder;
    Span statement; // The top-level one that it is, or is in.
    const Token *magic;
    const char *name, *usage;
    Span arguments; // After the name, without a closing semicolon or comment.
} MagicLine;

// Appends the C++ expression that does what `line` says. kernel/source/cell/operand.h helps.
typedef bool MagicTranslator(const MagicLine *line, Tokens *out, Error *err);

MagicTranslator compare_magic_translate, save_magic_translate, show_magic_translate;
// These append more than an expression: a whole statement, and the head of one.
MagicTranslator timeit_magic_translate, timeit_magic_translate_head, profile_magic_translate;

// Fails with a UsageError that gives the problem, the place and the magic's form.
bool magic_line_misused(const MagicLine *line, const char *problem, Error *err);
// The line as it was typed from `from`, one of its arguments, to its end: for a file's name.
const char *magic_line_text_from(const MagicLine *line, const Token *from);

// The name of each, and then %array's, which is compiled by array_magic.h. NULL past that.
const char *compiled_magic_name_at(size_t index);
bool compiled_magic_is(const Token *token);
// Appends one whole statement.
bool compiled_magic_add(Builder *builder, Span statement, const Token *magic, Tokens *out,
                        Error *err);

// Appends the initialiser of an IcudaAmounts, at `place`. An amount that is not given is empty.
void timeit_add_amounts(Strings *strings, const Token *place, Span bytes, Span flops, Tokens *out);
// Appends `value` with its products and shifts made in 64 bits, since `2 * n * n * n` soon
// overflows an int.
void timeit_add_widened(Strings *strings, Span value, Tokens *out);
