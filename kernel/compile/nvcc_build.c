// The builds that run nvcc on both sides' text at once. The library that it makes has no runtime of
// its own, and the PTX and the cubin are taken from the files that it leaves on its way.
//
// nvcc splits its options at commas and passes them through a shell. So it works in a folder with a
// plain name, and other paths go past it, in files of options that the host's compiler reads.
#include "kernel/compile/diagnostics.h"
#include "kernel/compile/folder_alias.h"
#include "kernel/compile/host_tool.h"
#include "kernel/system/scratch.h"

#define UNIT_START "#line 1 \"icuda@unit\"\n"

static const char *const nvcc_options[] = {
    "-shared", "-cudart=none", "-cudadevrt=none", "--extended-lambda", "--expt-relaxed-constexpr",
    "--keep", "-Xptxas=-v", "-Xlinker=-z,norelro", "-allow-unsupported-compiler",
    "-Wno-deprecated-gpu-targets",
    // A variable's type is kept by name, which must not depend on the architecture.
    "-DTHRUST_DISABLE_ABI_NAMESPACE", "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR",
    "-DCUB_DISABLE_NAMESPACE_MAGIC", "-DCUB_IGNORE_NAMESPACE_MAGIC_ERROR", "-DCCCL_DISABLE_NVTX",
    NULL};

static void add_option(GPtrArray *command, const char *option, const char *value) {
    g_ptr_array_add(command, g_strconcat(option, value, NULL));
}

static void add_options(GPtrArray *command, const char *option, const char *const *values) {
    for (; *values; values++)
        add_option(command, option, *values);
}

static GPtrArray *host_options(const Compiler *compiler) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) options = host_tool_options(compiler);
    const char *const *device = flags_list(compiler->flags->device);
    // Macros and the standard are among the device's flags, which nvcc gives to both sides.
    for (guint i = 0; i < options->len; i++) {
        const char *option = options->pdata[i];
        if (!g_str_has_prefix(option, "-Wl,") && !g_str_has_prefix(option, "-std=") &&
            !g_strv_contains(device, option))
            add_option(words, option, "");
    }
    const char *own = folder_alias(compiler->own_headers);
    g_ptr_array_add(words, g_strconcat("-I", own, "/nvcc", NULL));
    for (const char *const *folder = flags_list(compiler->flags->include_folders); *folder;
         folder++)
        add_option(words, "-I", folder_alias(*folder));
    g_ptr_array_add(words, g_strconcat("-isystem", own, "/host", NULL));
    // Last for <name>, so that a user's file called "array" or "time.h" hides nothing.
    add_options(words, "", (const char *[]){"-iquote.", "-idirafter.", NULL});
    return words;
}

// The first word follows -Xlinker, and the rest are the host compiler's.
static GPtrArray *link_options(const Build *build) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    add_option(words, "--no-as-needed", "");
    g_autoptr(GPtrArray) options = host_tool_options(build->compiler);
    for (guint i = 0; i < options->len; i++)
        if (g_str_has_prefix(options->pdata[i], "-Wl,"))
            add_option(words, options->pdata[i], "");
    g_ptr_array_extend_and_steal(words, host_tool_libraries(build));
    return words;
}

// Takes `words`.
static bool write_options(const Build *build, const char *name, GPtrArray *words, Error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < words->len; i++) {
        for (const char *at = words->pdata[i]; *at; at++)
            g_string_append_printf(text, "%s%c", g_ascii_isalnum(*at) ? "" : "\\", *at);
        g_string_append_c(text, '\n');
    }
    g_ptr_array_unref(words);
    g_autofree char *path = scratch_write(build->plain_scratch, name, text->str, err);
    return path != NULL;
}

