#include "kernel/magics/nvcc/mpi_flags.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/compile/flags.h"
#include "kernel/magics/command.h"
#include "kernel/source/cell/inclusion.h"
#include "kernel/system/process.h"

#define HEADER "mpi.h"

// Where -I leads to the header, `*found` gets its real path.
static bool includes_header(Span program, const Flags *flags, char **found) {
    Error ignored = {0}; // Reading the program will report it.
    g_autoptr(Cell) cell = cell_new(0);
    g_autoptr(Tokens) tokens =
        inclusion_flatten(cell, program, flags_list(flags->include_folders), &ignored);
    error_clear(&ignored);
    Span all = tokens ? tokens_span(tokens) : (Span){0};
    for (const Token *token = all.begin; token < all.end; token++) {
        g_autofree char *name =
            token_is_directive(token, "include") ? inclusion_header_name(token) : NULL;
        if (g_str_has_suffix(token->label, "/" HEADER))
            *found = realpath(token->label, NULL);
        if (*found || g_strcmp0(name, HEADER) == 0)
            return true;
    }
    return false;
}

static char *find_wrapper(const Notebook *notebook, const Flags *flags) {
    g_autofree char *name = g_path_get_basename(flags->ccbin ? flags->ccbin : "");
    if (g_str_has_prefix(name, "mpi"))
        return g_strdup(flags->ccbin);
    char *path = command_find(notebook, "mpicxx");
    return path ? path : command_find(notebook, "mpicc");
}

static bool leads_to(char **words, const char *header) {
    for (; *words; words++) {
        g_autofree char *path =
            g_str_has_prefix(*words, "-I") ? g_build_filename(*words + 2, HEADER, NULL) : NULL;
        g_autofree char *real = path ? realpath(path, NULL) : NULL;
        if (g_strcmp0(real, header) == 0)
            return true;
    }
    return false;
}

// The headers are the system's, for the host's compiler alone. Each -L folder gets an rpath anyway.
static void translate(GStrvBuilder *flags, const char *word) {
    if (g_str_has_prefix(word, "-I") && !g_str_equal(word, "-I/usr/include")) {
        g_autofree char *option = g_strconcat("-Xcompiler=-isystem", word + 2, NULL);
        g_strv_builder_add(flags, option);
    } else if (word[0] == '-' && word[1] && strchr("DLl", word[1]) && word[2]) {
        g_strv_builder_add(flags, word);
    }
}

bool mpi_flags_add(const Request *request, Span program, Error *err) {
    Compiler *compiler = request->notebook->compiler;
    g_autoptr(Flags) given = flags_parse(compiler_flags(compiler), err);
    g_autofree char *own_header = NULL;
    if (!given || !includes_header(program, given, &own_header))
        return given;
    g_autofree char *wrapper = find_wrapper(request->notebook, given);
    if (!wrapper)
        return true;
    g_autofree char *line = process_output((const char *[]){wrapper, "-show", NULL}, 0,
                                           request->frontend.interrupt_fd, err);
    g_auto(GStrv) words = NULL;
    if (!line)
        return false;
    if (!g_shell_parse_argv(line, NULL, &words, NULL) ||
        (own_header && !leads_to(words, own_header)))
        return true;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)given->given);
    for (char **word = words; *word; word++)
        translate(builder, *word);
    g_auto(GStrv) flags = g_strv_builder_end(builder);
    return compiler_set_flags(compiler, (const char *const *)flags, err);
}
