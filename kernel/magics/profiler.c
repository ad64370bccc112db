#include "kernel/magics/profiler.h"

#include <string.h>

#include "kernel/magics/command.h"
#include "kernel/magics/files.h"
#include "kernel/magics/sources.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/system/scratch.h"

bool profiler_is_at_hand(const Request *request, const char *profiler) {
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

bool profiler_run(const Request *request, const GArray *files, const char *profiler,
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
