// The builds of device code: CUDA C++ through NVRTC, and PTX through nvJitLink or ptxas.
#include <stdio.h>

#include "kernel/compile/build.h"
#include "kernel/compile/device_tools.h"
#include "kernel/compile/diagnostics.h"
#include "kernel/compile/folder_alias.h"
#include "kernel/compile/host_tool.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

// A precompiled header is shared by all units that agree up to the end of their headers.
#define PRELUDE "#include <icuda/device.h>\n"
#define END_OF_HEADERS DEVICE_HEADER_STOP "#line 1 \"icuda@unit\"\n"
// Under NVRTC, libcu++ turns this warning off and never on again.
#define WARN_OF_DEPRECATED "#pragma nv_diag_default 1444\n"

// Compiling for it loads the same code as for any device, and every supported toolkit knows it.
#define WARM_UP_ARCH "80"
#define WARM_UP_PTX                                                                                \
    ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry warm_up() { ret; }\n"

static void add_option(json_t *options, const char *option, const char *value) {
    g_autofree char *joined = g_strconcat(option, value, NULL);
    json_array_append_new(options, json_text(joined));
}

static void add_options(json_t *options, const char *option, const char *const *values) {
    for (; *values; values++)
        add_option(options, option, *values);
}

static void add_include_folders(json_t *options, const char *const *folders) {
    for (; *folders; folders++)
        add_option(options, "-I", folder_alias(*folders));
}

// `target` is "sm_" for a cubin and its PTX, or "compute_" for the PTX alone.
static json_t *nvrtc_request(const Compiler *compiler, const char *target, const char *arch,
                             bool has_user_includes) {
    const char *const *flags = flags_list(compiler->flags->device);
    json_t *options = json_pack("[s, s]", "-default-device", "--device-int128");
    json_array_append_new(options, json_sprintf("-arch=%s%s", target, arch));
    if (!g_strv_contains(flags, "-std=c++20"))
        add_option(options, "-std=c++17", "");
    if (!g_strv_contains(flags, "-G"))
        add_option(options, "-lineinfo", "");
    add_options(options, "", flags);

    g_autofree char *own = g_build_filename(compiler->own_headers, "device", NULL);
    g_autofree char *here = g_get_current_dir();
    add_option(options, "-I", folder_alias(own));
    add_include_folders(options, flags_list(compiler->flags->include_folders));
    add_include_folders(options, (const char *const *)compiler->toolkit->include_folders);
    if (has_user_includes)
        add_option(options, "-I", folder_alias(here));
    // NVRTC would not notice that a file in its precompiled header has been edited.
    return json_pack("{s:s, s:o, s:o, s:b}", "tool", "nvrtc", "library",
                     json_text(compiler->toolkit->nvrtc), "options", options, "precompile",
                     !has_user_includes);
}

void device_build_warm(Compiler *compiler, unsigned count) {
    if (!compiler->toolkit->nvrtc)
        return;
    json_auto_t *request = nvrtc_request(compiler, "sm_", WARM_UP_ARCH, false);
    json_object_set_new(request, "source",
                        json_string(PRELUDE END_OF_HEADERS "__global__ void warm_up() {}\n"));
    compiler_pool_warm(compiler->nvrtc_pool, request, count);
}

static bool send_request(Build *build, CompilerPool *pool, json_t *request, const char *source,
                         Error *err) {
    g_autofree char *path = scratch_write(build->scratch, "source", source, err);
    json_object_set_new(request, "folder", json_text(build->scratch));
    json_object_set_new(request, "forks", json_boolean(build->is_drafted || build->is_guess));
    build->device_tool = path ? compiler_pool_send(pool, request, err) : NULL;
    if (build->device_tool)
        build->watch = compiler_pool_watch(build->device_tool, build->compiler->watchdog);
    return build->device_tool;
}

static json_t *receive_answer(Build *build, int interrupt_fd, Error *err) {
    json_auto_t *answer =
        compiler_pool_receive(g_steal_pointer(&build->device_tool), interrupt_fd, err);
    watch_end(g_steal_pointer(&build->watch), answer ? NULL : err); // A limit explains a crash.
    if (answer && !json_get_bool(answer, "ok")) {
        diagnostics_fail(json_get_string(answer, "log"), build->places, err);
        return NULL;
    }
    json_object_del(answer, "ok");
    return json_incref(answer);
}

static bool start_device(Build *build, Error *err) {
    if (!build->compiler->toolkit->nvrtc)
        return toolkit_report_missing("device compiler (NVRTC, libnvrtc.so)", err);
    json_auto_t *request =
        nvrtc_request(build->compiler, build->kind == &ptx_build ? "compute_" : "sm_", build->arch,
                      build->has_user_includes);
    json_object_set(request, "names", build->names);
    g_autofree char *headers =
        build->has_user_includes ? g_strdup(build->headers) : build_strip_positions(build->headers);
    g_autofree char *source = g_strconcat(PRELUDE, headers, "\n" END_OF_HEADERS WARN_OF_DEPRECATED,
                                          build->text, "\n", NULL);
    return send_request(build, build->compiler->nvrtc_pool, request, source, err);
}

