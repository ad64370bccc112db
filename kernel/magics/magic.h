// magic.h: what every magic is given, and the magics themselves. magics.c has their table.
#pragma once
#include "kernel/notebook/notebook.h"

typedef struct {
    const Request *request;
    // Runs a text as a cell. Only a magic that leads its cell has this.
    bool (*run_cell)(const Request *request, const char *text, Error *err);
    const char *name; // With its `%`.
    int line_number;  // In its cell, for a magic that leads it.
    const char *line; // What follows the name, stripped.
    char **words;     // The same, split as a shell would; NULL-terminated.
    int word_count;
    // For a cell magic, and else NULL:
    const char *body;        // The rest of the cell.
    const char *placed_body; // The same, after blank lines that keep its positions.
} Invocation;

typedef bool Magic(const Invocation *call, Error *err);

// Runs `code` as a cell, at the line of a magic that must lead its own.
bool magic_run_instead(const Invocation *call, const char *code, Error *err);
// Fails with the magic's usage.
bool magic_misused(const Invocation *call, Error *err);

// names.c
Magic magic_who, magic_arrays, magic_forget, magic_free, magic_reset;
// settings.c
Magic magic_device, magic_flags, magic_seed, magic_check, magic_check_cell, magic_profile_cell,
    magic_cd, magic_pwd, magic_env, magic_time, magic_tune;
// shell.c
Magic magic_shell, magic_script, magic_pip;
// writing.c
Magic magic_writefile, magic_export;
// programs.c
Magic magic_program, magic_load_extension, magic_cuda, magic_cuda_run, magic_group_save,
    magic_group_run, magic_group_delete;
// inspection.c
Magic magic_kernels, magic_occupancy, magic_ptx, magic_sass;
// manual.c
Magic magic_help;
// set.c
Magic magic_set;
