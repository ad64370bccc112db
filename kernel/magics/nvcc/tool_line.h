// tool_line.h: the command line of nvcc, or of a g++ that links, as the stand-in reads it.
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef enum { MAKES_PROGRAM, MAKES_OBJECTS, MAKES_LIBRARY, MAKES_NO_CODE } Product;

typedef struct {
    Product product;
    const char *output, *language, *run_arguments; // Each may be NULL.
    bool runs;
    GPtrArray *inputs;
    GPtrArray *flags;    // Those that a program keeps, but for -D.
    json_t *macros;      // Those of -D, which each source keeps.
    GPtrArray *for_tool; // All but those that run the program.
    const char *unknown; // The first flag that icuda cannot follow, or NULL.
} ToolLine;

// `arguments` with the words of each @FILE and --options-file in its place. A file that cannot be
// read is left for the tool to report.
char **tool_line_expand_files(char **arguments);
// Borrows `tool` and `arguments`.
void tool_line_read(ToolLine *command, char *tool, char **arguments);
void tool_line_clear(ToolLine *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ToolLine, tool_line_clear)

// Whether `**word` is one of `names`. If so, it steps to the value.
bool tool_line_take_option(char ***word, const char *names, const char **value);
