// A build from its start to its end, whatever its kind.
#include <errno.h>

#include "kernel/compile/build.h"
#include "kernel/compile/diagnostics.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

static char *compute_key(Build *build) {
    BuildKey *key = build_start_key(build->compiler, build->kind->name);
    g_autofree char *names = json_dumps(build->names, JSON_COMPACT);
    build_key_add(key, build->arch);
    build_key_add(key, names);
    build_key_add(key, build->headers);
    build_key_add(key, build->text);
    build_key_add(key, build->thrust);
    if (build->thrust)
        build_add_includes(build->compiler, key, build->thrust);
    build->has_user_includes = build_add_includes(build->compiler, key, build->headers);
    build->has_user_includes |= build_add_includes(build->compiler, key, build->text);
    return build_key_finish(key);
}

Build *build_new(Compiler *compiler, const BuildKind *kind, const Unit *unit, char *arch) {
    Build *build = g_new0(Build, 1);
    build->kind = kind;
    build->compiler = compiler;
    build->headers = unit->headers
                         ? g_strconcat(compiler->flags->definitions->str, unit->headers->str, NULL)
                         : g_strdup("");
    build->text = g_strdup(unit->text->str);
    build->thrust = g_strdup(unit->thrust);
    build->places = json_deep_copy(unit->places);
    build->names = unit->names ? json_deep_copy(unit->names) : json_array();
    build->arch = arch;
    build->is_guess = unit->is_guess;
    build->key = compute_key(build);
    return build;
}

void build_begin(Build *build) {
    if ((build->scratch = cache_make_scratch(build->compiler->cache, &build->failure)))
        build->kind->start(build, &build->failure);
    watch_set_draft(build->watch, build->is_drafted);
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

bool build_store(Build *build, int interrupt_fd, Error *err) {
    json_auto_t *record = build->unstored ? g_steal_pointer(&build->unstored)
                                          : build->kind->wait(build, interrupt_fd, err);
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
    if (build_store(build, interrupt_fd, &first))
        return true;
    if (first.kind == ERROR_INTERRUPT || g_file_test(build->scratch, G_FILE_TEST_IS_DIR))
        return error_move(err, &first);
    error_clear(&first);
    scratch_remove(build->scratch);
    build->scratch = cache_make_scratch(build->compiler->cache, err);
    return build->scratch && build->kind->start(build, err) &&
           build_store(build, interrupt_fd, err);
}

bool build_is_under_way(const Build *build) {
    return !build->record && !build->unstored && !build->failure.kind;
}

bool build_ends_first(const Build *build, const Build *rival, int interrupt_fd) {
    if (!build_is_under_way(build) || !build_is_under_way(rival))
        return !build_is_under_way(build);
    return compiler_pool_answers_first(build->device_tool, rival->device_tool, interrupt_fd);
}

json_t *build_word_result(const Build *build, json_t *record) {
    g_autofree char *warnings = diagnostics_warnings(json_get_string(record, "log"), build->places);
    json_object_set_new(record, "warnings", json_text(warnings));
    json_object_del(record, "log");
    return record;
}

json_t *build_await(Build *build, int interrupt_fd, Error *err) {
    json_t *result = NULL;
    if (build->failure.kind)
        error_move(err, &build->failure);
    else if (build->record || complete(build, interrupt_fd, err))
        result = build_word_result(build, g_steal_pointer(&build->record));
    build_free(build);
    return result;
}

void build_free(Build *build) {
    watch_end(build->watch, NULL);
    if (build->device_tool)
        compiler_pool_abandon(build->device_tool);
    process_finish(&build->host_tool);
    scratch_remove(build->scratch);
    scratch_remove(build->plain_scratch);
    error_clear(&build->failure);
    json_decref(build->record);
    json_decref(build->unstored);
    json_decref(build->places);
    json_decref(build->names);
    g_free(build->headers);
    g_free(build->text);
    g_free(build->thrust);
    g_free(build->arch);
    g_free(build->key);
    g_free(build->precompiled);
    g_free(build);
}
