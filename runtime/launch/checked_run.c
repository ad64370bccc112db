#include "runtime/launch/checked_run.h"

#include <string.h>

#include "runtime/base/text.h"
#include "runtime/check/activity.h"
#include "runtime/check/level.h"
#include "runtime/check/pause.h"
#include "runtime/check/rehearsal.h"
#include "runtime/full_check/full.h"
#include "runtime/launch/gate.h"
#include "runtime/launch/registry.h"
#include "runtime/launch/timing.h"
#include "runtime/launch/turn.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/red_zones.h"

// This much of the wait for its turn is the check's own cost, which a loop without checks would
// hide. The rest is the cell's work.
enum { LATENCY_US = 10 };

// A device that interprets PTX bounds every global access itself, and a twin slows it severalfold.
enum { INTERPRETED_BIG_THREADS = 1 << 16, INTERPRETED_COPY_BYTES = 256 << 20 };

// How long a rehearsal may take, where it has a limit.
static const double brief_limit_s = 0.1, limit_s = 1, full_limit_factor = 10;

typedef struct {
    LoadedKernel *kernel;
    const DeviceLaunch *launch;
    const CheckRequest *request;
    const Device *device;
    bool is_full;
    bool is_alone; // Nothing else is using the devices.
    bool is_paused;
    bool reaches_pinned, reaches_managed;
    Rehearsal rehearsal;
    CheckResult result;
} Check;

static cudaError_t start(LoadedKernel *kernel, const DeviceLaunch *launch, Coverage coverage) {
    full_note_applied(kernel->parameter_bytes, launch->arguments);
    return kernel->ours ? device_if_open()->launch(launch)
                        : timing_launch(kernel, launch, coverage);
}

cudaError_t checked_run_plainly(LoadedKernel *kernel, const DeviceLaunch *launch,
                                const char *obstacle) {
    return start(kernel, launch, (Coverage){false, obstacle});
}

// Clocks

static void pause_clocks(Check *check) {
    pause_begin();
    check->is_paused = true;
}

static void resume_clocks(Check *check) {
    if (!check->is_paused)
        return;
    pause_mark_end(check->launch->stream);
    check->result.spent_us += pause_end_us();
    check->is_paused = false;
}

// What the launch may write

static void add_address(Check *check, uint64_t address, bool is_written) {
    const Allocation *allocation = memory_find(address);
    if (!allocation)
        return;
    check->reaches_pinned |= allocation->kind == ALLOCATION_PINNED;
    check->reaches_managed |= allocation->kind == ALLOCATION_MANAGED;
    if (is_written && allocation->kind != ALLOCATION_PINNED &&
        !g_ptr_array_find(check->rehearsal.writable, allocation, NULL))
        g_ptr_array_add(check->rehearsal.writable, (void *)allocation);
}

static void guess_writable(Check *check) {
    const GArray *sizes = check->kernel->parameter_bytes, *variables = check->kernel->variables;
    for (guint i = 0; sizes && i < sizes->len; i++) {
        uint64_t word;
        for (size_t at = 0; at + sizeof word <= g_array_index(sizes, size_t, i);
             at += sizeof word) {
            memcpy(&word, (const char *)check->launch->arguments[i] + at, sizeof word);
            add_address(check, word, !parameter_set_has(check->kernel->read_only, i));
        }
    }
    for (guint i = 0; i < variables->len; i++)
        add_address(check, g_array_index(variables, uint64_t, i), true);
}

// Reports

static void add_launch_place(const Check *check, Error *err) {
    g_autofree char *place = running_describe(check->request->site);
    if (!place)
        return;
    const char *end = strstr(err->message, " in all\n");
    end = end ? end + strlen(" in all") : NULL;
    if (!end && g_str_has_suffix(err->message, " in all"))
        end = err->message + strlen(err->message);
    if (!end) {
        error_add_line(err, "  launched at %s", place);
        return;
    }
    g_autofree char *message = g_steal_pointer(&err->message);
    error_set(err, err->kind, "%.*s; launched at %s%s", (int)(end - message), message, place, end);
}

static void report(Check *check, bool is_undone, Error *err) {
    check->result.is_settled = true;
    if (check->kernel->ours) // The report has the %array line, and that array is not kept.
        return;
    add_launch_place(check, err);
    if (is_undone)
        error_add_line(err, "  The launch was not applied: your arrays are as they were.");
    else
        error_add_line(err, "  The launch could not be undone: what else it wrote has been kept.");
}

