#include "kernel/magics/tune/tune.h"

#include "kernel/display/bundle.h"
#include "kernel/display/rate_figures.h"
#include "kernel/display/tuning.h"
#include "kernel/display/tuning_rows.h"
#include "kernel/magics/tune/tune_variants.h"
#include "kernel/notebook/prebuild.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

enum { PROGRESS_INTERVAL_US = 100000 };

typedef struct {
    const Request *request;
    const TuneLine *line;
    const GPtrArray *variants;
    const char *checkpoint; // Its path.
    json_t *results;
    const Variant *reference; // The first that worked at this size, or NULL.
    bool has_answer;          // The worker holds the reference's.
    bool any_works, on_cpu;
    Error first_failure;
    gint64 shown_at_us, compile_us;
} Sweep;

static void show_progress(Sweep *sweep, const char *stage, unsigned done) {
    sweep->shown_at_us = g_get_monotonic_time();
    json_t *bundle = tuning_progress(stage, done, sweep->variants->len);
    bundle_set_figures(bundle, "tune_compile_s", json_real((double)sweep->compile_us / 1e6));
    frontend_show(&sweep->request->frontend, bundle, false, "%%tune");
}

static void note_progress(Sweep *sweep, const char *stage, unsigned done) {
    if (g_get_monotonic_time() - sweep->shown_at_us >= PROGRESS_INTERVAL_US)
        show_progress(sweep, stage, done);
}

static void note_compiled(void *sweep, unsigned done) {
    note_progress(sweep, "compiling", done);
}

static bool compile_all(Sweep *sweep, Error *err) {
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    FOR_EACH (Variant, variant, sweep->variants)
        g_ptr_array_add(cells, &variant->body);
    gint64 start_us = g_get_monotonic_time();
    bool ok = prebuild(sweep->request, cells, note_compiled, sweep, err);
    sweep->compile_us = g_get_monotonic_time() - start_us;
    return ok;
}

static const char *status_of(ErrorKind kind) {
    switch (kind) {
    case ERROR_COMPILE:
        return "does not compile";
    case ERROR_LAUNCH:
        return "cannot launch";
    case ERROR_INVALID_ACCESS:
    case ERROR_DATA_RACE:
    case ERROR_UNINITIALIZED_READ:
        return "memory error";
    case ERROR_HOST_CRASH:
        return "crashed";
    case ERROR_MISMATCH:
        return "wrong answer";
    default:
        return "failed";
    }
}

static json_t *add_result(Sweep *sweep, const Variant *variant, const char *status) {
    json_t *params = json_object();
    FOR_EACH (const TuneParameter, parameter, sweep->line->parameters)
        json_object_set_new(
            params, parameter->name,
            json_text(tune_line_value(sweep->line, variant->combination, parameter->name)));
    json_t *result = json_pack("{s:o, s:n, s:s}", "params", params, "median_us", "status", status);
    const TuneSize *size = tune_line_size(sweep->line, variant->combination);
    if (size)
        json_object_set_new(result, "size", json_real(size->value));
    json_array_append_new(sweep->results, result);
    return result;
}

static void add_success(Sweep *sweep, const Variant *variant, const TrialResult *trial) {
    sweep->any_works = true;
    sweep->on_cpu = trial->times.on_cpu;
    sweep->reference = sweep->reference ? sweep->reference : variant;
    json_t *result = add_result(sweep, variant, "ok");
    json_object_update_new(result,
                           json_pack("{s:f, s:f, s:s*}", "median_us", trial->times.median_us,
                                     "noise", trial->times.noise, "remark", trial->remark));
    rate_figures_add(result, &trial->rates, trial->times.median_us);
}

// What a variant took down with the worker is the user's to know in full.
static void add_failure(Sweep *sweep, const Variant *variant, const Error *failure) {
    json_t *result = add_result(sweep, variant, status_of(failure->kind));
    g_autofree char *headline = error_headline(failure);
    json_object_set_new(result, "reason", json_text(headline));
    json_object_set_new(result, "error", json_string(error_name(failure->kind)));
    g_autofree char *label = tuning_label(result, NULL);
    if (failure->has_losses)
        frontend_printf(&sweep->request->frontend, STREAM_STDERR, "%s: %s\n", label,
                        failure->message);
    if (!sweep->first_failure.kind)
        error_set(&sweep->first_failure, failure->kind, "no variant works; with %s: %s", label,
                  failure->message);
}

