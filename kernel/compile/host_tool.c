#include "kernel/compile/host_tool.h"

#include <sys/wait.h>

#include "kernel/compile/diagnostics.h"
#include "kernel/compile/folder_alias.h"

#define OPENMP_USE "#\\s*pragma\\s+omp\\b|_Pragma\\s*\\(\\s*\"omp\\b|\\bomp_\\w+\\s*\\("

enum { MAX_LOG_BYTES = 1 << 20 };

// Call sites are named from line tables, so a call must keep its frame. Hidden symbols keep one
// cell's definitions from standing in for a later cell's.
static const char *const compile_options[] = {"-std=c++17",
                                              "-O1",
                                              "-g1",
                                              "-fPIC",
                                              "-pipe",
                                              "-fno-optimize-sibling-calls",
                                              "-fvisibility=hidden",
                                              "-fno-semantic-interposition",
                                              "-fno-strict-aliasing",
                                              "-Wformat",
                                              "-fdiagnostics-color=never",
                                              NULL};
static const char *const gcc_options[] = {
    "-fno-gnu-unique", "-fno-diagnostics-show-caret", "-ftrack-macro-expansion=0",
    "-fmax-errors=20", "-fno-use-linker-plugin",      NULL};
static const char *const clang_options[] = {"-fno-caret-diagnostics", NULL};

// The worker loads these for the cells that call them, and NVTX is now all in its headers.
static const char *const never_linked[] = {"cuda",     "cudart",    "cudart_static", "cublas",
                                           "cublasLt", "cusolver",  "cusparse",      "cufft",
                                           "curand",   "nvidia-ml", "nvToolsExt",    NULL};

void command_add_all(GPtrArray *command, const char *const *words) {
    for (; *words; words++)
        g_ptr_array_add(command, g_strdup(*words));
}

bool host_tool_check(const Toolkit *toolkit, Error *err) {
    if (!toolkit->host_compiler) {
        error_set(err, ERROR_COMPILE, "no host C++ compiler was found (tried CXX, c++ and g++)");
        error_add_line(err, "  Install one (sudo apt install g++), then restart the kernel.");
        return false;
    }
    return toolkit->include_folders[0] || toolkit_report_missing("headers (cuda_runtime.h)", err);
}

static bool is_clang(const char *program) {
    g_autofree char *real = realpath(program, NULL);
    return real && strstr(strrchr(real, '/'), "clang");
}

GPtrArray *host_tool_options(const Compiler *compiler) {
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    command_add_all(options, compile_options);
    command_add_all(options,
                    is_clang(compiler->toolkit->host_compiler) ? clang_options : gcc_options);
    g_ptr_array_add(options, g_strdup_printf("-DICUDA_TOOLKIT_MAJOR=%d", compiler->toolkit->major));
    command_add_all(options, flags_list(compiler->flags->host));
    return options;
}

GPtrArray *host_tool_command(const Compiler *compiler) {
    const Toolkit *toolkit = compiler->toolkit;
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *here = g_get_current_dir();
    g_autofree char *own = g_build_filename(compiler->own_headers, "host", NULL);
    COMMAND_ADD(command, toolkit->host_compiler);
    g_ptr_array_extend_and_steal(command, host_tool_options(compiler));
    for (const char *const *folder = flags_list(compiler->flags->include_folders); *folder;
         folder++)
        COMMAND_ADD(command, "-I", *folder);
    // Last for <name>, so that a user's file called "array" or "time.h" hides nothing.
    COMMAND_ADD(command, "-iquote", here, "-idirafter", here, "-isystem", own);
    for (char **folder = toolkit->include_folders; *folder; folder++)
        if (!g_str_equal(*folder, "/usr/include")) // Moving it up would break #include_next.
            COMMAND_ADD(command, "-isystem", *folder);
    return command;
}

static void add_library_folders(GPtrArray *command, const char *const *folders) {
    for (; *folders; folders++)
        COMMAND_ADD(command, "-L", *folders, "-Xlinker", "-rpath", "-Xlinker", *folders);
}

static void add_libraries(GPtrArray *command, const Compiler *compiler) {
    const char *const *names = flags_list(compiler->flags->libraries);
    if (!*names)
        return;
    add_library_folders(command, flags_list(compiler->flags->library_folders));
    add_library_folders(command, (const char *const *)compiler->toolkit->library_folders);
    for (; *names; names++) {
        if (g_strv_contains(never_linked, *names))
            continue;
        // NVIDIA's wheels lack the unversioned names that -l looks for.
        char *path = toolkit_find_library(compiler->toolkit, *names);
        g_ptr_array_add(command, path ? path : g_strconcat("-l", *names, NULL));
    }
}

GPtrArray *host_tool_libraries(const Build *build) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(build->names); i++)
        COMMAND_ADD(words, json_string_value(json_array_get(build->names, i)));
    add_libraries(words, build->compiler);
    if (host_tool_needs_openmp(build->text))
        COMMAND_ADD(words, is_clang(build->compiler->toolkit->host_compiler) ? "-lomp" : "-lgomp");
    return words;
}

bool host_tool_needs_openmp(const char *text) {
    return strstr(text, "omp") && g_regex_match_simple(OPENMP_USE, text, G_REGEX_RAW, 0);
}

bool host_tool_start(Build *build, GPtrArray *command, Error *err) {
    g_ptr_array_add(command, NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", true);
    g_autofree char *here = g_get_current_dir(); // Line tables name it, as PWD spells it.
    environment = g_environ_setenv(environment, "PWD", folder_alias(here), true);
    environment = g_environ_setenv(
        environment, "TMPDIR", build->plain_scratch ? build->plain_scratch : build->scratch, true);
    if (!process_start(&build->host_tool, (const char *const *)command->pdata,
                       (const char *const *)environment, PROCESS_MERGED_OUTPUT, err))
        return false;
    build->watch = watch_start(build->compiler->watchdog, &build->host_tool);
    return true;
}

char *host_tool_wait(Build *build, int interrupt_fd, bool *succeeded, Error *err) {
    g_autoptr(GString) log =
        process_read_to_end(&build->host_tool, MAX_LOG_BYTES, interrupt_fd, -1);
    if (!log) {
        error_set(err, ERROR_INTERRUPT, "interrupted while compiling");
        return NULL;
    }
    int status = process_finish(&build->host_tool);
    *succeeded = status == 0;
    if (!watch_end(g_steal_pointer(&build->watch), *succeeded ? NULL : err) && !*succeeded)
        return NULL;
    if (WIFSIGNALED(status))
        g_string_printf(log, "error: the compiler crashed or was killed (%s)\n",
                        g_strsignal(WTERMSIG(status)));
    return g_utf8_make_valid(log->str, (gssize)log->len);
}

json_t *host_tool_wait_for_log(Build *build, int interrupt_fd, Error *err) {
    bool succeeded = false;
    g_autofree char *log = host_tool_wait(build, interrupt_fd, &succeeded, err);
    if (log && !succeeded)
        diagnostics_fail(log, build->places, err);
    return log && succeeded ? json_pack("{s:s}", "log", log) : NULL;
}
