// %%program, and the magics that notebooks written for nvcc4jupyter use.
#include <string.h>

#include "kernel/magics/command.h"
#include "kernel/magics/files.h"
#include "kernel/magics/magic.h"
#include "kernel/magics/sources.h"
#include "kernel/notebook/notebook.h"
#include "kernel/notebook/run.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

// A program built by nvcc and run under ncu or nsys.

// Whether both tools are there. If not, it tells the user what is missing.
static bool profiler_is_at_hand(const Request *request, const char *profiler) {
    g_autofree char *nvcc = command_find(request->notebook, "nvcc"),
                    *tool = command_find(request->notebook, profiler);
    if (!nvcc || !tool)
        frontend_printf(&request->frontend, STREAM_STDERR,
                        "Not profiled: %s is neither on PATH nor in the toolkit. The program runs "
                        "without the profiler.\n",
                        tool ? "nvcc" : profiler);
    return nvcc && tool;
}

// Two sources may share a name, so they are numbered; #line gives each its own back.
static bool write_files(const GArray *files, const char *folder, GStrvBuilder *command,
                        Error *err) {
    g_autoptr(Strings) strings = strings_new();
    for (guint i = files->len; i > 0; i--) {
        const SourceFile *file = &g_array_index(files, SourceFile, i - 1);
        bool is_compiled = sources_is_compiled(file->name);
        const char *path = is_compiled ? strings_printf(strings, "%s/%u.cu", folder, i)
                                       : strings_printf(strings, "%s/%s", folder, file->name);
        const char *text = strings_printf(strings, "#line 1 %s\n%s\n",
                                          strings_quote(strings, file->label), file->text);
        if (!files_write(path, text, false, err))
            return false;
        if (is_compiled)
            g_strv_builder_add(command, path);
    }
    return true;
}

static bool run_step(const Request *request, GStrvBuilder *command, const char *tool,
                     ErrorKind failure, Error *err) {
    g_auto(GStrv) argv = g_strv_builder_end(command);
    int status = 0;
    return command_run(request, (const char *const *)argv, &status, err) &&
           (status == 0 || error_set(err, failure, "%s exited with status %d", tool, status));
}

static bool build(const Request *request, const GArray *files, const char *folder,
                  const char *program, Error *err) {
    g_autofree char *nvcc = command_find(request->notebook, "nvcc");
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, nvcc, "-lineinfo", "-Wno-deprecated-gpu-targets", "-I", folder,
                            "-I.", "-o", program, NULL);
    g_strv_builder_addv(command, (const char **)compiler_flags(request->notebook->compiler));
    return write_files(files, folder, command, err) &&
           run_step(request, command, "nvcc", ERROR_COMPILE, err);
}

static bool profile(const Request *request, const char *program, const char *profiler,
                    char **arguments, Error *err) {
    g_autofree char *tool = command_find(request->notebook, profiler);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, tool);
    g_strv_builder_addv(command, (const char **)arguments);
    if (!*arguments && g_str_equal(profiler, "nsys")) // It does nothing without a command.
        g_strv_builder_add_many(command, "profile", "--stats=true", NULL);
    g_strv_builder_add(command, program);
    return run_step(request, command, profiler, ERROR_EXIT_STATUS, err);
}

// `files` are SourceFiles (sources.h), built with the compiler's current flags.
static bool profiler_run(const Request *request, const GArray *files, const char *profiler,
                         char **arguments, Error *err) {
    char *folder = scratch_make_plain(NULL, err);
    if (!folder)
        return false;
    g_autofree char *program = g_build_filename(folder, "a.out", NULL);
    bool ok = build(request, files, folder, program, err) &&
              profile(request, program, profiler, arguments, err);
    scratch_remove(folder);
    return ok;
}

// Programs

#define SHARED_GROUP "shared"
#define NAMED_FILES_FOLDER "src"

typedef enum {
    TIMEIT,
    PROFILE,
    PROFILER,
    PROFILER_ARGS,
    COMPILER_ARGS,
    COMPILE,
    NAME,
    GROUP
} Option;

static const struct {
    const char *letter, *name;
    bool takes_value;
} option_rows[] = {
    [TIMEIT] = {"-t", "--timeit", false},
    [PROFILE] = {"-p", "--profile", false},
    [PROFILER] = {"-l", "--profiler", true},
    [PROFILER_ARGS] = {"-a", "--profiler-args", true},
    [COMPILER_ARGS] = {"-c", "--compiler-args", true},
    [COMPILE] = {"--compile", "--compile", true},
    [NAME] = {"-n", "--name", true},
    [GROUP] = {"-g", "--group", true},
};

