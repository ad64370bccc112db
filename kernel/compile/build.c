// A build from its start to its end, whatever its kind: the cache first, then the tool.
#include <errno.h>

#include "kernel/compile/build.h"
#include "kernel/compile/diagnostics.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"

enum { MOST_LEFT = 6 };

static char *compute_key(Build *build) {
    BuildKey *key = build_start_key(build->compiler, build->kind->name);
    g_autofree char *names = json_dumps(build->names, JSON_COMPACT);
    build_key_add(key, build->arch);
    build_key_add(key, names);
    build_key_add(key, build->headers);
    build_key_add(key, build->text);
    build->has_user_includes = build_add_includes(build->compiler, key, build->headers);
    build->has_user_includes |= build_add_includes(build->compiler, key, build->text);
    return build_key_finish(key);
}

void build_leave(Build *build) {
    if (!build_is_under_way(build)) {
        build_cancel(build);
        return;
    }
    g_ptr_array_add(build->compiler->left, build);
}

bool compiler_has_spare_core(const Compiler *compiler) {
    return compiler->left->len < MIN(MAX(g_get_num_processors() / 2, 1), MOST_LEFT);
}

static void store_those_ended(GPtrArray *left) {
    for (guint i = left->len; i-- > 0;) {
        const Build *build = left->pdata[i];
        if (!compiler_pool_has_answered(build->device_tool))
            continue;
        Error ignored = {0}; // Whoever wants it meets the same failure.
        json_decref(build_finish(g_ptr_array_steal_index(left, i), -1, &ignored));
        error_clear(&ignored);
    }
}

// NULL if none has this key.
static Build *take_over(Compiler *compiler, const char *key) {
    for (guint i = 0; i < compiler->left->len; i++) {
        const Build *build = compiler->left->pdata[i];
        if (g_str_equal(build->key, key))
            return g_ptr_array_steal_index(compiler->left, i);
    }
    store_those_ended(compiler->left);
    return NULL;
}

// Takes `arch`, which may be NULL.
static Build *start_exactly(Compiler *compiler, const BuildKind *kind, const Unit *unit,
                            char *arch) {
    Build *build = g_new0(Build, 1);
    build->kind = kind;
    build->compiler = compiler;
    build->headers = unit->headers
                         ? g_strconcat(compiler->flags->definitions->str, unit->headers->str, NULL)
                         : g_strdup("");
    build->text = g_strdup(unit->text->str);
    build->places = json_deep_copy(unit->places);
    build->names = unit->names ? json_deep_copy(unit->names) : json_array();
    build->arch = arch;
    build->key = compute_key(build);
    Build *same = take_over(compiler, build->key);
    if (same) {
        build_cancel(build);
        return same;
    }
    build->record = cache_find(compiler->cache, build->key);
    if (!build->record && (build->scratch = cache_make_scratch(compiler->cache, &build->failure)))
        kind->start(build, &build->failure);
    return build;
}

static Build *start_build(Compiler *compiler, const BuildKind *kind, const Unit *unit, int arch) {
    return start_exactly(compiler, kind, unit,
                         arch ? flags_choose_arch(compiler->flags, arch) : NULL);
}

Build *compiler_start_host(Compiler *compiler, const Unit *unit) {
    return start_build(compiler, &host_build, unit, 0);
}

Build *compiler_start_object(Compiler *compiler, const char *path) {
    g_autoptr(GString) headers = g_string_new(NULL), text = g_string_new(NULL);
    json_auto_t *places = json_object();
    g_autofree char *whole_path = g_canonicalize_filename(path, NULL);
    g_string_printf(text, "#include \"%s\"\n", whole_path);
    places_add(places, whole_path, path, 0);
    return start_build(compiler, g_str_has_suffix(path, ".c") ? &c_object_build : &object_build,
                       &(Unit){headers, text, places, NULL}, 0);
}

Build *compiler_start_device(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &device_build, unit, arch);
}

Build *compiler_start_draft(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &draft_build, unit, arch);
}

