#include "kernel/magics/tune/tune.h"

#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/display/tuning.h"
#include "kernel/magics/tune/tune_variants.h"
#include "kernel/notebook/prebuild.h"
#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

enum { PROGRESS_INTERVAL_US = 100000 };

typedef struct {
    const Request *request;
    const TuneLine *line;
    const GPtrArray *variants;
    json_t *backup; // See runtime/worker/measure/backup.h.
    json_t *results;
    const Variant *reference; // The first that worked, or NULL.
    bool has_answer;          // The worker holds the reference's.
    bool on_cpu;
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
    json_array_append_new(sweep->results, result);
    return result;
}

// What a variant took down with the worker is the user's to know in full.
static void add_failure(Sweep *sweep, const Variant *variant, const Error *failure) {
    json_t *result = add_result(sweep, variant, status_of(failure->kind));
    g_autofree char *headline = g_strndup(failure->message, strcspn(failure->message, "\n"));
    json_object_set_new(result, "reason", json_text(headline));
    json_object_set_new(result, "error", json_string(error_name(failure->kind)));
    g_autofree char *label = tuning_label(result);
    if (strstr(failure->message, "\n  Lost"))
        frontend_printf(&sweep->request->frontend, STREAM_STDERR, "%s: %s\n", label,
                        failure->message);
    if (!sweep->first_failure.kind)
        error_set(&sweep->first_failure, failure->kind, "no variant works; with %s: %s", label,
                  failure->message);
}

static json_t *run_variant(Sweep *sweep, const Variant *variant, Error *err) {
    const Request *request = sweep->request;
    json_t *trial = json_pack("{s:b, s:f, s:f}", "is_reference", !sweep->has_answer, "rtol",
                              sweep->line->rtol, "atol", sweep->line->atol);
    RandomKey key = request->notebook->random_key;
    Request muted = *request;
    muted.frontend.write = NULL;
    muted.frontend.show = NULL;
    json_t *timing = run_trial(&muted, &variant->body, trial, err);
    request->notebook->random_key = key;
    sweep->has_answer |= timing != NULL;
    return timing;
}

// Copying memory may outlast the second after which an interrupt ends the worker.
static json_t *ask_to_the_end(const Request *request, json_t *message, Error *err) {
    Request steady = *request;
    steady.frontend.interrupt_fd = -1;
    return request_ask(&steady, message, err);
}

// A variant may have ended the worker halfway through its writes.
static bool recover(Sweep *sweep, bool is_last, Error *err) {
    json_t *message = json_pack("{s:s, s:O, s:b}", "type", "tune_recover", "backup", sweep->backup,
                                "is_last", is_last);
    json_auto_t *answer = ask_to_the_end(sweep->request, message, err);
    sweep->has_answer &= !json_get_bool(answer, "was_replaced");
    return answer != NULL;
}

// False only if the sweep cannot go on.
static bool try_variant(Sweep *sweep, const Variant *variant, Error *err) {
    if (sweep->reference && !sweep->has_answer) {
        json_auto_t *again = run_variant(sweep, sweep->reference, err);
        if (!again)
            return false;
    }
    Error failure = {0};
    json_auto_t *timing = run_variant(sweep, variant, &failure);
    if (timing) {
        sweep->on_cpu = json_get_bool(timing, "on_cpu");
        sweep->reference = sweep->reference ? sweep->reference : variant;
        json_object_del(timing, "on_cpu");
        json_object_update(add_result(sweep, variant, "ok"), timing);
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

static bool try_all_with_backup(Sweep *sweep, Error *err) {
    char *folder = scratch_make(NULL, err);
    if (!folder)
        return false;
    g_autofree char *path = g_build_filename(folder, "arrays", NULL);
    sweep->backup =
        request_ask(sweep->request,
                    json_pack("{s:s, s:o}", "type", "tune_begin", "file", json_text(path)), err);
    bool ok = sweep->backup && try_all(sweep, err);
    json_decref(sweep->backup);
    scratch_remove(folder);
    return ok;
}

static void report(Sweep *sweep) {
    unsigned tried = (unsigned)json_array_size(sweep->results);
    g_autofree char *stage =
        g_strdup_printf("tried; compiling took %.1f s", (double)sweep->compile_us / 1e6);
    show_progress(sweep, stage, tried);
    if (tried > 0)
        frontend_display(
            &sweep->request->frontend,
            tuning_results(sweep->results, sweep->variants->len - tried, sweep->on_cpu));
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
    bool ok = compile_all(&sweep, err) && try_all_with_backup(&sweep, err);
    report(&sweep);
    if (ok && !sweep.reference)
        return error_move(err, &sweep.first_failure);
    error_clear(&sweep.first_failure);
    return ok;
}
