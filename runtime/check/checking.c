#include "runtime/check/checking.h"

#include <driver_types.h>

#include "runtime/base/running.h"
#include "runtime/check/check_clock.h"
#include "runtime/check/profile/profile.h"
#include "runtime/check/screen.h"
#include "runtime/check/spots.h"
#include "runtime/check/stores.h"
#include "runtime/check/survey.h"
#include "runtime/check/twin_memory.h"
#include "runtime/check/twin_run.h"
#include "runtime/check/verdicts.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/red_zones.h"
#include "runtime/shared/error.h"
#include "runtime/shared/text.h"

// Suspects. The launches that no check covers, which red zones watch instead. One thread at a time
// may call these.

enum { SHOWN = 4 };

static GQueue names; // Interned.

static void suspects_begin_cell(void) {
    if (this_cell.check == CHECK_OFF)
        red_zones_abandon();
    g_queue_clear(&names);
}

// Such a launch is about to be queued. `symbol` is its kernel's, or NULL if that was told before.
static void suspects_note(const char *symbol, cudaStream_t stream, bool is_hurried) {
    g_autofree char *name = symbol ? text_symbol_title(symbol) : NULL;
    if (name && !g_queue_find(&names, g_intern_string(name)))
        g_queue_push_tail(&names, (void *)g_intern_string(name));
    // The interpreter lets no access reach a red zone.
    if (!device_if_open()->interprets_ptx && !is_hurried)
        red_zones_paint(stream);
    red_zones_expose();
}

static char *list_names(void) {
    GString *list = g_string_new(NULL);
    unsigned shown = 0;
    for (const GList *link = names.head; link && shown < SHOWN; link = link->next)
        g_string_append_printf(list, "%s%s", shown++ ? " or " : "", (const char *)link->data);
    if (shown < names.length)
        g_string_append(list, " or another kernel");
    return g_string_free(list, false);
}

// The devices are idle. False if anything has been written beside an array since then.
static bool suspects_examine(Error *err) {
    RedZoneDamage damage;
    if (!red_zones_examine(&damage))
        return true;
    footprint_note_partial_work();
    Spot spot = spots_in_allocation(&damage.allocation, damage.offset, PTX_NO_TYPE, 1);
    spot.kind = SPOT_OUTSIDE_OR_MISALIGNED;
    g_autofree char *kernels = list_names();
    spots_report_unchecked("a launch that could not be checked wrote", spot, err);
    if (damage.others)
        error_add_line(err, "  There were writes just outside %u other array%s too.", damage.others,
                       text_plural(damage.others));
    error_add_line(err, "  The launch has been applied. It was one of %s, or a library's.",
                   kernels);
    return false;
}

// The cell

enum {
    UNSEEN_STEPS = 300, // No stopwatch shows so short a proof.
    GLANCE_US = 200,
    DOUBTFUL_US = 250000,
};

static const char hurried_reason[] = "it would have changed what overlaps in the timeline";

// For every CheckedKernel, and all that is for one thread at a time. A paused Check holds it too.
static GRecMutex lock;
static Error late_finding;

typedef struct {
    const CheckRequest *request;
    CheckedKernel *kernel;
    const DeviceLaunch *launch;
    Check *check;
    Plan plan;
    Targets targets;
    Pass pass;
    bool has_targets, is_repeat, hears_host;
    bool has_hulls;
    Bounds hulls[SOURCES_MAX]; // By source: no store lies outside.
} Inquiry;

void checking_begin_cell(void) {
    check_clock_reset();
    memory_set_reclaimer(checking_release_memory);
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    suspects_begin_cell();
    verdicts_begin_cell();
    watch_begin_cell();
    verdicts_collect(&late_finding);
    error_clear(&late_finding);
}

bool checking_end_cell(Error *err) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    twin_memory_end_cell();
    return suspects_examine(err);
}

// Waiting

static bool has_rivals(cudaStream_t stream) {
    return stream && stream != cudaStreamLegacy && stream_table_stream_count() > 1;
}

