// The builds that run the system's C++ compiler: a cell's library, and preprocessing.
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/compile/build.h"
#include "kernel/compile/diagnostics.h"
#include "kernel/compile/folder_alias.h"
#include "kernel/compile/header_names.h"
#include "kernel/system/scratch.h"
#include "runtime/base/json.h"

// libstdc++'s <cmath> has the special functions (Bessel's and the like), whose templates every unit
// would instantiate again, doubling its time. They are held back for the units that name them.
#define PRELUDE                                                                                    \
    "#if __has_include(<bits/specfun.h>)\n"                                                        \
    "#define _GLIBCXX_BITS_SPECFUN_H\n"                                                            \
    "#include <bits/stl_algobase.h>\n"                                                             \
    "#include <limits>\n"                                                                          \
    "#endif\n"                                                                                     \
    "#include <icuda/host.h>\n"
#define SPECIAL_FUNCTIONS                                                                          \
    "#ifdef _GLIBCXX_BITS_SPECFUN_H\n"                                                             \
    "#undef _GLIBCXX_BITS_SPECFUN_H\n"                                                             \
    "#include <bits/specfun.h>\n"                                                                  \
    "#endif\n"
#define SPECIAL_FUNCTION_NAMES                                                                     \
    "bessel|neumann|legendre|laguerre|ellint|expint|hermite|riemann_zeta|std::beta|beta[fl]? *\\("
#define OPENMP_USE "#\\s*pragma\\s+omp\\b|_Pragma\\s*\\(\\s*\"omp\\b|\\bomp_\\w+\\s*\\("
#ifdef __x86_64__ // An older linker would leave 2 MiB between a library's code and its data.
#define PAGE_OPTION ",-z,max-page-size=4096"
#else
#define PAGE_OPTION ""
#endif
#define UNIT_START "#line 1 \"icuda@unit\"\n"
#define TEXT_MARKER "icuda_text_starts_here"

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

// The worker supplies libstdc++, libm and the CUDA runtime, and reading them would double the time.
// Without libc, calls would bind to the oldest version of each of its functions. A library is
// never unloaded and a process has only so many mappings, so code and constants share one.
static const char *const link_options[] = {
    "-shared", "-nodefaultlibs", "-Wl,-z,norelro,-z,noseparate-code" PAGE_OPTION, "-lgcc", "-lc",
    NULL};

// The worker loads these for the cells that call them, and NVTX is now all in its headers.
static const char *const never_linked[] = {"cuda",     "cudart",    "cudart_static", "cublas",
                                           "cublasLt", "cusolver",  "cusparse",      "cufft",
                                           "curand",   "nvidia-ml", "nvToolsExt",    NULL};

static void add_all(GPtrArray *command, const char *const *words) {
    for (; *words; words++)
        g_ptr_array_add(command, g_strdup(*words));
}
#define ADD(command, ...) add_all(command, (const char *[]){__VA_ARGS__, NULL})

