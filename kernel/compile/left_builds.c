// The builds that nobody is waiting for: those that were started ahead of need, and those of
// drafts. Whoever starts the same build takes one over. A draft's files stay out of the cache until
// then.
#include "kernel/compile/build.h"
#include "runtime/shared/json.h"

enum { MOST_UNDER_WAY = 6, MOST_DRAFTED = 16 };

void build_leave(Build *build) {
    if (build_is_under_way(build) || build->is_drafted)
        g_ptr_array_add(build->compiler->left, build);
    else
        build_free(build);
}

bool compiler_has_spare_core(const Compiler *compiler) {
    guint under_way = 0;
    for (guint i = 0; i < compiler->left->len; i++)
        under_way += build_is_under_way(compiler->left->pdata[i]);
    return under_way < MIN(MAX(g_get_num_processors() / 2, 1), MOST_UNDER_WAY);
}

static bool has_ended(const Build *build) {
    return build->device_tool ? compiler_pool_has_answered(build->device_tool)
                              : process_has_ended(&build->host_tool);
}

bool build_would_wait(const Build *build) {
    return build_is_under_way(build) && !has_ended(build);
}

// Whether a drafted build has just ended.
static bool settle(Build *build) {
    if (!build_is_under_way(build) || !has_ended(build))
        return false;
    build->unstored = build->kind->wait(build, -1, &build->failure);
    return true;
}

static void store_those_ended(GPtrArray *left) {
    for (guint i = left->len; i-- > 0;) {
        const Build *build = left->pdata[i];
        if (build->is_drafted || !has_ended(build))
            continue;
        Error ignored = {0}; // Whoever wants it meets the same failure.
        json_decref(build_await(g_ptr_array_steal_index(left, i), -1, &ignored));
        error_clear(&ignored);
    }
}

// False if a cell had better start it again: a draft has lower limits, and its files may have gone.
static bool adopt(Build *build) {
    settle(build);
    build->is_drafted = false;
    watch_set_draft(build->watch, false);
    return !build->failure.kind && (!build->unstored || build_store(build, -1, &build->failure));
}

Build *left_builds_take(const Build *wanted) {
    Compiler *compiler = wanted->compiler;
    for (guint i = 0; i < compiler->left->len; i++) {
        Build *build = compiler->left->pdata[i];
        if (!g_str_equal(build->key, wanted->key))
            continue;
        g_ptr_array_steal_index(compiler->left, i);
        json_decref(build->places);
        build->places = json_incref(wanted->places);
        build->pass = compiler->pass.number;
        if (!build->is_drafted || compiler->pass.is_open || adopt(build))
            return build;
        build_free(build);
        break;
    }
    store_those_ended(compiler->left);
    return NULL;
}

// Drafts

static bool is_twin(const BuildKind *kind) {
    return kind == &assembly_build || kind == &ptxas_build;
}

// Whether `next`, or with NULL the running of a cell, may come before the use of such a build.
static bool may_precede(const BuildKind *next, const BuildKind *drafted) {
    if (next == &preprocess_build)
        return drafted != next;
    if (next == &host_build)
        return drafted == &device_build || is_twin(drafted);
    return is_twin(drafted) && next != &device_build;
}

static void stop_drafts(Compiler *compiler, const BuildKind *next) {
    for (guint i = compiler->left->len; i-- > 0;) {
        Build *build = compiler->left->pdata[i];
        bool is_wanted = compiler->pass.is_open && build->pass == compiler->pass.number;
        if (build->is_drafted && !is_wanted && !settle(build) && build_is_under_way(build) &&
            !may_precede(next, build->kind))
            build_free(g_ptr_array_steal_index(compiler->left, i));
    }
}

void left_builds_make_way(const Build *build) {
    stop_drafts(build->compiler, build->kind);
}

void compiler_stop_drafts(Compiler *compiler) {
    stop_drafts(compiler, NULL);
}

static json_t *glance(Build *build, Error *err) {
    settle(build);
    build_leave(build);
    if (build_is_under_way(build)) {
        build->compiler->pass.has_waited = true;
        error_set(err, ERROR_INTERRUPT, "the draft is still compiling");
        return NULL;
    }
    if (build->failure.kind) {
        error_set(err, build->failure.kind, "%s", build->failure.message);
        return NULL;
    }
    json_t *record = json_copy(build->unstored);
    for (const char *const *name = build->kind->outputs; *name; name++)
        json_object_set_new(record, *name, json_sprintf("%s/%s", build->scratch, *name));
    return build_word_result(build, record);
}

json_t *build_finish(Build *build, int interrupt_fd, Error *err) {
    return build->is_drafted ? glance(build, err) : build_await(build, interrupt_fd, err);
}

void build_cancel(Build *build) {
    if (build && build->is_drafted)
        build_leave(build); // The next pass may want it.
    else if (build)
        build_free(build);
}

void compiler_begin_pass(Compiler *compiler) {
    compiler->pass.is_open = true;
    compiler->pass.has_waited = false;
    compiler->pass.number++;
}

bool compiler_end_pass(Compiler *compiler) {
    guint kept = 0;
    for (guint i = compiler->left->len; i-- > 0;) {
        Build *build = compiler->left->pdata[i];
        if (!build->is_drafted || build->pass == compiler->pass.number)
            continue;
        if (build_is_under_way(build) || ++kept > MOST_DRAFTED)
            build_free(g_ptr_array_steal_index(compiler->left, i));
    }
    compiler->pass.is_open = false;
    return !compiler->pass.has_waited;
}

DraftProgress compiler_draft_progress(Compiler *compiler) {
    DraftProgress progress = DRAFT_IDLE;
    for (guint i = 0; i < compiler->left->len; i++) {
        Build *build = compiler->left->pdata[i];
        if (build->is_drafted && settle(build))
            progress = DRAFT_ADVANCED;
        else if (build->is_drafted && build_is_under_way(build))
            progress = MAX(progress, DRAFT_BUSY);
    }
    return progress;
}