// The work that was queued before is the cell's own, so the clocks stop only once that is done.
// While the host waits for one of several streams, it is not feeding the others.
static bool wait_for_stream(cudaStream_t stream, Check *check, bool insists) {
    bool pauses = !check->is_paused && check_clock_is_watched();
    bool may_linger =
        !stream_table_may_be_stuck() && (insists || !has_rivals(stream) || this_cell.is_profiled);
    if (stream_table_is_capturing() || check->is_hurried)
        return false;
    if (pauses)
        check_clock_mark_begin(stream);
    if (stream_table_wait_for_stream(stream, may_linger ? INT64_MAX : GLANCE_US) != cudaSuccess)
        return false;
    if (pauses) {
        g_rec_mutex_lock(&lock);
        check_clock_begin();
    }
    check->is_paused |= pauses;
    return check->has_waited = true;
}

void checking_stop_clocks(cudaStream_t stream, Check *check) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    if (!check->is_paused && check_clock_is_watched())
        wait_for_stream(stream, check, false);
}

// The three ways to a verdict

static bool repeats(Inquiry *inquiry, bool has_targets) {
    CheckedKernel *kernel = inquiry->kernel;
    Pass *pass = passed_find(kernel->passed, inquiry->launch,
                             checked_kernel_cluster_blocks(kernel, inquiry->launch));
    if (!pass || kernel->source.has_strayed ||
        !footprint_is_unwritten_since(&pass->reads, pass->moment))
        return false;
    if (has_targets && inquiry->targets.is_narrow && inquiry->targets.digest == pass->digest)
        pass->free_count = inquiry->pass.free_count; // What was freed was none of its own.
    if (pass->free_count != memory_free_count() || (inquiry->request->node && pass->reads.count))
        return false;
    inquiry->check->coverage = (Coverage){true, pass->gap, NULL};
    inquiry->check->writes = pass->writes;
    inquiry->hears_host = pass->hears_host;
    return inquiry->is_repeat = true;
}

static bool survey(void *state, Survey wanted, Bounds part, Range *contents) {
    Inquiry *inquiry = state;
    const Allocation *array =
        targets_only_read(&inquiry->targets, wanted.source, inquiry->kernel->facts->written);
    if (!array || allocation_is_host_visible(array) ||
        (double)(part.end - part.begin) > inquiry->plan.survey_bytes || inquiry->request->node ||
        stream_table_may_be_stuck() ||
        !wait_for_stream(inquiry->launch->stream, inquiry->check, !inquiry->kernel->history.proofs))
        return false;
    footprint_add(&inquiry->pass.reads, array);
    return survey_array(part, wanted.bits, inquiry->kernel->source.arch, inquiry->launch->stream,
                        contents);
}

static bool is_proven(Inquiry *inquiry) {
    CheckedKernel *kernel = inquiry->kernel;
    int64_t steps = inquiry->plan.proof_steps;
    if (!kernel->prover || !steps)
        return false;
    dim3 grid = inquiry->launch->grid, block = inquiry->launch->block;
    ProofLaunch launch = {{grid.x, grid.y, grid.z},
                          {block.x, block.y, block.z},
                          checked_kernel_cluster_blocks(kernel, inquiry->launch),
                          inquiry->launch->shared_bytes,
                          inquiry->launch->arguments,
                          inquiry->targets.bounds,
                          .state = inquiry};
    if (inquiry->plan.watches || written_has_any_gaps())
        launch.stored = memset(inquiry->hulls, 0, inquiry->targets.count * sizeof(Bounds));
    ProofOutcome outcome = PROOF_TOO_LONG;
    if (!inquiry->check->is_paused && check_clock_is_watched())
        outcome = prover_run(kernel->prover, &launch, UNSEEN_STEPS);
    launch.survey = inquiry->plan.survey_bytes ? survey : NULL;
    if (outcome == PROOF_TOO_LONG || (outcome == PROOF_FAILS && launch.survey)) {
        checking_stop_clocks(inquiry->launch->stream, inquiry->check);
        outcome = prover_run(kernel->prover, &launch, steps);
    }
    kernel->history.proofs++;
    kernel->history.failed_proofs = outcome == PROOF_HOLDS ? 0 : kernel->history.failed_proofs + 1;
    inquiry->has_hulls = launch.stored && outcome == PROOF_HOLDS;
    return outcome == PROOF_HOLDS;
}