bool host_build_check_tools(const Toolkit *toolkit, Error *err) {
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

GPtrArray *host_build_options(const Compiler *compiler) {
    GPtrArray *options = g_ptr_array_new_with_free_func(g_free);
    add_all(options, compile_options);
    add_all(options, is_clang(compiler->toolkit->host_compiler) ? clang_options : gcc_options);
    add_all(options, flags_list(compiler->flags->host));
    return options;
}

static GPtrArray *start_command(const Compiler *compiler) {
    const Toolkit *toolkit = compiler->toolkit;
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *here = g_get_current_dir();
    g_autofree char *own = g_build_filename(compiler->own_headers, "host", NULL);
    ADD(command, toolkit->host_compiler);
    g_ptr_array_extend_and_steal(command, host_build_options(compiler));
    for (const char *const *folder = compiler_include_folders(compiler); *folder; folder++)
        ADD(command, "-I", *folder);
    // Last for <name>, so that a user's file called "array" or "time.h" hides nothing.
    ADD(command, "-iquote", here, "-idirafter", here, "-isystem", own);
    for (char **folder = toolkit->include_folders; *folder; folder++)
        if (!g_str_equal(*folder, "/usr/include")) // Moving it up would break #include_next.
            ADD(command, "-isystem", *folder);
    return command;
}

static void add_library_folders(GPtrArray *command, const char *const *folders) {
    for (; *folders; folders++)
        ADD(command, "-L", *folders, "-Xlinker", "-rpath", "-Xlinker", *folders);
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

GPtrArray *host_build_libraries(const Build *build) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    add_libraries(words, build->compiler);
    if (host_build_uses_openmp(build->text))
        ADD(words, is_clang(build->compiler->toolkit->host_compiler) ? "-lomp" : "-lgomp");
    return words;
}

// `headers` has no positions.
static char *precompiled_key(Compiler *compiler, const char *headers) {
    BuildKey *key = build_start_key(compiler, "precompiled header");
    build_key_add(key, headers);
    build_add_includes(compiler, key, headers);
    return build_key_finish(key);
}

static char *find_precompiled(Compiler *compiler, const char *headers) {
    g_autofree char *bare = build_strip_positions(headers);
    g_autofree char *key = precompiled_key(compiler, bare);
    return precompiler_find(compiler->precompiler, key);
}

static void precompile(Compiler *compiler, const char *headers) {
    g_autofree char *bare = build_strip_positions(headers);
    g_autofree char *key = precompiled_key(compiler, bare);
    g_autofree char *text = g_strconcat(PRELUDE, bare, NULL);
    g_autoptr(GPtrArray) command = start_command(compiler);
    precompiler_start(compiler->precompiler, key, text, command);
}

bool compiler_headers_may_declare(Compiler *compiler, const Unit *unit, const char *name) {
    g_autofree char *headers =
        g_strconcat(compiler->flags->definitions->str, unit->headers->str, NULL);
    g_autofree char *bare = build_strip_positions(headers);
    g_autofree char *key = precompiled_key(compiler, bare);
    g_autofree char *text = precompiler_read_expanded(compiler->precompiler, key);
    return !text || header_names_may_declare(text, name);
}

void host_build_warm(Compiler *compiler) {
    if (compiler->toolkit->host_compiler && compiler->toolkit->include_folders[0])
        precompile(compiler, "");
}

bool host_build_uses_openmp(const char *text) {
    return strstr(text, "omp") && g_regex_match_simple(OPENMP_USE, text, G_REGEX_RAW, 0);
}

bool host_build_start_tool(Build *build, GPtrArray *command, Error *err) {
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

// Compiles `source` into the scratch folder's file `output`; `options` follow the source.
static bool start_tool(Build *build, const char *source, const char *output,
                       const GPtrArray *options, Error *err) {
    g_autofree char *input = scratch_write(build->scratch, "unit.cpp", source, err);
    g_autofree char *output_path = g_build_filename(build->scratch, output, NULL);
    if (!input || !host_build_check_tools(build->compiler->toolkit, err))
        return false;
    g_autoptr(GPtrArray) command = start_command(build->compiler);
    ADD(command, input, "-o", output_path);
    if (host_build_uses_openmp(build->text))
        ADD(command, "-fopenmp", "-include", "omp.h");
    for (guint i = 0; i < options->len; i++)
        ADD(command, options->pdata[i]);
    return host_build_start_tool(build, command, err);
}

char *host_build_wait_for_tool(Build *build, int interrupt_fd, bool *succeeded, Error *err) {
    g_autoptr(GString) log = g_string_new(NULL);
    char chunk[4096];
    ssize_t size;
    do {
        if (!compiler_wait_readable(build->host_tool.out, interrupt_fd, err))
            return NULL;
        size = read(build->host_tool.out, chunk, sizeof chunk);
        if (size > 0 && log->len < MAX_LOG_BYTES)
            g_string_append_len(log, chunk, size);
    } while (size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR)));
    // The pipe closes just before the exit, and process_finish would kill it in between.
    siginfo_t info;
    while (waitid(P_PID, (id_t)build->host_tool.pid, &info, WEXITED | WNOWAIT) && errno == EINTR)
        continue;
    int status = process_finish(&build->host_tool);
    *succeeded = status == 0;
    if (!watch_end(g_steal_pointer(&build->watch), *succeeded ? NULL : err) && !*succeeded)
        return NULL;
    if (WIFSIGNALED(status))
        g_string_printf(log, "error: the compiler crashed or was killed (%s)\n",
                        g_strsignal(WTERMSIG(status)));
    return g_utf8_make_valid(log->str, (gssize)log->len);
}

