// The builds that run nvcc on both sides' text at once. The library that it makes has no runtime of
// its own, and the PTX and the cubin are taken from the files that it leaves on its way.
#include <glib/gstdio.h>

#include "kernel/compile/build.h"
#include "kernel/compile/diagnostics.h"
#include "kernel/compile/ptxas_log.h"
#include "kernel/scratch.h"

#define UNIT_START "#line 1 \"icuda@unit\"\n"

static const char *const nvcc_options[] = {
    "-shared", "-cudart=none", "-cudadevrt=none", "--extended-lambda", "--expt-relaxed-constexpr",
    "--keep", "-Xptxas=-v", "-Xlinker=-z,norelro", "-allow-unsupported-compiler",
    "-Wno-deprecated-gpu-targets",
    // A variable's type is kept by name, which must not depend on the architecture.
    "-DTHRUST_DISABLE_ABI_NAMESPACE", "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR",
    "-DCUB_DISABLE_NAMESPACE_MAGIC", "-DCUB_IGNORE_NAMESPACE_MAGIC_ERROR", "-DCCCL_DISABLE_NVTX",
    // Last for <name>, so that a user's file called "array" or "time.h" hides nothing.
    "-Xcompiler=-iquote,.,-idirafter,.",
    // nvcc puts the linker's options, libraries among them, before the object that needs them.
    "-Xlinker=--no-as-needed", NULL};

static void add_option(GPtrArray *command, const char *option, const char *value) {
    g_ptr_array_add(command, g_strconcat(option, value, NULL));
}

static void add_options(GPtrArray *command, const char *option, const char *const *values) {
    for (; *values; values++)
        add_option(command, option, *values);
}

// Macros and the standard are among the device's flags, which nvcc gives to both sides.
static void add_host_options(GPtrArray *command, const Compiler *compiler) {
    g_autoptr(GPtrArray) options = host_build_options(compiler);
    const char *const *device = flags_list(compiler->flags->device);
    for (guint i = 0; i < options->len; i++) {
        const char *option = options->pdata[i];
        if (g_str_has_prefix(option, "-Wl,"))
            add_option(command, "-Xlinker=", option + strlen("-Wl,"));
        else if (!g_str_has_prefix(option, "-std=") && !g_strv_contains(device, option))
            add_option(command, "-Xcompiler=", option);
    }
}

static void add_libraries(GPtrArray *command, const Build *build) {
    g_autoptr(GPtrArray) words = host_build_libraries(build);
    for (guint i = 0; i < words->len; i++)
        if (!g_str_equal(words->pdata[i], "-Xlinker"))
            add_option(command, "-Xlinker=", words->pdata[i]);
}

static GPtrArray *make_command(const Build *build, const char *input) {
    const Compiler *compiler = build->compiler;
    const char *const *flags = flags_list(compiler->flags->device);
    g_autofree char *output = g_build_filename(build->scratch, "library", NULL);
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    add_options(command, "", (const char *[]){compiler->toolkit->nvcc, input, "-o", output, NULL});
    add_options(command, "", nvcc_options);
    add_option(command, "--keep-dir=", build->scratch);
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
    add_host_options(command, compiler);
    if (host_build_uses_openmp(build->text))
        add_options(command, "", (const char *[]){"-Xcompiler=-fopenmp", "-include=omp.h", NULL});
    g_ptr_array_add(command, g_strconcat("-I", compiler->own_headers, "/nvcc", NULL));
    add_options(command, "-I", compiler_include_folders(compiler));
    g_ptr_array_add(command, g_strconcat("-isystem=", compiler->own_headers, "/host", NULL));
    add_libraries(command, build);
    return command;
}

static bool start_nvcc(Build *build, Error *err) {
    if (!build->compiler->toolkit->nvcc)
        return toolkit_report_missing("compiler driver (nvcc), which this cell needs,", err);
    g_autofree char *source = g_strconcat(UNIT_START "#include <icuda/host.h>\n", build->headers,
                                          "\n" UNIT_START, build->text, "\n", NULL);
    g_autofree char *input = scratch_write(build->scratch, "unit.cu", source, err);
    if (!input || !host_build_check_tools(build->compiler->toolkit, err))
        return false;
    g_autoptr(GPtrArray) command = make_command(build, input);
    return host_build_start_tool(build, command, err);
}

// One that is missing fails the storing of the outputs.
static void take_output(const Build *build, const char *extension) {
    g_autofree char *from = g_strdup_printf("%s/unit.%s", build->scratch, extension);
    g_autofree char *to = g_build_filename(build->scratch, extension, NULL);
    g_rename(from, to);
}

static json_t *wait_for_nvcc(Build *build, int interrupt_fd, Error *err) {
    bool succeeded = false;
    g_autofree char *log = host_build_wait_for_tool(build, interrupt_fd, &succeeded, err);
    if (!log)
        return NULL;
    if (!succeeded) {
        diagnostics_fail(log, build->places, err);
        return NULL;
    }
    take_output(build, "ptx");
    take_output(build, "cubin");
    return json_pack("{s:s, s:i, s:o, s:b}", "log", log, "arch", atoi(build->arch), "kernels",
                     ptxas_log_kernels(log), "is_relocatable",
                     build->kind == &relocatable_nvcc_build);
}

static const char *const outputs[] = {"library", "ptx", "cubin", NULL};
const BuildKind nvcc_build = {"nvcc", outputs, start_nvcc, wait_for_nvcc};
const BuildKind relocatable_nvcc_build = {"relocatable nvcc", outputs, start_nvcc, wait_for_nvcc};