static Twin *twin_for(const Inquiry *inquiry, SliceKind kind) {
    const DeviceLaunch *launch = inquiry->launch;
    bool is_cooperative = launch->cooperative;
    for (unsigned i = 0; i < launch->attribute_count; i++)
        is_cooperative |= launch->attributes[i].id == cudaLaunchAttributeCooperative &&
                          launch->attributes[i].val.cooperative;
    SourceSet aliased = targets_aliased(&inquiry->targets, inquiry->kernel->facts->written);
    return checked_kernel_twin(inquiry->kernel, kind, aliased, is_cooperative);
}

// Loading a twin, making room for it and copying memory may wait for all the device's work.
static const char *find_device_hindrance(void) {
    if (stream_table_is_capturing())
        return "a stream was being captured";
    if (stream_table_may_be_stuck() &&
        stream_table_wait_for_all(stream_table_is_stalled() ? GLANCE_US : DOUBTFUL_US) !=
            cudaSuccess)
        return "earlier work may have been waiting for it";
    return NULL;
}

static const char *find_hindrance(const Inquiry *inquiry, const Twin *twin) {
    if (twin->slice->obstacle)
        return twin->slice->obstacle;
    if (inquiry->kernel->waits)
        return twin_run_waits;
    if (inquiry->request->node && slice_may_stop(twin->slice))
        return "its check needs the host, and its addresses depend on other nodes";
    return find_device_hindrance();
}

static const char *run_twin(Inquiry *inquiry, Twin *twin, Error *err) {
    const CheckRequest *request = inquiry->request;
    bool insists = slice_may_stop(twin->slice) || twin->slice->kind == SLICE_WHOLE;
    const char *obstacle = find_hindrance(inquiry, twin);
    if (obstacle)
        return obstacle;
    TwinRun run = {twin,          inquiry->launch,       &inquiry->targets,
                   request->site, .node = request->node, .capture = request->capture};
    // Only a twin that is awaited can be stopped before a display's watchdog ends it.
    run.awaits =
        !request->node &&
        (insists || inquiry->plan.awaits || device_attribute(cudaDevAttrKernelExecTimeout)) &&
        wait_for_stream(inquiry->launch->stream, inquiry->check,
                        insists || !inquiry->kernel->history.twin_runs);
    if (insists && !run.awaits)
        return "earlier work did not finish";
    inquiry->kernel->history.twin_runs++;
    if (!(obstacle = twin_load(twin)))
        obstacle = twin_run(&run, err);
    inquiry->kernel->waits |= obstacle == twin_run_waits;
    return obstacle;
}

// What a kernel prints on its way to a failed assert is there to explain it.
static void replay_output(Inquiry *inquiry) {
    Error same = {0};
    run_twin(inquiry, twin_for(inquiry, SLICE_WHOLE), &same);
    error_clear(&same);
    device_if_open()->stream_synchronize(inquiry->launch->stream);
    if (!stream_table_may_be_stuck())
        device_if_open()->synchronize(); // Flushes it.
}

// Watching

static bool is_users(CheckedKernel *kernel) {
    if (!kernel->watchable)
        kernel->watchable = watchable_new(&kernel->source, kernel->addresses);
    return watchable_is_users(kernel->watchable);
}

static const char *wait_to_watch(Inquiry *inquiry, bool is_full) {
    const char *obstacle =
        inquiry->request->node ? "its addresses depend on other nodes" : find_device_hindrance();
    // While a stopwatch runs, a wait would keep the program from feeding its other streams.
    if (!obstacle && !wait_for_stream(inquiry->launch->stream, inquiry->check,
                                      is_full || (!inquiry->kernel->history.watches &&
                                                  !check_clock_is_watched())))
        return "its stream was one of several that were busy";
    return obstacle;
}

static GArray *screen(void *state, bool *stand_for_all, Error *err) {
    Inquiry *inquiry = state;
    if (!screen_suits(inquiry->kernel->facts, inquiry->launch, &inquiry->targets))
        return NULL;
    Twin *twin = twin_for(inquiry, SLICE_SCREEN);
    if (slice_may_stop(twin->slice) || find_hindrance(inquiry, twin) || twin_load(twin))
        return NULL;
    return screen_run(&(TwinRun){twin, inquiry->launch, &inquiry->targets, inquiry->request->site,
                                 .awaits = true},
                      stand_for_all, err);
}