static void report_interrupt(Check *check, bool is_undone, Error *err) {
    error_set(err, ERROR_INTERRUPT, "the cell was interrupted while %s was running",
              text_kernel_title(check->kernel->limits.name));
    report(check, is_undone, err);
}

static Coverage coverage_of(const Check *check) {
    const char *instruction = twin_traits(check->rehearsal.twin)->unchecked;
    if (check->result.was_cut_short)
        return (Coverage){true, "its check was ended early"};
    g_autofree char *gap = instruction ? g_strdup_printf("%s is not checked", instruction) : NULL;
    return (Coverage){true, g_intern_string(gap)};
}

// Running

static bool is_interpreted_by_default(const Check *check) {
    return check->device->interprets_ptx && !check->is_full;
}

static bool is_too_big_to_interpret_twice(const Check *check) {
    dim3 grid = check->launch->grid, block = check->launch->block;
    double threads = (double)grid.x * grid.y * grid.z * block.x * block.y * block.z;
    return is_interpreted_by_default(check) && threads > INTERPRETED_BIG_THREADS;
}

static double rehearsal_limit_s(const Check *check) {
    bool has_partner = check->reaches_pinned || activity_stream_count() > 0;
    if (check->kernel->habits.may_wait)
        return (has_partner ? brief_limit_s : limit_s) * (check->is_full ? full_limit_factor : 1);
    if (!is_interpreted_by_default(check))
        return 0;
    return is_too_big_to_interpret_twice(check) ? brief_limit_s : limit_s;
}

// Behind a gate, the kernel starts as the pause ends, as promptly as it would in a busy stream. A
// gate takes a trip to another thread, so a launch that nothing times has none.
static void start_kernel(Check *check) {
    snapshot_wait_for_quiet();
    bool is_timed = pause_is_watched() ||
                    (!check->kernel->ours && timing_samples_next(check->kernel, check->launch));
    Gate gate = is_timed ? gate_close(check->launch->stream) : 0;
    pause_mark_end(check->launch->stream);
    check->result.status = start(check->kernel, check->launch, coverage_of(check));
    gate_open(gate);
    check->result.spent_us += pause_end_us();
    check->is_paused = false;
    check->result.is_settled = true;
}

// The device found what the rehearsal had not come to. The whole twin can tell more, and the launch
// can still be undone. If it finds nothing, the kernel is started again to have its fault.
static void explain_fault(Check *check, Error *err) {
    if (!rehearsal_undo_fault(&check->rehearsal))
        return;
    timing_retract(check->kernel, check->launch);
    check->rehearsal.limit_s = 0;
    RehearsalOutcome outcome = rehearsal_run(&check->rehearsal, err);
    if (outcome == REHEARSAL_FINDING)
        report(check, !check->rehearsal.has_grown, err);
    else
        check->result.is_settled = false;
}

static void start_after_cut(Check *check, Error *err) {
    check->result.was_cut_short = true;
    bool watches = is_interpreted_by_default(check) && !check->kernel->habits.may_wait &&
                   activity_stream_count() <= 1;
    if (!watches)
        rehearsal_clear(&check->rehearsal);
    start_kernel(check);
    if (watches && !check->result.status &&
        check->device->stream_synchronize(check->launch->stream))
        explain_fault(check, err);
}

static bool means_never_started(cudaError_t status) {
    return status == cudaErrorLaunchOutOfResources || status == cudaErrorMemoryAllocation ||
           status == cudaErrorCooperativeLaunchTooLarge || status == cudaErrorInvalidValue;
}

// The host waits for a twin, so it cannot take the place of a kernel that waits for the host.
static bool twin_can_stand_in(const Check *check) {
    return !check->kernel->habits.may_wait &&
           !twin_traits(check->rehearsal.twin)->uses_function_pointers &&
           !is_too_big_to_interpret_twice(check);
}

static void note_obstacle(Check *check, Error *reason) {
    g_autofree char *headline = g_strndup(reason->message, strcspn(reason->message, "\n"));
    check->result.obstacle = g_intern_string(headline);
    error_clear(reason);
}

static bool load_twin(Check *check, TwinForm form) {
    Error reason = {0};
    if (twin_load(check->rehearsal.twin, form, &reason))
        return true;
    note_obstacle(check, &reason);
    return false;
}

