// The build of the CPU device's native code: C that the worker has written, for this processor.
#include "kernel/compile/host_tool.h"
#include "kernel/system/scratch.h"

// It must round and wrap as the interpreter does, so the user's flags play no part.
static const char *const options[] = {"-std=gnu11",
                                      "-O2",
                                      "-ftree-vectorize",
                                      "-fpeel-loops",
                                      "-fno-strict-aliasing",
                                      "-fwrapv",
                                      "-fsigned-char",
                                      "-ffp-contract=off",
                                      "-fno-math-errno",
                                      "-fno-trapping-math",
                                      "-fno-stack-protector",
                                      "-w",
                                      "-fPIC",
                                      "-pipe",
                                      "-shared",
                                      "-nostdlib",
                                      NULL};

const char *native_build_level(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "x86-64-v4";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2"))
        return "x86-64-v3";
#endif
    return "";
}

static bool start_native(Build *build, Error *err) {
    g_autofree char *input = scratch_write(build->scratch, "native.c", build->text, err);
    g_autofree char *output = g_build_filename(build->scratch, "library", NULL);
    if (!input || !host_tool_check(build->compiler->toolkit, err))
        return false;
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    COMMAND_ADD(command, build->compiler->toolkit->host_compiler, "-x", "c", input, "-o", output);
    command_add_all(command, options);
    if (*build->arch)
        g_ptr_array_add(command, g_strconcat("-march=", build->arch, NULL));
    if (g_str_equal(build->arch, "x86-64-v4"))
        COMMAND_ADD(command, "-mprefer-vector-width=512");
    return host_tool_start(build, command, err);
}

const BuildKind native_build = {"native", (const char *const[]){"library", NULL}, start_native,
                                host_tool_wait_for_log};