// Returns what the launch stores, if that has become known.
static GArray *watch(Inquiry *inquiry, bool is_full, Error *err) {
    CheckedKernel *kernel = inquiry->kernel;
    if (!is_users(kernel))
        return NULL;
    const char *obstacle = wait_to_watch(inquiry, is_full);
    bool is_first = !kernel->history.watches++;
    WatchOutcome outcome = {.obstacle = obstacle};
    if (!obstacle) {
        if (!inquiry->has_targets)
            targets_find(kernel->facts, inquiry->launch->arguments, &inquiry->targets);
        outcome = watch_launch(
            &(WatchRequest){kernel->watchable, inquiry->launch,
                            checked_kernel_cluster(kernel, inquiry->launch), &inquiry->targets,
                            inquiry->request->site, is_first, is_full,
                            inquiry->request->is_in_graph || kernel->waits, screen, inquiry},
            err);
    }
    if (inquiry->check->coverage.is_checked && (is_first || is_full))
        inquiry->check->coverage.unwatched = outcome.obstacle;
    return outcome.stored;
}

// A repeat writes what has been noted already. `seen` is from a watch, or NULL.
static void note_stores(Inquiry *inquiry, const GArray *seen) {
    Check *check = inquiry->check;
    if (!seen && check->writes.is_open) {
        written_note_everything();
        return;
    }
    if (!seen && (inquiry->is_repeat || !(inquiry->has_hulls || written_has_any_gaps())))
        return;
    const CheckedKernel *kernel = inquiry->kernel;
    g_autoptr(GArray) bounds = seen
                                   ? NULL
                                   : stores_list_bounds(kernel->facts, &inquiry->targets,
                                                        inquiry->has_hulls ? inquiry->hulls : NULL);
    g_autoptr(GArray) visible = stores_note(seen ? seen : bounds);
    if ((seen || inquiry->has_hulls) && kernel->watchable &&
        !watchable_signals(kernel->watchable) && !inquiry->request->is_in_graph)
        check->stored = g_steal_pointer(&visible);
}

// The whole

static Plan plan_for(const Inquiry *inquiry, bool is_full) {
    dim3 grid = inquiry->launch->grid, block = inquiry->launch->block;
    Situation situation = {is_full,
                           inquiry->kernel->source.is_initialiser,
                           check_clock_is_watched(),
                           (double)grid.x * grid.y * grid.z * block.x * block.y * block.z,
                           inquiry->kernel->history,
                           device_if_open()->interprets_ptx,
                           this_cell.is_later_call};
    return plan_check(inquiry->kernel->facts, &situation);
}

static void list_reads(const Inquiry *inquiry, const Slice *slice, Footprint *reads) {
    const GArray *constants = inquiry->kernel->source.constants;
    targets_list_reads(&inquiry->targets, slice->reads, reads);
    reads->is_open |= slice->is_unsteady;
    for (guint i = 0; slice->variables->len && i < constants->len; i++) {
        const Allocation *constant = memory_find(g_array_index(constants, uint64_t, i));
        if (constant)
            footprint_add(reads, constant);
    }
}

// Returns why there is no verdict, or NULL.
static const char *decide(Inquiry *inquiry, Error *err) {
    CheckHistory *history = &inquiry->kernel->history;
    if (is_proven(inquiry)) {
        history->has_defied_proof = false;
        return NULL;
    }
    if (inquiry->check->is_hurried)
        return hurried_reason;
    Twin *twin = twin_for(inquiry, SLICE_ADDRESSES);
    const char *obstacle = run_twin(inquiry, twin, err);
    history->has_defied_proof |= inquiry->plan.proof_steps && !obstacle && !err->kind;
    list_reads(inquiry, twin->slice, &inquiry->pass.reads);
    // Its pointers may lead anywhere, so its verdict holds for no other launch.
    inquiry->pass.reads.is_open |= inquiry->targets.drivers || inquiry->request->node;
    if (err->kind == ERROR_DEVICE_ASSERT && inquiry->kernel->facts->prints &&
        inquiry->check->has_waited)
        replay_output(inquiry);
    return obstacle;
}

