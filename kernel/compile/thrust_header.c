// A plain host compiler gets another Thrust than nvcc does, with no device algorithms. So the
// header is made from what nvcc's front end turns the #include lines into, which is the very text
// that nvcc would give to the host's compiler, and from their macros. Two things in it are changed:
// a kernel's body becomes a stub like those of a cell's own kernels, and what stands in for device
// code becomes a compile error where host code reaches it.
#include "kernel/compile/thrust_header.h"

#include "kernel/compile/nvcc_tool.h"

// The host's compiler reads this text if it cannot use the precompiled form.
#define NVCC_ONLY "#ifndef __NVCC__\n#error the precompiled header cannot be used\n#endif\n"

static const char edits[] =
    "/^# 1 \".*cudafe1\\.stub\\.c\"/,$d\n"
    "s/::exit\\(___\\)|::cudaLaunchKernel\\(0, 0, 0, 0, 0, 0\\)/::icuda::device_only()/\n"
    "s/^\\{[:[:alnum:]_]*__wrapper__device_stub_.*\\(([^()]*)\\);/{ICUDA_LIBRARY_STUB(\\1);/\n";

static char *make_key(Compiler *compiler, const char *includes, const char *arch) {
    BuildKey *key = build_start_key(compiler, "Thrust's precompiled header");
    build_key_add(key, arch);
    build_key_add(key, includes);
    build_add_includes(compiler, key, includes);
    return build_key_finish(key);
}

char *thrust_header_find(Compiler *compiler, const char *includes, const char *arch) {
    g_autofree char *key = make_key(compiler, includes, arch);
    return precompiler_find(compiler->precompiler, key);
}

// Takes `words`.
static char *quote_all(GPtrArray *words) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < words->len; i++) {
        g_autofree char *word = g_shell_quote(words->pdata[i]);
        g_string_append_printf(text, " %s", word);
    }
    g_ptr_array_unref(words);
    return g_string_free(text, false);
}

// Its arguments are the precompiler's: -x c++-header INPUT -o OUTPUT. It fails for a toolkit whose
// front end words things so that the edits miss them.
static char *write_script(const Compiler *compiler, NvccSteps *steps) {
    nvcc_steps_replace(steps, " --static-host-stub ", " "); // Symbols are to be the device's.
    nvcc_steps_replace(steps, "\"/unit.cu\"", "\"unit.cu\"");
    nvcc_steps_replace(steps, "\"unit.", "\"$TMPDIR/unit.");
    GPtrArray *words = nvcc_host_options(compiler);
    COMMAND_ADD(words, "-D_GLIBCXX_BITS_SPECFUN_H"); // Held back, as in host_build.c.
    g_autofree char *options = quote_all(words);
    g_autofree char *compile = quote_all(host_tool_command(compiler));
    g_autofree char *quoted_edits = g_shell_quote(edits);
    const char *preprocess = steps->commands[NVCC_HOST_PREPROCESS];
    g_autofree char *no_output =
        g_strndup(preprocess, (size_t)(g_strrstr(preprocess, " -o ") - preprocess));
    return g_strdup_printf("set -e\n"
                           "%s"
                           "cat \"$3\" >\"$TMPDIR/unit.cu\"\n"
                           "%s %s -dM >\"$TMPDIR/macros\" &\n"
                           "%s %s\n"
                           "%s\n"
                           "wait $!\n"
                           "{\n"
                           "    echo '#include <icuda/before_thrust.h>'\n"
                           "    sed -E %s \"$TMPDIR/unit.cudafe1.cpp\"\n"
                           "    echo '# 1 \"icuda@macros\" 3'\n"
                           "    cat \"$TMPDIR/macros\"\n"
                           "    echo '#include <icuda/after_thrust.h>'\n"
                           "} >\"$TMPDIR/all.h\"\n"
                           "grep -q '^::icuda::device_only();' \"$TMPDIR/all.h\"\n"
                           "grep -q '^{ICUDA_LIBRARY_STUB(' \"$TMPDIR/all.h\"\n"
                           "%s -x c++-header \"$TMPDIR/all.h\" -o \"$5\"\n",
                           steps->settings->str, no_output, options, preprocess, options,
                           steps->commands[NVCC_HOST_TRANSLATE], quoted_edits, compile);
}

char *compiler_thrust_key(Compiler *compiler, const char *includes, int arch) {
    g_autofree char *target = flags_choose_arch(compiler->flags, arch);
    return make_key(compiler, includes, target);
}

bool compiler_has_thrust(Compiler *compiler, const char *includes, int arch) {
    g_autofree char *target = flags_choose_arch(compiler->flags, arch);
    g_autofree char *path = thrust_header_find(compiler, includes, target);
    return path != NULL;
}

bool compiler_await_thrust(Compiler *compiler, const char *includes, int arch, int interrupt_fd) {
    enum { PATIENCE_MS = 5000, LOOK_MS = 20 }; // Other work may be starving it.
    g_autofree char *key = compiler_thrust_key(compiler, includes, arch);
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += LOOK_MS) {
        if (compiler_has_thrust(compiler, includes, arch))
            return true;
        if (precompiler_lacks(compiler->precompiler, key) ||
            process_await(interrupt_fd, -1, LOOK_MS))
            break;
    }
    return false;
}

void compiler_precompile_thrust(Compiler *compiler, const char *includes, int arch) {
    g_autofree char *key = compiler_thrust_key(compiler, includes, arch);
    if (!precompiler_lacks(compiler->precompiler, key))
        return;
    g_autofree char *target = flags_choose_arch(compiler->flags, arch);
    // The job's folder is not known yet, and a relative name would bring in the working folder's.
    g_autoptr(GPtrArray) nvcc = nvcc_command(compiler, "/unit.cu", target);
    g_auto(NvccSteps) steps = {0};
    if (!nvcc_steps_read(&steps, nvcc))
        return;
    g_autofree char *script = write_script(compiler, &steps);
    g_autofree char *text = g_strconcat(NVCC_ONLY, includes, NULL);
    g_autoptr(GPtrArray) command = g_ptr_array_new_with_free_func(g_free);
    COMMAND_ADD(command, "/bin/sh", "-c", script, "sh");
    precompiler_start_urgent(compiler->precompiler, key, text, command);
}