static void run_twin_instead(Check *check, Error *err) {
    Twin *twin = check->rehearsal.twin;
    if (!twin_can_stand_in(check)) {
        check->result.obstacle = "it could not be rehearsed";
        return;
    }
    rehearsal_clear(&check->rehearsal);
    if (!load_twin(check, TWIN_THOROUGH))
        return;
    resume_clocks(check);
    gint64 began = g_get_monotonic_time();
    TwinResult result =
        twin_run(twin, check->launch, &(TwinOptions){.should_stop = rehearsal_is_interrupted}, err);
    int64_t took_us = g_get_monotonic_time() - began;
    check->result.spent_us += took_us;
    full_note_applied(check->kernel->parameter_bytes, check->launch->arguments);
    if (result.verdict == TWIN_FINDING) {
        report(check, false, err);
    } else if (result.verdict == TWIN_STOPPED) {
        report_interrupt(check, false, err);
    } else if (result.verdict == TWIN_FAILED) {
        error_clear(err);
        check->result.is_settled = !means_never_started(result.status);
        check->result.status = result.status;
    } else {
        check->result.is_settled = check->result.is_checked = true;
        if (!check->kernel->ours)
            timing_add_twin(check->kernel, check->launch, coverage_of(check), (float)took_us);
    }
}

static void rehearse(Check *check, Error *err) {
    if (!load_twin(check, twin_quickest_form(check->rehearsal.twin)))
        return;
    RehearsalOutcome outcome = rehearsal_run(&check->rehearsal, err);
    if (outcome == REHEARSAL_FINDING) {
        report(check, true, err);
    } else if (outcome == REHEARSAL_FAULT) {
        check->result.is_settled = true;
        check->result.status = check->rehearsal.status;
    } else if (running_interrupted()) {
        report_interrupt(check, true, err);
    } else if (outcome == REHEARSAL_CLEAN) {
        check->result.is_checked = true;
        rehearsal_clear(&check->rehearsal);
        start_kernel(check);
    } else if (outcome == REHEARSAL_CUT_SHORT) {
        start_after_cut(check, err);
    } else if (outcome == REHEARSAL_IRREVERSIBLE) {
        run_twin_instead(check, err);
    }
}

// A rehearsal would move managed pages to the device ahead of time, and the host may be watching
// them. So they are saved only for a twin that cannot take the kernel's place.
static void run_check(Check *check, Error *err) {
    const TwinTraits *traits = twin_traits(check->rehearsal.twin);
    Rehearsal *rehearsal = &check->rehearsal;
    guess_writable(check);
    rehearsal->most_bytes = is_interpreted_by_default(check) ? INTERPRETED_COPY_BYTES : UINT64_MAX;
    rehearsal->limit_s = rehearsal_limit_s(check);
    rehearsal->saves_managed = !twin_can_stand_in(check);
    if (check->is_alone && !check->kernel->ours && !traits->uses_heap &&
        !traits->writes_unchecked && (rehearsal->saves_managed || !check->reaches_managed))
        rehearse(check, err);
    else
        run_twin_instead(check, err);
}

static Twin *get_twin(Check *check) {
    Error reason = {0};
    TwinSource source = registry_twin_source(check->kernel);
    source.cooperative = check->launch->cooperative;
    Twin *twin = twin_get(&source, check->is_full ? &full_analysis : NULL, &reason);
    json_decref(source.places);
    if (!twin)
        note_obstacle(check, &reason);
    return twin;
}

CheckResult checked_run(const CheckRequest *request, Error *err) {
    g_autoptr(GPtrArray) writable = g_ptr_array_new();
    Check check = {.kernel = request->kernel,
                   .launch = request->launch,
                   .request = request,
                   .device = device_if_open(),
                   .is_full = check_level() == CHECK_FULL,
                   .rehearsal = {.launch = request->launch, .writable = writable},
                   .result.obstacle = "its checked copy could not run"};
    activity_claim();
    gint64 began = g_get_monotonic_time();
    Turn turn = turn_wait(request);
    if (turn != TURN_MISSED) {
        check.is_alone = turn == TURN_ALONE;
        check.result.spent_us = MIN(g_get_monotonic_time() - began, LATENCY_US);
        pause_clocks(&check);
        if (!check.device->interprets_ptx)
            red_zones_paint(check.launch->stream);
        if ((check.rehearsal.twin = get_twin(&check)))
            run_check(&check, err);
        rehearsal_clear(&check.rehearsal);
        resume_clocks(&check);
    } else {
        check.result.spent_us = g_get_monotonic_time() - began;
        check.result.obstacle = "other work was under way";
    }
    activity_release();
    return check.result;
}