static void inquire(Inquiry *inquiry, Error *err) {
    CheckedKernel *kernel = inquiry->kernel;
    const KernelFacts *facts = kernel->facts;
    Check *check = inquiry->check;
    Pass *pass = &inquiry->pass;
    *pass = (Pass){.moment = footprint_now(), .free_count = memory_free_count()};
    targets_find(facts, inquiry->launch->arguments, &inquiry->targets);
    inquiry->has_targets = true;
    if (inquiry->plan.may_repeat && repeats(inquiry, true))
        return;
    pass->digest = inquiry->targets.digest;
    pass->gap = facts->gap ? facts->gap : inquiry->targets.gap;
    const char *obstacle = decide(inquiry, err);
    if (!err->kind && verdicts_are_pending() && verdicts_collect(&late_finding))
        error_set(err, late_finding.kind, "%s", late_finding.message);
    targets_list_writes(&inquiry->targets, facts->written, &pass->writes);
    pass->writes.is_open |= obstacle || kernel->source.has_strayed;
    Footprint loaded;
    targets_list_reads(&inquiry->targets, facts->read, &loaded);
    footprint_note_reads(&loaded);
    if (facts->may_wait) {
        Footprint all;
        targets_list_reads(&inquiry->targets, facts->used, &all);
        inquiry->hears_host = pass->hears_host = all.is_open;
    }
    if (!obstacle && !err->kind && !pass->reads.is_open)
        passed_add(kernel->passed, pass);
    check->writes = pass->writes;
    check->coverage = (Coverage){!obstacle, obstacle ? obstacle : pass->gap, NULL};
}

static void enter_cell(Inquiry *inquiry) {
    if (inquiry->kernel->cell == this_cell.number)
        return;
    if (!inquiry->kernel->cell)
        checking_stop_clocks(inquiry->launch->stream, inquiry->check);
    checked_kernel_enter_cell(inquiry->kernel);
}

void checking_read_ahead(CheckedKernel *kernel) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    if (kernel->cell != this_cell.number)
        checked_kernel_enter_cell(kernel);
    if (kernel->facts && !kernel->source.is_initialiser)
        is_users(kernel); // Which reads it for the interpreter.
}

// It leaves time for no more than a short proof.
static void hurry(Plan *plan) {
    plan->proof_steps = MIN(plan->proof_steps, UNSEEN_STEPS);
    plan->survey_bytes = 0;
    plan->watches = false;
}

static void examine_code(Inquiry *inquiry, Error *err) {
    bool is_full = this_cell.check == CHECK_FULL;
    inquiry->plan = plan_for(inquiry, is_full);
    if (!inquiry->plan.is_needed)
        return;
    bool was_to_watch = inquiry->plan.watches;
    if (inquiry->check->is_hurried)
        hurry(&inquiry->plan);
    if (!(inquiry->plan.may_repeat && repeats(inquiry, false)))
        inquire(inquiry, err);
    // A mistake may be why a kernel waits, and a sample ends by itself.
    bool is_checked = inquiry->check->coverage.is_checked;
    if (is_checked && was_to_watch && inquiry->check->is_hurried)
        inquiry->check->coverage.unwatched = hurried_reason;
    g_autoptr(GArray) seen =
        inquiry->plan.watches && (is_checked || inquiry->kernel->waits) && !err->kind
            ? watch(inquiry, is_full && is_checked, err)
            : NULL;
    if (err->kind)
        return;
    note_stores(inquiry, seen);
    // It comes last, since a wait that finds the device idle forgets all waiters.
    if (inquiry->kernel->facts->may_wait)
        stream_table_note_waiter(inquiry->hears_host);
}

static void examine(Inquiry *inquiry, Error *err) {
    CheckedKernel *kernel = inquiry->kernel;
    Check *check = inquiry->check;
    enter_cell(inquiry);
    if (kernel->facts) {
        examine_code(inquiry, err);
    } else {
        check->coverage.gap = "its code cannot be read";
        stream_table_note_waiter(true);
        written_note_everything();
    }
    if (!check->coverage.gap || !check->writes.is_open || err->kind)
        return;
    suspects_note(kernel->is_suspect ? NULL : kernel->source.symbol, inquiry->launch->stream,
                  check->is_hurried);
    kernel->is_suspect = true;
}

