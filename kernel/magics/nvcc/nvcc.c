#include "kernel/magics/nvcc/nvcc.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/compile/flags.h"
#include "kernel/magics/files.h"
#include "kernel/magics/nvcc/kept_sources.h"
#include "kernel/magics/nvcc/tool_line.h"
#include "kernel/magics/sources.h"
#include "kernel/system/process.h"
#include "runtime/shared/json.h"

enum { STATUS_NOT_FOUND = 127 };

static bool is_source(const ToolLine *command, const char *input) {
    return command->language || sources_is_compiled(input);
}

// CMake learns about the compiler by reading the programs that it makes of these.
static bool is_probe(const char *input) {
    return strstr(input, "CMakeCUDACompiler");
}

static bool is_cuda(const ToolLine *command, const char *input) {
    json_auto_t *kept = is_source(command, input) ? NULL : kept_sources_read(input);
    return command->language ? g_str_equal(command->language, "cu")
                             : g_str_has_suffix(input, ".cu") || json_get_bool(kept, "is_cuda");
}

static bool has_cuda(const ToolLine *command) {
    FOR_EACH (const char, input, command->inputs)
        if (!is_probe(input) && is_cuda(command, input))
            return true;
    return false;
}

// Building

static void add_flags(json_t *kept, const char *const *words) {
    for (; *words; words++)
        json_array_append_new(json_object_get(kept, "flags"), json_text(*words));
}

// An object that another compiler made, or a library, is linked as it is.
static json_t *keep_input(const ToolLine *command, const char *input, Error *err) {
    if (!is_source(command, input))
        return kept_sources_read(input);
    g_autoptr(Flags) flags = flags_parse(flags_list(command->flags), err);
    json_auto_t *kept = kept_sources_new();
    if (!flags ||
        !kept_sources_add(kept, input, command->macros, flags_list(flags->include_folders), err))
        return NULL;
    json_object_set_new(kept, "is_cuda", json_boolean(is_cuda(command, input)));
    return json_incref(kept);
}