static json_t *wait_for_device(Build *build, int interrupt_fd, Error *err) {
    json_t *record = receive_answer(build, interrupt_fd, err);
    if (record) {
        json_object_set_new(record, "arch", json_integer(atoi(build->arch)));
        json_object_set_new(record, "kernels", ptxas_log_kernels(json_get_string(record, "log")));
    }
    return record;
}

const BuildKind device_build = {"device", (const char *const[]){"ptx", "cubin", NULL}, start_device,
                                wait_for_device};

const BuildKind ptx_build = {"ptx", (const char *const[]){"ptx", NULL}, start_device,
                             wait_for_device};

static bool calls_device_runtime(const char *ptx) {
    return g_regex_match_simple("^\\.extern \\.func .*\\b(__)?cuda[A-Z]", ptx,
                                G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool add_device_runtime(const Compiler *compiler, json_t *request, Error *err) {
    for (char **folder = compiler->toolkit->library_folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, "libcudadevrt.a", NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return json_object_set_new(request, "archive", json_text(path)) == 0;
    }
    return toolkit_report_missing("device runtime (libcudadevrt.a)", err);
}

// NULL if there is no assembler. Takes `options`.
static json_t *assembler_request(const Compiler *compiler, json_t *options) {
    g_autofree char *library = toolkit_find_library(compiler->toolkit, "nvJitLink");
    json_auto_t *taken = options;
    return library ? json_pack("{s:s, s:o, s:O}", "tool", "nvjitlink", "library",
                               json_text(library), "options", taken)
                   : NULL;
}

void assembly_build_warm(Compiler *compiler) {
    json_auto_t *request = assembler_request(compiler, json_pack("[s]", "-arch=sm_" WARM_UP_ARCH));
    if (!request)
        return;
    json_object_set_new(request, "source", json_string(WARM_UP_PTX));
    compiler_pool_warm(compiler->assembler_pool, request, 1);
}

// As nvJitLink spells them.
static json_t *assembly_options(const Build *build) {
    json_t *options = json_pack("[s]", "-lineinfo");
    add_option(options, "-arch=sm_", build->arch);
    char own_limit[4];
    bool has_own_limit = sscanf(build->text, "// maxrregcount=%3[0-9]", own_limit) == 1;
    if (has_own_limit)
        add_option(options, "-maxrregcount=", own_limit);
    for (const char *const *flag = flags_list(build->compiler->flags->device); *flag; flag++) {
        if (g_str_has_prefix(*flag, "--maxrregcount=") && !has_own_limit)
            add_option(options, "-maxrregcount", strchr(*flag, '='));
        else if (g_str_has_prefix(*flag, "--ptxas-options="))
            add_option(options, "-Xptxas", strchr(*flag, '='));
    }
    return options;
}

static bool start_assembly(Build *build, Error *err) {
    json_auto_t *request = assembler_request(build->compiler, assembly_options(build));
    if (!request)
        return toolkit_report_missing("assembler (libnvJitLink.so)", err);
    if (calls_device_runtime(build->text) && !add_device_runtime(build->compiler, request, err))
        return false;
    return send_request(build, build->compiler->assembler_pool, request, build->text, err);
}

const BuildKind assembly_build = {"assembly", (const char *const[]){"cubin", NULL}, start_assembly,
                                  receive_answer};

// nvJitLink starts dynamic shared memory at a multiple of 16 bytes, whatever its declaration asks.
bool assembly_needs_ptxas(const char *ptx) {
    return g_regex_match_simple("^\\s*\\.extern\\s+\\.shared\\s+\\.align\\s+(?!(1|2|4|8|16)\\s)",
                                ptx, G_REGEX_RAW | G_REGEX_MULTILINE, 0) &&
           !calls_device_runtime(ptx);
}

static bool start_ptxas(Build *build, Error *err) {
    const char *nvcc = build->compiler->toolkit->nvcc;
    g_autofree char *folder = nvcc ? g_path_get_dirname(nvcc) : NULL;
    g_autofree char *ptxas = nvcc ? g_build_filename(folder, "ptxas", NULL) : NULL;
    if (!ptxas || !g_file_test(ptxas, G_FILE_TEST_IS_EXECUTABLE))
        return toolkit_report_missing("assembler (ptxas)", err);
    g_autofree char *source = scratch_write(build->scratch, "source.ptx", build->text, err);
    g_autofree char *cubin = g_build_filename(build->scratch, "cubin", NULL);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    json_auto_t *options = assembly_options(build);
    COMMAND_ADD(command, ptxas);
    for (size_t i = 0; i < json_array_size(options); i++) {
        const char *option = json_string_value(json_array_get(options, i));
        g_auto(GStrv) words = g_strsplit(
            g_str_has_prefix(option, "-Xptxas=") ? strchr(option, '=') + 1 : option, ",", -1);
        command_add_all(command, (const char *const *)words);
    }
    COMMAND_ADD(command, "-o", cubin, source);
    return source && host_tool_start(build, command, err);
}

const BuildKind ptxas_build = {"ptxas", (const char *const[]){"cubin", NULL}, start_ptxas,
                               host_tool_wait_for_log};