enum {
    OPTION_COUNT = G_N_ELEMENTS(option_rows),
    RUN_OPTIONS =
        1 << TIMEIT | 1 << PROFILE | 1 << PROFILER | 1 << PROFILER_ARGS | 1 << COMPILER_ARGS,
};

typedef struct {
    const char *values[OPTION_COUNT]; // NULL for one that was not given.
} Options;

static bool parse_options(const Invocation *call, unsigned allowed, unsigned required,
                          Options *options, Error *err) {
    *options = (Options){0};
    for (char **word = call->words; *word; word++) {
        g_autofree char *name = g_strndup(*word, strcspn(*word, "="));
        int found = 0;
        while (found < OPTION_COUNT && !g_str_equal(name, option_rows[found].letter) &&
               !g_str_equal(name, option_rows[found].name))
            found++;
        if (!(allowed >> found & 1))
            return magic_misused(call, err);
        const char *joined = strchr(*word, '=');
        options->values[found] = joined                           ? joined + 1
                                 : option_rows[found].takes_value ? *++word
                                                                  : "";
        if (!options->values[found])
            return magic_misused(call, err);
        required &= ~(1u << found);
    }
    const char *profiler = options->values[PROFILER], *name = options->values[NAME];
    if (profiler && !word_in(profiler, "ncu nsys"))
        return error_set(err, ERROR_USAGE, "the profiler is ncu or nsys, not %s", profiler);
    if (name &&
        !g_regex_match_simple("^[^/]+\\.(cu|cpp|cc|cxx|c|h|cuh|hpp)$", name, G_REGEX_RAW, 0))
        return error_set(err, ERROR_USAGE,
                         "%s must be a file's name with no folder, ending in .cu, .cpp, .h or .cuh",
                         name);
    return required == 0 || magic_misused(call, err);
}

static char **split_arguments(const char *text, Error *err) {
    char **words = NULL;
    g_autoptr(GError) cause = NULL;
    if (!text || !text[strspn(text, " \t")])
        return g_new0(char *, 1);
    if (!g_shell_parse_argv(text, NULL, &words, &cause))
        error_set(err, ERROR_USAGE, "%s", cause->message);
    return words;
}

static void add_files(GArray *files, Strings *strings, json_t *group, const char *prefix) {
    const char *name;
    json_t *text;
    json_object_foreach (group, name, text) {
        SourceFile file = {name, strings_printf(strings, "%s%s", prefix, name),
                           .text = json_string_value(text)};
        g_array_append_val(files, file);
    }
}

static bool run_files(const Request *request, Cell *cell, const GArray *files,
                      const Options *options, Error *err) {
    const char *profiler = options->values[PROFILER] ? options->values[PROFILER] : "ncu";
    if (options->values[PROFILE] && !options->values[TIMEIT] &&
        profiler_is_at_hand(request, profiler)) {
        g_auto(GStrv) arguments = split_arguments(options->values[PROFILER_ARGS], err);
        return arguments && profiler_run(request, files, profiler, arguments, err);
    }
    for (guint i = 0; i < files->len; i++) {
        const SourceFile *file = &g_array_index(files, SourceFile, i);
        if (file->label != request->label)
            json_object_set_new(request->notebook->sources, file->label, json_text(file->text));
    }
    double run_ms = 0;
    ProgramOptions how = {request->notebook->arguments, .is_isolated = true, .run_ms = &run_ms};
    g_autoptr(Tokens) tokens = sources_join(cell->strings, files);
    if (!run_program_tokens(request, cell, tokens_span(tokens), &how, err))
        return false;
    if (options->values[TIMEIT])
        frontend_printf(&request->frontend, STREAM_STDOUT,
                        "Wall time: %.3f ms for one run, without compiling\n", run_ms);
    return true;
}

// The cell's own flags follow the notebook's, for this run alone.
static bool run_with_flags(const Request *request, Cell *cell, const GArray *files,
                           const Options *options, Error *err) {
    Notebook *notebook = request->notebook;
    g_auto(GStrv) own = split_arguments(options->values[COMPILER_ARGS], err);
    if (!own)
        return false;
    g_auto(GStrv) lasting = g_strdupv((char **)compiler_flags(notebook->compiler));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)lasting);
    g_strv_builder_addv(builder, (const char **)own);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    if (!compiler_set_flags(notebook->compiler, (const char *const *)all, err))
        return false;
    bool ok = run_files(request, cell, files, options, err);
    return compiler_set_flags(notebook->compiler, (const char *const *)lasting, err) && ok;
}