static bool run_variant(Sweep *sweep, const Variant *variant, Answer *answer, Error *err) {
    Request muted = *sweep->request;
    muted.frontend.write = NULL;
    muted.frontend.show = NULL;
    RandomKey key = muted.notebook->random_key;
    bool ok = run_trial(&muted, &variant->body,
                        (TrialOptions){!sweep->has_answer, sweep->line->rtol, sweep->line->atol},
                        answer, err);
    muted.notebook->random_key = key;
    sweep->has_answer |= ok;
    return ok;
}

// A variant may have ended the worker halfway through its writes.
static bool recover(Sweep *sweep, bool is_last, Error *err) {
    Request steady = *sweep->request;
    steady.frontend.interrupt_fd = -1; // Copying may outlast the second that an interrupt allows.
    g_auto(Answer) answer = {0};
    bool ok = request_ask(&steady, &(Ask){ASK_TUNE_RECOVER, .tune = {sweep->checkpoint, is_last}},
                          &answer, err);
    sweep->has_answer &= !answer.was_replaced;
    return ok;
}

// False only if the sweep cannot go on.
static bool try_variant(Sweep *sweep, const Variant *variant, Error *err) {
    if (sweep->reference && tune_line_size(sweep->line, sweep->reference->combination) !=
                                tune_line_size(sweep->line, variant->combination)) {
        sweep->reference = NULL;
        sweep->has_answer = false;
    }
    if (sweep->reference && !sweep->has_answer && !run_variant(sweep, sweep->reference, NULL, err))
        return false;
    Error failure = {0};
    g_auto(Answer) answer = {0};
    if (run_variant(sweep, variant, &answer, &failure)) {
        add_success(sweep, variant, &answer.run);
        return true;
    }
    if (failure.kind == ERROR_INTERRUPT)
        return error_move(err, &failure);
    add_failure(sweep, variant, &failure);
    error_clear(&failure);
    return recover(sweep, false, err);
}

static bool try_all(Sweep *sweep, Error *err) {
    bool ok = true;
    for (guint i = 0; ok && i < sweep->variants->len; i++) {
        note_progress(sweep, "timing", i);
        ok = frontend_interrupted(&sweep->request->frontend)
                 ? error_set(err, ERROR_INTERRUPT, "the sweep was interrupted")
                 : try_variant(sweep, sweep->variants->pdata[i], err);
    }
    return recover(sweep, true, err) && ok;
}

static bool try_all_with_checkpoint(Sweep *sweep, Error *err) {
    char *folder = scratch_make(NULL, err);
    if (!folder)
        return false;
    g_autofree char *path = g_build_filename(folder, "arrays", NULL);
    sweep->checkpoint = path;
    bool ok = request_ask(sweep->request, &(Ask){ASK_TUNE_BEGIN, .tune.file = path}, NULL, err) &&
              try_all(sweep, err);
    scratch_remove(folder);
    return ok;
}

static void report(Sweep *sweep) {
    unsigned tried = (unsigned)json_array_size(sweep->results);
    g_autofree char *stage =
        g_strdup_printf("tried; compiling took %.1f s", (double)sweep->compile_us / 1e6);
    show_progress(sweep, stage, tried);
    if (tried > 0)
        tuning_show(&sweep->request->frontend,
                    &(Tuning){sweep->results, sweep->line->over ? sweep->line->over->name : NULL,
                              sweep->variants->len - tried, sweep->on_cpu});
}

bool tune_run(const Request *request, const char *arguments, const char *text, Error *err) {
    g_auto(TuneLine) line = {0};
    if (!tune_line_parse(&line, arguments, err))
        return false;
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_autoptr(GPtrArray) variants = tune_variants_read(request, &line, cell, text, err);
    if (!variants)
        return false;
    json_auto_t *results = json_array();
    Sweep sweep = {.request = request, .line = &line, .variants = variants, .results = results};
    bool ok = compile_all(&sweep, err) && try_all_with_checkpoint(&sweep, err);
    report(&sweep);
    if (ok && !sweep.any_works)
        return error_move(err, &sweep.first_failure);
    error_clear(&sweep.first_failure);
    return ok;
}
