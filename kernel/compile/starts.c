// How a build is come by: from those that were left, from the cache, or else from its tool.
#include "kernel/compile/build.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"

// Takes `arch`, which may be NULL.
static Build *start_exactly(Compiler *compiler, const BuildKind *kind, const Unit *unit,
                            char *arch) {
    Build *build = build_new(compiler, kind, unit, arch);
    Build *same = left_builds_take(build);
    if (same) {
        build_free(build);
        return same;
    }
    if ((build->record = cache_find(compiler->cache, build->key)))
        return build;
    build->is_drafted = compiler->pass.is_open;
    build->pass = compiler->pass.number;
    left_builds_make_way(build);
    build_begin(build);
    return build;
}

static Build *start_build(Compiler *compiler, const BuildKind *kind, const Unit *unit, int arch) {
    return start_exactly(compiler, kind, unit,
                         arch ? flags_choose_arch(compiler->flags, arch) : NULL);
}

Build *compiler_start_host(Compiler *compiler, const Unit *unit) {
    return start_build(compiler, &host_build, unit, 0);
}

Build *compiler_start_thrust_host(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &thrust_host_build, unit, arch);
}

Build *compiler_start_object(Compiler *compiler, const char *path) {
    g_autoptr(GString) headers = g_string_new(NULL), text = g_string_new(NULL);
    json_auto_t *places = json_object();
    g_autofree char *whole_path = g_canonicalize_filename(path, NULL);
    g_string_printf(text, "#include \"%s\"\n", whole_path);
    places_add(places, whole_path, path, 0);
    return start_build(compiler, g_str_has_suffix(path, ".c") ? &c_object_build : &object_build,
                       &(Unit){headers, text, .places = places}, 0);
}

Build *compiler_start_device(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &device_build, unit, arch);
}

Build *compiler_start_ptx(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &ptx_build, unit, arch);
}

Build *compiler_start_whole(Compiler *compiler, const Unit *unit, int arch, bool is_relocatable) {
    return start_build(compiler, is_relocatable ? &relocatable_nvcc_build : &nvcc_build, unit,
                       arch);
}

bool compiler_has_whole(Compiler *compiler, const Unit *unit, int arch) {
    Build *build = build_new(compiler, &nvcc_build, unit, flags_choose_arch(compiler->flags, arch));
    json_auto_t *record = cache_find(compiler->cache, build->key);
    build_free(build);
    return record != NULL;
}

Build *compiler_start_whole_device(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &nvcc_device_build, unit, arch);
}

Build *compiler_start_own(Compiler *compiler, const char *code, const char *name, int arch) {
    g_autoptr(GString) headers = g_string_new(NULL), text = g_string_new(code);
    json_auto_t *places = json_object(), *names = json_pack("[s*]", name);
    return start_exactly(compiler, &device_build, &(Unit){headers, text, places, .names = names},
                         g_strdup_printf("%d", arch));
}

// PTX for sm_90a assembles for that alone.
Build *compiler_start_assembly(Compiler *compiler, const char *ptx, int arch) {
    g_autoptr(GString) text = g_string_new(ptx);
    g_autofree char *target = g_strdup_printf(".target sm_%d", arch);
    const char *found = strstr(ptx, target), *suffix = found ? found + strlen(target) : "";
    return start_exactly(compiler, assembly_needs_ptxas(ptx) ? &ptxas_build : &assembly_build,
                         &(Unit){.text = text},
                         g_strdup_printf("%d%.*s", arch, (int)strspn(suffix, "af"), suffix));
}

Build *compiler_start_native(Compiler *compiler, const char *code) {
    g_autoptr(GString) text = g_string_new(code);
    json_auto_t *places = json_object();
    return start_exactly(compiler, &native_build, &(Unit){.text = text, .places = places},
                         g_strdup(native_build_level()));
}

Build *compiler_start_preprocess(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &preprocess_build, unit, arch);
}