static bool needs_special_functions(const Build *build) {
    return build->has_user_includes ||
           g_regex_match_simple(SPECIAL_FUNCTION_NAMES, build->text, G_REGEX_RAW, 0);
}

// `prelude` and `headers` are what the precompiled header, if there is one, leaves out.
static bool start_library_with(Build *build, const char *prelude, const char *headers, Error *err) {
    g_autofree char *source =
        g_strconcat(UNIT_START, prelude, needs_special_functions(build) ? SPECIAL_FUNCTIONS : "",
                    headers, "\n" UNIT_START, build->text, "\n", NULL);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    if (build->precompiled)
        ADD(options, "-include", build->precompiled);
    if (strstr(build->text, UNIT_DESCRIBED))
        ADD(options, "-g2");
    g_ptr_array_extend_and_steal(options, host_build_libraries(build));
    add_all(options, link_options);
    return start_tool(build, source, "library", options, err);
}

static bool start_library_from_text(Build *build, Error *err) {
    g_clear_pointer(&build->precompiled, g_free);
    return start_library_with(build, PRELUDE, build->headers, err);
}

static bool start_library(Build *build, Error *err) {
    g_clear_pointer(&build->precompiled, g_free);
    if (host_build_uses_openmp(build->text)) // A header that was precompiled without it is no use.
        return start_library_from_text(build, err);
    if ((build->precompiled = find_precompiled(build->compiler, build->headers)))
        return start_library_with(build, "", "", err);
    if ((build->precompiled = find_precompiled(build->compiler, "")))
        return start_library_with(build, "", build->headers, err);
    return start_library_from_text(build, err);
}

static bool blames_precompiled_header(const Build *build, const char *log) {
    g_autofree char *name = g_path_get_basename(build->precompiled);
    g_autofree char *pattern = g_strdup_printf(
        "PCH|precompiled header|internal compiler error|%s(\\.gch|: |:\\d+:\\d+: error)", name);
    return !*log || g_regex_match_simple(pattern, log, 0, 0);
}

static json_t *wait_for_library(Build *build, int interrupt_fd, Error *err) {
    bool succeeded = false;
    g_autofree char *log = host_build_wait_for_tool(build, interrupt_fd, &succeeded, err);
    if (!log)
        return NULL;
    if (succeeded) {
        precompile(build->compiler, build->headers);
        if (!build->precompiled)
            precompile(build->compiler, "");
        return json_pack("{s:s}", "log", log);
    }
    if (build->precompiled && blames_precompiled_header(build, log)) {
        precompiler_discard(build->precompiled);
        return start_library_from_text(build, err) ? wait_for_library(build, interrupt_fd, err)
                                                   : NULL;
    }
    diagnostics_fail(log, build->places, err);
    return NULL;
}

const BuildKind host_build = {"host", (const char *const[]){"library", NULL}, start_library,
                              wait_for_library};

// nvcc's device pass is the host's preprocessor too, with __CUDA_ARCH__.
static bool start_preprocess(Build *build, Error *err) {
    g_autoptr(GString) source = g_string_new(PRELUDE);
    g_string_append_printf(source, "%s\n#define __CUDACC__ 1\n", build->headers);
    if (build->arch)
        g_string_append_printf(source, "#define __CUDA_ARCH__ %d0\n", atoi(build->arch));
    g_string_append_printf(source, TEXT_MARKER "\n" UNIT_START "%s\n", build->text);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    ADD(options, "-E", "-P");
    return start_tool(build, source->str, "output", options, err);
}

static json_t *wait_for_preprocess(Build *build, int interrupt_fd, Error *err) {
    bool succeeded = false;
    g_autofree char *log = host_build_wait_for_tool(build, interrupt_fd, &succeeded, err);
    g_autofree char *path = g_build_filename(build->scratch, "output", NULL), *output = NULL;
    if (!log)
        return NULL;
    const char *marker = succeeded && g_file_get_contents(path, &output, NULL, NULL)
                             ? strstr(output, TEXT_MARKER "\n")
                             : NULL;
    if (marker)
        return json_pack("{s:o}", "text", json_text(marker + strlen(TEXT_MARKER "\n")));
    diagnostics_fail(log, build->places, err);
    return NULL;
}

const BuildKind preprocess_build = {"preprocess", (const char *const[]){NULL}, start_preprocess,
                                    wait_for_preprocess};