// To wait for one of several streams would change what overlaps.
static void profile(Inquiry *inquiry) {
    CheckedKernel *kernel = inquiry->kernel;
    cudaStream_t stream = inquiry->launch->stream;
    enter_cell(inquiry);
    if (!kernel->facts || kernel->source.is_initialiser || !is_users(kernel) ||
        kernel->watchable->roles->has_too_many)
        return;
    ProfiledLaunch launch = {kernel->watchable, inquiry->launch,
                             checked_kernel_cluster(kernel, inquiry->launch),
                             device_if_open()->current()};
    if (!profile_enter(&launch))
        return;
    if (has_rivals(stream) || stream_table_may_be_stuck() || inquiry->request->is_in_graph ||
        !wait_for_stream(stream, inquiry->check, false))
        profile_put_off(&launch);
    else
        profile_count(&launch, true);
}

bool checking_examine(const CheckRequest *request, Check *check, Error *err) {
    check->coverage = (Coverage){0};
    check->writes.is_open = true;
    if (this_cell.check == CHECK_OFF)
        written_note_everything();
    if (this_cell.check == CHECK_OFF && !this_cell.is_profiled)
        return true;
    Inquiry inquiry; // Most of it is for a launch that is no repeat, and clearing it would show.
    inquiry.request = request;
    inquiry.kernel = request->kernel;
    inquiry.launch = request->launch;
    inquiry.check = check;
    inquiry.has_targets = inquiry.is_repeat = inquiry.has_hulls = inquiry.hears_host = false;
    g_rec_mutex_lock(&lock);
    if (this_cell.check != CHECK_OFF)
        examine(&inquiry, err);
    if (this_cell.is_profiled && !err->kind)
        profile(&inquiry);
    g_rec_mutex_unlock(&lock);
    return !err->kind;
}

void checking_finish(const Check *check) {
    footprint_note_writes(&check->writes);
    if (!check->is_paused)
        return;
    check_clock_end();
    g_rec_mutex_unlock(&lock);
}

void checking_list_memory(const CheckRequest *request, Footprint *reads, Footprint *writes) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    Inquiry inquiry = {.kernel = request->kernel, .launch = request->launch};
    *reads = *writes = (Footprint){.is_open = true};
    if (inquiry.kernel->cell != this_cell.number)
        checked_kernel_enter_cell(inquiry.kernel);
    if (!inquiry.kernel->facts)
        return;
    targets_find(inquiry.kernel->facts, request->launch->arguments, &inquiry.targets);
    const Slice *slice = twin_for(&inquiry, SLICE_ADDRESSES)->slice;
    list_reads(&inquiry, slice, reads);
    reads->is_open |= slice->variables->len; // A captured launch brings its constants with it.
    targets_list_writes(&inquiry.targets, inquiry.kernel->facts->written, writes);
}

unsigned checking_math_kind(CheckedKernel *kernel) {
    if (!kernel->math_kind) {
        g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
        kernel->math_kind = ~(int)checked_kernel_find_math_kind(kernel);
    }
    return (unsigned)~kernel->math_kind;
}

void checking_catch_up(void) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    if (profile_is_behind() && !find_device_hindrance() && !stream_table_wait_for_all(INT64_MAX))
        profile_catch_up();
}

GArray *checking_take_profile(Store *store) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    return profile_take(store);
}

// Findings that come late

bool checking_take_finding(Error *err) {
    if (!verdicts_are_pending())
        return false;
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    if (!verdicts_collect(err))
        return false;
    error_set(&late_finding, err->kind, "%s", err->message);
    return true;
}

bool checking_explain_fault(Error *err) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    if (!late_finding.kind && !verdicts_collect(&late_finding))
        return false;
    error_set(err, late_finding.kind, "%s", late_finding.message);
    return true;
}

bool checking_release_memory(void) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    return !stream_table_may_be_stuck() && !stream_table_is_capturing() && twin_memory_trim();
}

uint64_t checking_edition(void) {
    g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&lock);
    return this_cell.number + twin_memory_edition() + memory_last_serial() + memory_free_count();
}
