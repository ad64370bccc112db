// The builds that run nvcc on both sides' text at once. The library that it makes has no runtime of
// its own, and the PTX and the cubin are taken from the files that it leaves on its way. Where
// its steps are the usual ones, a script runs them in its place, two at a time.
//
// nvcc splits its options at commas and passes them through a shell. So it works in a folder with a
// plain name, and other paths go past it, in files of options that the host's compiler reads.
#include "kernel/compile/diagnostics.h"
#include "kernel/compile/nvcc_tool.h"
#include "kernel/system/scratch.h"

#define UNIT_START "#line 1 \"icuda@unit\"\n"
#define NO_DEVICE_CODE "static const char __fatDeviceText[] = \"\";\n"

// The first word follows -Xlinker, and the rest are the host compiler's.
static GPtrArray *link_options(const Build *build) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    COMMAND_ADD(words, "--no-as-needed");
    g_autoptr(GPtrArray) options = host_tool_options(build->compiler);
    for (guint i = 0; i < options->len; i++)
        if (g_str_has_prefix(options->pdata[i], "-Wl,"))
            COMMAND_ADD(words, options->pdata[i]);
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
    const char *folder = build->plain_scratch;
    g_autofree char *output = g_build_filename(folder, "unit.library", NULL);
    GPtrArray *command = nvcc_command(build->compiler, input, build->arch);
    COMMAND_ADD(command, "-o", output, "--keep-dir", folder);
    if (build->kind == &relocatable_nvcc_build)
        COMMAND_ADD(command, "-rdc=true");
    g_ptr_array_add(command, g_strconcat("-Xcompiler=@", folder, "/host", NULL));
    g_ptr_array_add(command, g_strconcat("-Xlinker=@", folder, "/link", NULL));
    if (strstr(build->text, UNIT_DESCRIBED))
        COMMAND_ADD(command, "-Xcompiler=-g2");
    if (host_tool_needs_openmp(build->text))
        COMMAND_ADD(command, "-Xcompiler=-fopenmp", "-include=omp.h");
    return command;
}

// nvcc runs its steps one after another. The host's compiler needs only the stubs that cicc writes,
// so here the two front ends run at once, and then the two back ends. The log reads as nvcc's
// would: in the order of the steps, up to the first that fails.
static const char both_sides[] = "at_once() {\n"
                                 "    $2 >\"$TMPDIR/log\" 2>&1 &\n"
                                 "    $1 || exit\n"
                                 "    wait $!\n"
                                 "    status=$?\n"
                                 "    cat \"$TMPDIR/log\"\n"
                                 "    [ $status = 0 ] || exit $status\n"
                                 "}\n"
                                 "at_once host_front device_front\n"
                                 "at_once device_back host_back\n";

static char *write_script(const Build *build, const NvccSteps *steps) {
    char *const *step = steps->commands;
    return g_strdup_printf(
        "%s"
        "host_front() { %s && %s; }\n"
        "device_front() { %s && %s; }\n"
        "host_back() { %s && %s; }\n"
        "device_back() { %s; }\n"
        "%s",
        steps->settings->str, step[NVCC_HOST_PREPROCESS], step[NVCC_HOST_TRANSLATE],
        step[NVCC_DEVICE_PREPROCESS], step[NVCC_DEVICE_COMPILE], step[NVCC_HOST_COMPILE],
        step[NVCC_LINK], step[NVCC_ASSEMBLE],
        build->kind == &nvcc_device_build ? "device_front && device_back\n" : both_sides);
}

// Two files that one side would wait for are written beforehand: the name that both give to the
// unit's anonymous namespace, and the device code for the library, which the worker never reads.
static bool start_steps(Build *build, NvccSteps *steps, Error *err) {
    const char *folder = build->plain_scratch;
    nvcc_steps_replace(steps, " --gen_module_id_file ", " ");
    g_autofree char *id = g_strdup_printf("_%.8s_7_unit_cu_%.8s", build->key, build->key + 8);
    g_autofree char *script = write_script(build, steps);
    g_autofree char *id_path = scratch_write(folder, "unit.module_id", id, err);
    g_autofree char *code_path =
        id_path ? scratch_write(folder, "unit.fatbin.c", NO_DEVICE_CODE, err) : NULL;
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    COMMAND_ADD(command, "/bin/sh", "-c", script);
    return code_path && host_tool_start(build, command, err);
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
        !write_options(build, "host", nvcc_host_options(build->compiler), err) ||
        !write_options(build, "link", link_options(build), err))
        return false;
    g_autoptr(GPtrArray) command = make_command(build, input);
    g_auto(NvccSteps) steps = {0};
    return nvcc_steps_read(&steps, command) ? start_steps(build, &steps, err)
                                            : host_tool_start(build, command, err);
}

// A copy, since the two folders may be on different disks.
static bool take_output(const Build *build, const char *name, Error *err) {
    g_autofree char *from = g_strconcat(build->plain_scratch, "/unit.", name, NULL);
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
    for (const char *const *name = build->kind->outputs; *name; name++)
        if (!take_output(build, *name, err))
            return NULL;
    return json_pack("{s:s, s:i, s:o, s:b}", "log", log, "arch", atoi(build->arch), "kernels",
                     ptxas_log_kernels(log), "is_relocatable",
                     build->kind == &relocatable_nvcc_build);
}

static const char *const outputs[] = {"library", "ptx", "cubin", NULL};
const BuildKind nvcc_build = {"nvcc", outputs, start_nvcc, wait_for_nvcc};
const BuildKind nvcc_device_build = {
    "nvcc's device side", (const char *const[]){"ptx", "cubin", NULL}, start_nvcc, wait_for_nvcc};
const BuildKind relocatable_nvcc_build = {"relocatable nvcc", outputs, start_nvcc, wait_for_nvcc};