Build *compiler_start_whole(Compiler *compiler, const Unit *unit, int arch, bool is_relocatable) {
    return start_build(compiler, is_relocatable ? &relocatable_nvcc_build : &nvcc_build, unit,
                       arch);
}

Build *compiler_start_own(Compiler *compiler, const char *code, const char *name, int arch) {
    g_autoptr(GString) headers = g_string_new(NULL), text = g_string_new(code);
    json_auto_t *places = json_object(), *names = json_pack("[s*]", name);
    return start_exactly(compiler, &device_build, &(Unit){headers, text, places, names},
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

Build *compiler_start_preprocess(Compiler *compiler, const Unit *unit, int arch) {
    return start_build(compiler, &preprocess_build, unit, arch);
}

// Each tool has its own words for a full disk, or none, and may remove what it had written.
static bool blame_full_disk(const Build *build, Error *err) {
    const char *folder = build->plain_scratch ? build->plain_scratch : build->scratch;
    if (err->kind != ERROR_COMPILE)
        return false;
    bool is_over_quota = strstr(err->message, "Disk quota exceeded");
    // The preprocessor may give a later call's errno, and nvcc has removed what it wrote by now.
    if (!is_over_quota && !strstr(err->message, "No space left on device") &&
        !strstr(err->message, "when writing output to") && !scratch_is_full(folder))
        return false;
    g_autofree char *parent = g_path_get_dirname(folder);
    return scratch_report(parent, is_over_quota ? EDQUOT : ENOSPC, err);
}

static bool wait_and_store(Build *build, int interrupt_fd, Error *err) {
    json_auto_t *record = build->kind->wait(build, interrupt_fd, err);
    if (!record)
        return blame_full_disk(build, err);
    // An included file that changed meanwhile may have been read in either state.
    g_autofree char *key = build->has_user_includes ? compute_key(build) : g_strdup(build->key);
    if (!cache_store(build->compiler->cache, g_str_equal(key, build->key) ? key : NULL, record,
                     build->scratch, build->kind->outputs, err))
        return false;
    build->record = json_incref(record);
    return true;
}

// The cache may be deleted under a running build, which then has to start again.
static bool complete(Build *build, int interrupt_fd, Error *err) {
    Error first = {0};
    if (wait_and_store(build, interrupt_fd, &first))
        return true;
    if (first.kind == ERROR_INTERRUPT || g_file_test(build->scratch, G_FILE_TEST_IS_DIR))
        return error_move(err, &first);
    error_clear(&first);
    scratch_remove(build->scratch);
    build->scratch = cache_make_scratch(build->compiler->cache, err);
    return build->scratch && build->kind->start(build, err) &&
           wait_and_store(build, interrupt_fd, err);
}

bool build_is_under_way(const Build *build) {
    return !build->record && !build->failure.kind;
}

bool build_ends_first(const Build *build, const Build *rival, int interrupt_fd) {
    if (!build_is_under_way(build) || !build_is_under_way(rival))
        return !build_is_under_way(build);
    return compiler_pool_answers_first(build->device_tool, rival->device_tool, interrupt_fd);
}

json_t *build_finish(Build *build, int interrupt_fd, Error *err) {
    json_t *result = NULL;
    if (build->failure.kind) {
        error_move(err, &build->failure);
    } else if (build->record || complete(build, interrupt_fd, err)) {
        result = g_steal_pointer(&build->record);
        g_autofree char *warnings =
            diagnostics_warnings(json_get_string(result, "log"), build->places);
        json_object_set_new(result, "warnings", json_text(warnings));
        json_object_del(result, "log");
    }
    build_cancel(build);
    return result;
}

void build_cancel(Build *build) {
    if (!build)
        return;
    watch_end(build->watch, NULL);
    if (build->device_tool)
        compiler_pool_abandon(build->device_tool);
    process_finish(&build->host_tool);
    scratch_remove(build->scratch);
    scratch_remove(build->plain_scratch);
    error_clear(&build->failure);
    json_decref(build->record);
    json_decref(build->places);
    json_decref(build->names);
    g_free(build->headers);
    g_free(build->text);
    g_free(build->arch);
    g_free(build->key);
    g_free(build->precompiled);
    g_free(build);
}
