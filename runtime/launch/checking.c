#include "runtime/launch/checking.h"

#include <string.h>

#include "runtime/base/text.h"
#include "runtime/check/activity.h"
#include "runtime/check/budget.h"
#include "runtime/check/level.h"
#include "runtime/check/pause.h"
#include "runtime/check/snapshot.h"
#include "runtime/check/wording.h"
#include "runtime/full_check/full.h"
#include "runtime/launch/checked_run.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/red_zones.h"

enum { SUSPECTS_SHOWN = 4 };

static GMutex lock; // For these, and each kernel's `habits`, `read_only` and `history`.
static uint64_t cell = 1;
static Budget budget;
static GQueue suspects; // The interned names of the kernels that have run unchecked.

void checking_begin_cell(void) {
    activity_begin_cell();
    pause_reset_clocks();
    if (check_level() == CHECK_OFF)
        red_zones_abandon();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    cell++;
    budget_reset(&budget, g_get_monotonic_time());
    g_queue_clear(&suspects);
}

// Choosing

// A memcpy of a size that is not constant would be a call, for each argument of each launch.
static uint64_t word_at(const uint8_t *bytes, size_t count) {
    uint64_t word = 0;
    if (count >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    else
        for (size_t i = 0; i < count; i++)
            word = word << 8 | bytes[i];
    return word;
}

static uint64_t mix(uint64_t hash, const void *bytes, size_t count) {
    for (size_t at = 0; at < count; at += sizeof hash) {
        hash = (hash ^ word_at((const uint8_t *)bytes + at, count - at)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

// After a free, the same arguments may no longer be good.
static uint64_t digest_of_launch(const LoadedKernel *kernel, const DeviceLaunch *launch) {
    dim3 grid = launch->grid, block = launch->block;
    const uint64_t facts[] = {
        (uintptr_t)kernel, memory_free_count(), (uint64_t)grid.x << 32 | grid.y << 16 | grid.z,
        (uint64_t)block.x << 32 | block.y << 16 | block.z, launch->shared_bytes};
    uint64_t hash = mix(0, facts, sizeof facts);
    const GArray *sizes = kernel->parameter_bytes;
    for (guint i = 0; sizes && i < sizes->len; i++)
        hash = mix(hash, launch->arguments[i], g_array_index(sizes, size_t, i));
    return hash;
}

static void read_code(LoadedKernel *kernel) {
    Error ignored = {0};
    g_autoptr(PtxModule) module = ptx_parse(kernel->ptx, &ignored);
    error_clear(&ignored);
    const PtxFunction *entry = module ? ptx_find_function(module, kernel->symbol) : NULL;
    // Code that cannot be read may do anything.
    kernel->habits = entry ? habits_of(module, entry) : (Habits){.may_wait = true};
    kernel->read_only = entry ? read_only_parameters(entry) : 0;
}

static CheckHistory *history_of(LoadedKernel *kernel) {
    if (kernel->history.cell == 0)
        read_code(kernel);
    if (kernel->history.cell != cell)
        kernel->history = (CheckHistory){.cell = cell};
    return &kernel->history;
}

// Under the lock, as is the next.
static void note_unchecked(LoadedKernel *kernel) {
    CheckHistory *history = history_of(kernel);
    if (kernel->habits.may_wait)
        activity_note_waiter();
    if (kernel->ours)
        return;
    red_zones_expose();
    if (!history->is_suspect && !g_queue_find(&suspects, kernel->limits.name))
        g_queue_push_tail(&suspects, (void *)kernel->limits.name);
    history->is_suspect = true;
}

static bool is_wanted(CheckRequest *request, uint64_t digest) {
    CheckHistory *history = history_of(request->kernel);
    bool is_full = check_level() == CHECK_FULL;
    request->is_first = !history->was_tried;
    history->was_tried = true;
    if (request->kernel->ours) // An initialiser's own store is in bounds.
        return is_full || !request->kernel->habits.only_stores;
    if (history->waits)
        return false;
    return request->is_first || is_full || budget_admits(&budget, digest, g_get_monotonic_time);
}

// Whether to check the launch. One that is passed over is noted as unchecked.
static bool choose(CheckRequest *request, uint64_t digest) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    bool is_chosen = is_wanted(request, digest);
    if (!is_chosen)
        note_unchecked(request->kernel);
    return is_chosen;
}

static void note_result(const CheckRequest *request, uint64_t digest, CheckResult result,
                        const Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (result.is_settled)
        budget_note_checked(&budget, digest);
    if (!request->is_first && !request->kernel->ours)
        budget_charge(&budget, result.spent_us);
    if (result.was_cut_short && request->kernel->habits.may_wait)
        history_of(request->kernel)->waits = true;
    if (!result.is_checked && !err->kind)
        note_unchecked(request->kernel);
}

// Launching

void checking_note_captured(LoadedKernel *kernel, const DeviceLaunch *launch) {
    full_note_applied(kernel->parameter_bytes, launch->arguments);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (check_level() != CHECK_OFF)
        note_unchecked(kernel);
}

static bool holds_users_code(const LoadedKernel *kernel) {
    return !kernel->ours || g_str_has_prefix(kernel->limits.name, "icuda_fill_");
}

cudaError_t checking_launch(LoadedKernel *kernel, const DeviceLaunch *launch, Site site,
                            Error *err) {
    if (check_level() == CHECK_OFF || !holds_users_code(kernel))
        return checked_run_plainly(kernel, launch, NULL);
    CheckRequest request = {.kernel = kernel, .launch = launch, .site = site};
    uint64_t digest = digest_of_launch(kernel, launch);
    CheckResult result = {0};
    if (choose(&request, digest)) {
        result = checked_run(&request, err);
        note_result(&request, digest, result, err);
    }
    if (result.is_settled)
        return result.status;
    // A device that interprets PTX lets no access reach a red zone.
    if (!kernel->ours && !device_if_open()->interprets_ptx)
        red_zones_paint(launch->stream);
    return checked_run_plainly(kernel, launch, result.obstacle);
}

static char *list_suspects(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GString *list = g_string_new(NULL);
    unsigned shown = 0;
    for (const GList *link = suspects.head; link && shown < SUSPECTS_SHOWN; link = link->next)
        g_string_append_printf(list, "%s%s", shown++ ? " or " : "", (const char *)link->data);
    if (shown < suspects.length)
        g_string_append(list, " or another kernel");
    return g_string_free(list, false);
}

static bool report_damage(const RedZoneDamage *damage, Error *err) {
    NamedArray array = wording_allocation(&damage->allocation, PTX_NO_TYPE, 1);
    g_autofree char *overrun = wording_overrun(&array, damage->offset, 1);
    g_autofree char *kernels = list_suspects();
    error_set(err, ERROR_INVALID_ACCESS, "a launch that was not checked wrote %s", overrun);
    if (damage->others)
        error_add_line(err, "  There were writes just outside %u other array%s too.",
                       damage->others, text_plural(damage->others));
    error_add_line(err, "  The launch has been applied. It was one of %s, or a library's.",
                   kernels);
    error_add_line(err, "  Put %%%%check at the top of the cell to find the line and the thread.");
    return false;
}

bool checking_end_cell(Error *err) {
    activity_claim();
    snapshot_trim();
    activity_release();
    RedZoneDamage damage;
    return !red_zones_examine(&damage) || report_damage(&damage, err);
}
