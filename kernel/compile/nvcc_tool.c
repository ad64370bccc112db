#include "kernel/compile/nvcc_tool.h"

#include "kernel/compile/folder_alias.h"

#define STEP_PREFIX "#$ "

enum { DRY_RUN_PATIENCE_MS = 2000, MAX_DRY_RUN_BYTES = 1 << 20 };

static const char *const nvcc_options[] = {
    "-shared", "-cudart=none", "-cudadevrt=none", "--extended-lambda", "--expt-relaxed-constexpr",
    "--keep", "-Xptxas=-v", "-Xlinker=-z,norelro", "-allow-unsupported-compiler",
    "-Wno-deprecated-gpu-targets",
    // A variable's type is kept by name, which must not depend on the architecture.
    "-DTHRUST_DISABLE_ABI_NAMESPACE", "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR",
    "-DCUB_DISABLE_NAMESPACE_MAGIC", "-DCUB_IGNORE_NAMESPACE_MAGIC_ERROR", "-DCCCL_DISABLE_NVTX",
    NULL};

GPtrArray *nvcc_host_options(const Compiler *compiler) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) options = host_tool_options(compiler);
    const char *const *device = flags_list(compiler->flags->device);
    // Macros and the standard are among the device's flags, which nvcc gives to both sides.
    for (guint i = 0; i < options->len; i++) {
        const char *option = options->pdata[i];
        if (!g_str_has_prefix(option, "-Wl,") && !g_str_has_prefix(option, "-std=") &&
            !g_strv_contains(device, option))
            COMMAND_ADD(words, option);
    }
    const char *own = folder_alias(compiler->own_headers);
    g_ptr_array_add(words, g_strconcat("-I", own, "/nvcc", NULL));
    for (const char *const *folder = flags_list(compiler->flags->include_folders); *folder;
         folder++)
        g_ptr_array_add(words, g_strconcat("-I", folder_alias(*folder), NULL));
    g_ptr_array_add(words, g_strconcat("-isystem", own, "/host", NULL));
    // Last for <name>, so that a user's file called "array" or "time.h" hides nothing.
    COMMAND_ADD(words, "-iquote.", "-idirafter.");
    return words;
}

GPtrArray *nvcc_command(const Compiler *compiler, const char *input, const char *arch) {
    const char *const *flags = flags_list(compiler->flags->device);
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    COMMAND_ADD(command, compiler->toolkit->nvcc, input);
    command_add_all(command, nvcc_options);
    g_ptr_array_add(command, g_strconcat("-ccbin=", compiler->toolkit->host_compiler, NULL));
    g_ptr_array_add(command, g_strconcat("-arch=compute_", arch, NULL));
    g_ptr_array_add(command, g_strconcat("-code=sm_", arch, NULL));
    if (!g_strv_contains(flags, "-std=c++20"))
        COMMAND_ADD(command, "-std=c++17");
    if (!g_strv_contains(flags, "-G"))
        COMMAND_ADD(command, "-lineinfo");
    command_add_all(command, flags);
    return command;
}

// Steps

// How each is known in nvcc's list, whose order differs between toolkits. The first match counts.
static const char *const step_patterns[NVCC_STEP_COUNT] = {
    [NVCC_HOST_PREPROCESS] = " -E .* -o \"[^\"]*unit\\.cpp4\\.ii\" *$",
    [NVCC_HOST_TRANSLATE] = "^cudafe\\+\\+ .*unit\\.module_id\".*unit\\.cpp4\\.ii\" *$",
    [NVCC_DEVICE_PREPROCESS] = " -E .* -o \"[^\"]*unit\\.cpp1\\.ii\" *$",
    [NVCC_DEVICE_COMPILE] =
        "^\\S*cicc\"? .*unit\\.module_id\".*unit\\.cudafe1\\.stub\\.c\".*unit\\.ptx\" *$",
    [NVCC_ASSEMBLE] = "^ptxas .*unit\\.cubin\" *$",
    [NVCC_EMBED] = "^fatbinary .*unit\\.fatbin\\.c\" *$",
    [NVCC_HOST_COMPILE] = " -c .*unit\\.cudafe1\\.cpp\" -o \"[^\"]*unit\\.o\" *$",
    [NVCC_LINK] = "unit\\.o\" .*-shared ",
};

// What the scripts that run the steps call besides.
static const char *const script_tools[] = {"cat", "grep", "sed"};

static bool has_script_tools(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(script_tools); i++) {
        g_autofree char *path = g_find_program_in_path(script_tools[i]);
        if (!path)
            return false;
    }
    return true;
}

// NULL if it fails or takes long.
static GString *dry_run(const GPtrArray *command) {
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_extend(argv, (GPtrArray *)command, NULL, NULL);
    g_ptr_array_add(argv, "--dryrun");
    g_ptr_array_add(argv, NULL);
    Process process = {0};
    Error ignored = {0}; // The real run reports it.
    bool has_started = process_start(&process, (const char *const *)argv->pdata, NULL,
                                     PROCESS_MERGED_OUTPUT, &ignored);
    error_clear(&ignored);
    g_autoptr(GString) said =
        has_started ? process_read_to_end(&process, MAX_DRY_RUN_BYTES, -1, DRY_RUN_PATIENCE_MS)
                    : NULL;
    return process_finish(&process) == 0 ? g_steal_pointer(&said) : NULL;
}

static bool read_line(NvccSteps *steps, const char *line) {
    size_t name_length = strspn(line, G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (name_length > 0 && line[name_length] == '=') {
        g_autofree char *setting = g_shell_quote(line);
        g_string_append_printf(steps->settings, "export %s\n", setting);
        return true;
    }
    for (size_t i = 0; i < NVCC_STEP_COUNT; i++) {
        if (!steps->commands[i] && g_regex_match_simple(step_patterns[i], line, G_REGEX_RAW, 0)) {
            steps->commands[i] = g_strdup(line);
            return true;
        }
    }
    return false;
}

bool nvcc_steps_read(NvccSteps *steps, const GPtrArray *command) {
    g_autoptr(GString) said = has_script_tools() ? dry_run(command) : NULL;
    if (!said)
        return false;
    steps->settings = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(said->str), "\n", -1);
    for (char **line = lines; *line; line++)
        if (!g_str_has_prefix(*line, STEP_PREFIX) || !read_line(steps, *line + strlen(STEP_PREFIX)))
            return false;
    for (size_t i = 0; i < NVCC_STEP_COUNT; i++)
        if (!steps->commands[i])
            return false;
    return true;
}

void nvcc_steps_replace(NvccSteps *steps, const char *text, const char *replacement) {
    for (size_t i = 0; i < NVCC_STEP_COUNT; i++) {
        g_auto(GStrv) pieces = g_strsplit(steps->commands[i], text, -1);
        g_free(steps->commands[i]);
        steps->commands[i] = g_strjoinv(replacement, pieces);
    }
}

void nvcc_steps_clear(NvccSteps *steps) {
    if (steps->settings)
        g_string_free(steps->settings, true);
    for (size_t i = 0; i < NVCC_STEP_COUNT; i++)
        g_free(steps->commands[i]);
}
