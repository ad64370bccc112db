// sources.h: several source files and their headers as the text of one program. Each source keeps
// its macros and its private names to itself, as it would if it were compiled alone.
#pragma once
#include "kernel/source/cell/item.h"

typedef struct {
    const char *name;  // As an #include spells it.
    const char *label; // As a position does.
    const char *text;
    bool is_header;          // It is only included, whatever its name.
    const char *definitions; // #define lines that hold for this source alone, or NULL.
} SourceFile;

// Whether a file of this name is compiled, as opposed to included.
bool sources_is_compiled(const char *name);
// `files` are SourceFiles; of two headers with one name, the first counts.
Tokens *sources_join(Strings *strings, const GArray *files);
