// The compiler as a whole: its parts and its flags. starts.c starts the builds.
#include "kernel/compile/build.h"

Compiler *compiler_new(const Toolkit *toolkit) {
    Compiler *compiler = g_new0(Compiler, 1);
    compiler->toolkit = toolkit;
    compiler->flags = flags_parse((const char *[]){NULL}, NULL);
    compiler->cache = cache_new();
    compiler->nvrtc_pool = compiler_pool_new(compiler->cache);
    compiler->assembler_pool = compiler_pool_new(compiler->cache);
    compiler->left = g_ptr_array_new();
    compiler->watchdog = watchdog_new();
    compiler->precompiler = precompiler_new(compiler->cache, compiler->watchdog);
    compiler->own_headers = process_sibling_path("include");
    return compiler;
}

void compiler_free(Compiler *compiler) {
    if (!compiler)
        return;
    precompiler_free(compiler->precompiler);
    while (compiler->left->len)
        build_free(g_ptr_array_steal_index(compiler->left, 0));
    g_ptr_array_unref(compiler->left);
    compiler_pool_free(compiler->nvrtc_pool);
    compiler_pool_free(compiler->assembler_pool);
    watchdog_free(compiler->watchdog);
    cache_free(compiler->cache);
    flags_free(compiler->flags);
    g_free(compiler->own_headers);
    g_free(compiler->identity);
    installed_headers_free(compiler->installed);
    g_free(compiler);
}

void compiler_warm(Compiler *compiler, unsigned nvrtc_count, bool assembles) {
    device_build_warm(compiler, nvrtc_count);
    if (assembles)
        assembly_build_warm(compiler);
    host_build_warm(compiler);
}

bool compiler_set_flags(Compiler *compiler, const char *const *flags, Error *err) {
    Flags *parsed = flags_parse(flags, err);
    if (!parsed)
        return false;
    flags_free(compiler->flags);
    compiler->flags = parsed;
    return true;
}

const char *const *compiler_flags(const Compiler *compiler) {
    return (const char *const *)compiler->flags->given;
}

const char *compiler_definitions(const Compiler *compiler) {
    return compiler->flags->definitions->str;
}

const char *const *compiler_include_folders(const Compiler *compiler) {
    return flags_list(compiler->flags->include_folders);
}