// Runs `text`, which is the cell's, and the files of `group`, with the shared group's. Either may
// be NULL.
static bool run_group(const Request *request, const char *text, json_t *group,
                      const Options *options, Error *err) {
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(SourceFile));
    json_t *shared = json_object_get(request->notebook->groups, SHARED_GROUP);
    if (text)
        g_array_append_vals(files, &(SourceFile){".cu", request->label, .text = text}, 1);
    add_files(files, cell->strings, group, "");
    if (shared != group)
        add_files(files, cell->strings, shared, SHARED_GROUP "/");

    return run_with_flags(request, cell, files, options, err);
}

bool magic_program(const Invocation *call, Error *err) {
    ProgramOptions options = {.arguments = (const char *const *)call->words};
    return run_program(call->request, call->placed_body, &options, err);
}

bool magic_load_extension(const Invocation *call, Error *err) {
    return word_in(call->words[0], "nvcc4jupyter nvcc_plugin") ||
           error_set(err, ERROR_USAGE,
                     "%s is an extension for Python's kernel, and cannot be loaded here. Only "
                     "nvcc4jupyter and nvcc_plugin are built in",
                     call->words[0]);
}

// The headers in the folder of `%%cuda --name`, and its sources if they are wanted.
static json_t *read_named_files(bool with_sources) {
    json_t *group = json_object();
    g_autoptr(GDir) entries = g_dir_open(NAMED_FILES_FOLDER, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(NAMED_FILES_FOLDER, name, NULL), *text = NULL;
        bool is_wanted = g_regex_match_simple("\\.(h|cuh|hpp)$", name, G_REGEX_RAW, 0) ||
                         (with_sources && g_str_has_suffix(name, ".cu"));
        if (is_wanted && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            g_file_get_contents(path, &text, NULL, NULL))
            json_object_set_new(group, name, json_text(text));
    }
    return group;
}

// The plugin's older form, where -c says whether to build the file too.
static bool save_named_file(const Invocation *call, Options options, Error *err) {
    g_autofree char *path = g_build_filename(NAMED_FILES_FOLDER, options.values[NAME], NULL);
    g_autofree char *text =
        g_strconcat(call->body, g_str_has_suffix(call->body, "\n") ? "" : "\n", NULL);
    g_mkdir_with_parents(NAMED_FILES_FOLDER, 0777);
    if (!files_write(path, text, false, err))
        return false;
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "File written in %s\n", path);
    const char *builds = options.values[options.values[COMPILE] ? COMPILE : COMPILER_ARGS];
    if (!builds || word_in(builds, "false False 0"))
        return true;
    if (*builds != '-')
        options.values[COMPILER_ARGS] = NULL;
    json_auto_t *headers = read_named_files(false);
    return run_group(call->request, call->placed_body, headers, &options, err);
}

bool magic_cuda(const Invocation *call, Error *err) {
    Options options;
    if (!parse_options(call, RUN_OPTIONS | 1 << NAME | 1 << COMPILE, 0, &options, err))
        return false;
    return options.values[NAME] ? save_named_file(call, options, err)
                                : run_group(call->request, call->placed_body, NULL, &options, err);
}

bool magic_cuda_run(const Invocation *call, Error *err) {
    Options options;
    json_auto_t *group = read_named_files(true);
    return parse_options(call, RUN_OPTIONS, 0, &options, err) &&
           run_group(call->request, NULL, group, &options, err);
}

bool magic_group_save(const Invocation *call, Error *err) {
    Options options;
    if (!parse_options(call, 1 << NAME | 1 << GROUP, 1 << NAME | 1 << GROUP, &options, err))
        return false;
    json_t *groups = call->request->notebook->groups;
    if (!json_object_get(groups, options.values[GROUP]))
        json_object_set_new(groups, options.values[GROUP], json_object());
    json_object_set_new(json_object_get(groups, options.values[GROUP]), options.values[NAME],
                        json_text(call->body));
    return true;
}

bool magic_group_run(const Invocation *call, Error *err) {
    Options options;
    if (!parse_options(call, RUN_OPTIONS | 1 << GROUP, 1 << GROUP, &options, err))
        return false;
    json_t *group = json_object_get(call->request->notebook->groups, options.values[GROUP]);
    if (!group)
        return error_set(err, ERROR_USAGE,
                         "there is no group %s; save its files with %%%%cuda_group_save",
                         options.values[GROUP]);
    return run_group(call->request, NULL, group, &options, err);
}

bool magic_group_delete(const Invocation *call, Error *err) {
    Options options;
    if (!parse_options(call, 1 << GROUP, 1 << GROUP, &options, err))
        return false;
    json_object_del(call->request->notebook->groups, options.values[GROUP]);
    return true;
}
