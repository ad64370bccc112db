// The builds that run the system's C++ compiler: a cell's library, objects, and preprocessing.
#include "kernel/compile/diagnostics.h"
#include "kernel/compile/header_names.h"
#include "kernel/compile/host_tool.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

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
#ifdef __x86_64__ // An older linker would leave 2 MiB between a library's code and its data.
#define LAYOUT_OPTION "-Wl,-z,norelro,-z,noseparate-code,-z,max-page-size=4096"
#else
#define LAYOUT_OPTION "-Wl,-z,norelro,-z,noseparate-code"
#endif
#define UNIT_START "#line 1 \"icuda@unit\"\n"
#define TEXT_MARKER "icuda_text_starts_here"

// The worker supplies libstdc++, libm and the CUDA runtime, and reading them would double the time.
// Without libc, calls would bind to the oldest version of each of its functions. A library is
// never unloaded and a process has only so many mappings, so code and constants share one.
static const char *const link_options[] = {
    "-shared", "-nodefaultlibs", LAYOUT_OPTION, "-lgcc", "-lc", NULL};

// Precompiled ahead of need, the largest first, so that they serve a notebook's first C++ cell.
static const char *const common_headers[] = {"#include <iostream>\n#include <random>\n",
                                             "#include <iostream>\n"};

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
    g_autoptr(GPtrArray) command = host_tool_command(compiler);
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

// Compiles `source` into the scratch folder's file `output`; `options` follow the source.
static bool start_tool(Build *build, const char *source, const char *output,
                       const GPtrArray *options, Error *err) {
    g_autofree char *input = scratch_write(build->scratch, "unit.cpp", source, err);
    g_autofree char *output_path = g_build_filename(build->scratch, output, NULL);
    if (!input || !host_tool_check(build->compiler->toolkit, err))
        return false;
    g_autoptr(GPtrArray) command = host_tool_command(build->compiler);
    COMMAND_ADD(command, input, "-o", output_path);
    if (host_tool_needs_openmp(build->text))
        COMMAND_ADD(command, "-fopenmp", "-include", "omp.h");
    for (guint i = 0; i < options->len; i++)
        COMMAND_ADD(command, options->pdata[i]);
    return host_tool_start(build, command, err);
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
        COMMAND_ADD(options, "-include", build->precompiled);
    if (strstr(build->text, UNIT_DESCRIBED))
        COMMAND_ADD(options, "-g2");
    g_ptr_array_extend_and_steal(options, host_tool_libraries(build));
    command_add_all(options, link_options);
    return start_tool(build, source, "library", options, err);
}

static bool start_library_from_text(Build *build, Error *err) {
    g_clear_pointer(&build->precompiled, g_free);
    return start_library_with(build, PRELUDE, build->headers, err);
}

// Macros could steer a header, which would then have to come after them.
static bool includes_all(const char *headers, const char *common) {
    g_auto(GStrv) lines = g_strsplit(common, "\n", -1);
    for (char **line = lines; *line; line++)
        if (!strstr(headers, *line))
            return false;
    return !strstr(headers, "define") && !strstr(headers, "#if");
}

static bool start_library(Build *build, Error *err) {
    g_clear_pointer(&build->precompiled, g_free);
    if (host_tool_needs_openmp(build->text)) // A header that was precompiled without it is no use.
        return start_library_from_text(build, err);
    if ((build->precompiled = find_precompiled(build->compiler, build->headers)))
        return start_library_with(build, "", "", err);
    for (size_t i = 0; !build->precompiled && i < G_N_ELEMENTS(common_headers); i++)
        if (includes_all(build->headers, common_headers[i]))
            build->precompiled = find_precompiled(build->compiler, common_headers[i]);
    if (build->precompiled || (build->precompiled = find_precompiled(build->compiler, "")))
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
    g_autofree char *log = host_tool_wait(build, interrupt_fd, &succeeded, err);
    if (!log)
        return NULL;
    if (succeeded) {
        precompile(build->compiler, build->headers);
        if (!build->precompiled)
            precompile(build->compiler, "");
        else if (!*build->headers && !*build->compiler->flags->given)
            for (size_t i = 0; i < G_N_ELEMENTS(common_headers); i++)
                precompile(build->compiler, common_headers[i]);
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

static bool start_object(Build *build, Error *err) {
    g_autofree char *source = g_strconcat(build->headers, build->text, NULL);
    g_autofree char *input = scratch_write(build->scratch, "unit", source, err);
    g_autofree char *output = g_build_filename(build->scratch, "object", NULL);
    if (!input || !host_tool_check(build->compiler->toolkit, err))
        return false;
    g_autoptr(GPtrArray) command = host_tool_command(build->compiler);
    bool is_c = build->kind == &c_object_build;
    for (guint i = command->len; is_c && i-- > 0;)
        if (g_str_has_prefix(command->pdata[i], "-std=c++"))
            g_ptr_array_remove_index(command, i);
    COMMAND_ADD(command, "-c", "-x", is_c ? "c" : "c++", input, "-o", output);
    return host_tool_start(build, command, err);
}

static const char *const object_outputs[] = {"object", NULL};
const BuildKind object_build = {"object", object_outputs, start_object, host_tool_wait_for_log};
const BuildKind c_object_build = {"C object", object_outputs, start_object, host_tool_wait_for_log};

// nvcc's device pass is the host's preprocessor too, with __CUDA_ARCH__.
static bool start_preprocess(Build *build, Error *err) {
    g_autoptr(GString) source = g_string_new(PRELUDE);
    g_string_append_printf(source, "%s\n#define __CUDACC__ 1\n", build->headers);
    if (build->arch)
        g_string_append_printf(source, "#define __CUDA_ARCH__ %d0\n", atoi(build->arch));
    if (build->arch && g_str_has_suffix(build->arch, "a"))
        g_string_append_printf(source, "#define __CUDA_ARCH_FEAT_SM%d_ALL 1\n", atoi(build->arch));
    g_string_append_printf(source, TEXT_MARKER "\n" UNIT_START "%s\n", build->text);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    COMMAND_ADD(options, "-E", "-P");
    return start_tool(build, source->str, "output", options, err);
}

static json_t *wait_for_preprocess(Build *build, int interrupt_fd, Error *err) {
    bool succeeded = false;
    g_autofree char *log = host_tool_wait(build, interrupt_fd, &succeeded, err);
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