static char *object_path(const ToolLine *command, const char *input) {
    if (command->output)
        return g_strdup(command->output);
    g_autofree char *name = g_path_get_basename(input);
    const char *dot = strrchr(name, '.');
    return g_strdup_printf("%.*s.o", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

// An output such as /dev/null.
static bool is_discarded(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool finish_objects(const ToolLine *command, Error *err) {
    FOR_EACH (const char, input, command->inputs) {
        g_autofree char *path = object_path(command, input);
        if (!is_source(command, input) || is_discarded(path))
            continue;
        json_auto_t *kept = keep_input(command, input, err);
        if (kept)
            add_flags(kept, flags_list(command->flags));
        if (kept && command->unknown) // The program that it goes into will refuse it.
            add_flags(kept, (const char *[]){command->unknown, NULL});
        if (!kept || !kept_sources_append(kept, path, err))
            return false;
    }
    return true;
}

static bool write_program(const ToolLine *command, const char *path, Error *err) {
    if (command->unknown)
        return error_set(err, ERROR_UNSUPPORTED, "with no GPU, the flag %s cannot be followed",
                         command->unknown);
    json_auto_t *kept = kept_sources_new();
    FOR_EACH (const char, input, command->inputs) {
        json_auto_t *part = keep_input(command, input, err);
        if (err->kind || (part && !kept_sources_merge(kept, part, err)))
            return false;
        g_autofree char *whole = g_canonicalize_filename(input, NULL);
        g_autofree char *folder = g_path_get_dirname(whole);
        if (!part)
            add_flags(kept, (const char *[]){"-Xlinker", whole, "-Xlinker", "-rpath", "-Xlinker",
                                             folder, NULL});
    }
    add_flags(kept, flags_list(command->flags));
    g_autofree char *icuda = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *quoted = g_shell_quote(icuda ? icuda : "icuda");
    g_autofree char *script = g_strdup_printf("#!/bin/sh\nexec %s built \"$0\" \"$@\"", quoted);
    mode_t mask = umask(0);
    umask(mask);
    return files_write(path, script, false, err) && kept_sources_append(kept, path, err) &&
           (chmod(path, 0777 & ~mask) == 0 ||
            error_set(err, ERROR_USAGE, "cannot write %s: %s", path, g_strerror(errno)));
}

// On failure the real nvcc's program goes too, since its kernels would not run.
static bool finish_program(const ToolLine *command, const char *path, Error *err) {
    if (is_discarded(path) || write_program(command, path, err))
        return true;
    unlink(path);
    return false;
}

static int become(const char *program, char **arguments) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    execvp(program, argv);
    fprintf(stderr, "%s: %s\n", program, errno == ENOENT ? "command not found" : g_strerror(errno));
    return STATUS_NOT_FOUND;
}

// Where there is no real nvcc, a mistake shows when the program is run.
static int run_real_tool(const ToolLine *command) {
    g_autofree char *warning = process_sibling_path("include/host/icuda/linked_elsewhere.h");
    bool is_plain = !strpbrk(warning, ",$`\"\\ "); // nvcc splits it, and hands it to a shell.
    g_autoptr(GPtrArray) argv = g_ptr_array_copy(command->for_tool, NULL, NULL);
    if (command->product == MAKES_OBJECTS && has_cuda(command) && is_plain) {
        g_ptr_array_add(argv, "--pre-include");
        g_ptr_array_add(argv, warning);
    }
    g_ptr_array_add(argv, NULL);
    int ending = 0;
    g_spawn_sync(NULL, (char **)argv->pdata, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                 &ending, NULL);
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : EXIT_FAILURE;
}

// Has the real tool do the work, and then mends what it made.
static int carry_out(const ToolLine *command, const char *program) {
    int status = run_real_tool(command);
    Error err = {0};
    if (status != 0 || (command->product == MAKES_OBJECTS ? finish_objects(command, &err)
                                                          : finish_program(command, program, &err)))
        return status;
    fprintf(stderr, "icuda: %s\n", err.message);
    error_clear(&err);
    return EXIT_FAILURE;
}

static char *program_path(const ToolLine *command) {
    return g_canonicalize_filename(command->output ? command->output : "a.out", NULL);
}

static int build(char *nvcc, char **arguments) {
    g_auto(ToolLine) command = {0};
    tool_line_read(&command, nvcc, arguments);
    if (command.product == MAKES_LIBRARY && has_cuda(&command))
        fputs("There is no GPU, so this library's kernels will not run here.\n", stderr);
    if (command.product > MAKES_OBJECTS ||
        (command.product == MAKES_PROGRAM && !has_cuda(&command)))
        return become(nvcc, arguments);
    g_autofree char *program = program_path(&command);
    int status = carry_out(&command, program);
    if (status != 0)
        return status;
    g_auto(GStrv) words = g_strsplit(command.run_arguments ? command.run_arguments : "", ",", -1);
    return command.runs && command.product == MAKES_PROGRAM ? become(program, words) : EXIT_SUCCESS;
}

// Another compiler's object may hold `main`, and an archive may hold kernels.
static bool has_all_sources(const ToolLine *command) {
    FOR_EACH (const char, input, command->inputs) {
        json_auto_t *kept = g_str_has_suffix(input, ".o") ? kept_sources_read(input) : NULL;
        if (!kept && !strstr(input, ".so"))
            return false;
    }
    return true;
}

// Of g++'s flags, only the libraries and their folders matter to a program made of kept sources.
static int link_objects(char **argv) {
    g_auto(GStrv) arguments = tool_line_expand_files(argv + 1);
    g_auto(ToolLine) command = {0};
    tool_line_read(&command, argv[0], arguments);
    command.unknown = NULL;
    if (command.product != MAKES_PROGRAM || !has_cuda(&command) || !has_all_sources(&command))
        return become(argv[0], argv + 1);
    g_autofree char *program = program_path(&command);
    return carry_out(&command, program);
}

// Profilers and sanitizers

static int run_without(const char *tool, char **arguments) {
    for (char **word = arguments; *word; word++) {
        const char *report = NULL; // It is often named after the program.
        if (tool_line_take_option(&word, "-o --output --export --export-profile --log-file",
                                  &report))
            continue;
        json_auto_t *kept = kept_sources_read(*word);
        if (!kept)
            continue;
        fprintf(stderr, "%s needs a GPU, so icuda checks and times %s on the CPU device.\n", tool,
                *word);
        g_autofree char *program = g_canonicalize_filename(*word, NULL);
        return become(program, word + 1);
    }
    return become(tool, arguments);
}

int nvcc_stand_in(const char *tool, char **argv) {
    if (strstr(tool, "g++"))
        return link_objects(argv);
    if (!g_str_equal(tool, "nvcc"))
        return run_without(tool, argv + 1);
    bool is_real = g_path_is_absolute(argv[0]) && !g_file_test(argv[0], G_FILE_TEST_IS_SYMLINK);
    g_auto(GStrv) arguments = tool_line_expand_files(argv + 1);
    return build(is_real ? argv[0] : "nvcc", arguments);
}