static GPtrArray *make_command(const Build *build, const char *input) {
    const Compiler *compiler = build->compiler;
    const char *const *flags = flags_list(compiler->flags->device);
    g_autofree char *output = g_build_filename(build->plain_scratch, "library", NULL);
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    add_options(command, "", (const char *[]){compiler->toolkit->nvcc, input, "-o", output, NULL});
    add_options(command, "", nvcc_options);
    add_option(command, "--keep-dir=", build->plain_scratch);
    add_option(command, "-ccbin=", compiler->toolkit->host_compiler);
    add_option(command, "-arch=compute_", build->arch);
    add_option(command, "-code=sm_", build->arch);
    if (build->kind == &relocatable_nvcc_build)
        add_option(command, "-rdc=true", "");
    if (!g_strv_contains(flags, "-std=c++20"))
        add_option(command, "-std=c++17", "");
    if (!g_strv_contains(flags, "-G"))
        add_option(command, "-lineinfo", "");
    add_options(command, "", flags);
    g_ptr_array_add(command, g_strconcat("-Xcompiler=@", build->plain_scratch, "/host", NULL));
    g_ptr_array_add(command, g_strconcat("-Xlinker=@", build->plain_scratch, "/link", NULL));
    if (strstr(build->text, UNIT_DESCRIBED))
        add_option(command, "-Xcompiler=-g2", "");
    if (host_tool_needs_openmp(build->text))
        add_options(command, "", (const char *[]){"-Xcompiler=-fopenmp", "-include=omp.h", NULL});
    return command;
}

static bool start_nvcc(Build *build, Error *err) {
    if (!build->compiler->toolkit->nvcc)
        return toolkit_report_missing("compiler driver (nvcc), which this cell needs,", err);
    g_autofree char *source = g_strconcat(UNIT_START "#include <icuda/host.h>\n", build->headers,
                                          "\n" UNIT_START, build->text, "\n", NULL);
    g_autofree char *cache_folder = g_path_get_dirname(build->scratch);
    scratch_remove(build->plain_scratch);
    if (!(build->plain_scratch = scratch_make_plain(cache_folder, err)))
        return false;
    g_autofree char *input = scratch_write(build->plain_scratch, "unit.cu", source, err);
    if (!input || !host_tool_check(build->compiler->toolkit, err) ||
        !write_options(build, "host", host_options(build->compiler), err) ||
        !write_options(build, "link", link_options(build), err))
        return false;
    g_autoptr(GPtrArray) command = make_command(build, input);
    return host_tool_start(build, command, err);
}

// A copy, since the two folders may be on different disks.
static bool take_output(const Build *build, const char *made, const char *name, Error *err) {
    g_autofree char *from = g_build_filename(build->plain_scratch, made, NULL);
    g_autofree char *to = g_build_filename(build->scratch, name, NULL);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(from, &bytes, &size, NULL))
        return error_set(err, ERROR_COMPILE, "nvcc made no %s", name);
    return scratch_write_bytes(to, bytes, size, err);
}

static json_t *wait_for_nvcc(Build *build, int interrupt_fd, Error *err) {
    bool succeeded = false;
    g_autofree char *log = host_tool_wait(build, interrupt_fd, &succeeded, err);
    if (!log)
        return NULL;
    if (!succeeded) {
        diagnostics_fail(log, build->places, err);
        return NULL;
    }
    if (!take_output(build, "library", "library", err) ||
        !take_output(build, "unit.ptx", "ptx", err) ||
        !take_output(build, "unit.cubin", "cubin", err))
        return NULL;
    return json_pack("{s:s, s:i, s:o, s:b}", "log", log, "arch", atoi(build->arch), "kernels",
                     ptxas_log_kernels(log), "is_relocatable",
                     build->kind == &relocatable_nvcc_build);
}

static const char *const outputs[] = {"library", "ptx", "cubin", NULL};
const BuildKind nvcc_build = {"nvcc", outputs, start_nvcc, wait_for_nvcc};
const BuildKind relocatable_nvcc_build = {"relocatable nvcc", outputs, start_nvcc, wait_for_nvcc};
