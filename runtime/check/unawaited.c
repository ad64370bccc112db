#include "runtime/check/unawaited.h"

#include <sys/mman.h>
#include <unistd.h>

#include "runtime/check/warnings.h"
#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/numbers.h"

enum {
    MOST_WRITES = 64,
    MOST_KERNELS = 16,
    MOST_FRAMES = 32,
    // A cell may spend so many turns on protecting pages. Each call takes one, and more for large
    // arrays.
    MOST_TURNS = 1024,
    BYTES_FOR_A_TURN = 4 << 20,
    // Of a copy on a GPU, so that protecting it does not hold up the work that it overlaps.
    MOST_GPU_BYTES = 256 << 10,
};

typedef struct {
    const Allocation *allocation;
    Stretch bytes;
    const char *by;
    cudaStream_t stream;
    Site site;
} Write;

// The access that was caught.
typedef struct {
    Write write;
    int frame_count; // 0 if there is none.
    Site frames[MOST_FRAMES];
} Use;

// The signal's handler takes the lock, so its holder touches no memory of the user's.
static struct {
    GMutex lock;
    char *(*describe)(Site site);
    Write writes[MOST_WRITES];
    unsigned count;
    // If they are not protected, the writes are pending only if the running call says so.
    atomic_bool is_protected;
    atomic_bool has_state; // There are writes or a use.
    uint64_t lifts;
    Use use;

    uint64_t cell, turns;
    // Those that this cell has seen to write managed memory, and to signal nothing to the host.
    const void *kernels[MOST_KERNELS];
    unsigned kernel_count;
} pending;

// Protecting

static bool is_on_gpu(void) {
    return !device_if_open()->interprets_ptx;
}

// Those with no byte that the host is free to use. An allocation that starts a page has its last
// one to itself.
static Stretch pages_of(const Write *write) {
    const Allocation *whole = write->allocation;
    uint64_t page = (uint64_t)getpagesize(), begin = round_up(write->bytes.begin, page);
    bool is_to_end = write->bytes.end == whole->address + whole->size && whole->address % page == 0;
    uint64_t end = is_to_end ? round_up(write->bytes.end, page) : write->bytes.end / page * page;
    return (Stretch){begin, CLAMP(end, begin, is_on_gpu() ? begin + MOST_GPU_BYTES : UINT64_MAX)};
}

// A GPU copies to pinned memory whatever the host's page tables say, unless it shares them. Those
// of managed memory are its driver's.
static bool can_protect(const Allocation *allocation) {
    if (!is_on_gpu())
        return true;
    const Device *device = device_if_open();
    int shares = 1;
    device->attribute(device->current(), cudaDevAttrPageableMemoryAccessUsesHostPageTables,
                      &shares);
    return allocation->kind == ALLOCATION_PINNED && !shares;
}

static void set_protected(bool is_protected) {
    if (pending.is_protected == is_protected)
        return;
    for (const Write *write = pending.writes; write < pending.writes + pending.count; write++) {
        Stretch pages = pages_of(write);
        mprotect((void *)pages.begin, pages.end - pages.begin,
                 is_protected ? PROT_NONE : PROT_READ | PROT_WRITE);
        pending.turns +=
            is_protected ? is_on_gpu() + (pages.end - pages.begin) / BYTES_FOR_A_TURN : 0;
    }
    pending.is_protected = is_protected;
    pending.lifts += !is_protected;
}

// Another thread's calls could be waits, or could queue work that uses the pages. Protecting them
// holds the host up, which would show in a profile's timeline.
static bool may_protect(void) {
    return pending.describe && warnings_are_on() && this_cell.threads == 1 &&
           (!this_cell.is_profiled || this_cell.check == CHECK_FULL) &&
           (pending.cell != this_cell.number || pending.turns < MOST_TURNS);
}

static void enter_cell(void) {
    if (pending.cell != this_cell.number)
        pending.turns = pending.kernel_count = 0;
    pending.cell = this_cell.number;
}

// The CPU device's own threads use the same addresses, so its work must be over first.
static void protect_when_idle(void) {
    g_mutex_lock(&pending.lock);
    bool is_wanted = pending.count && may_protect();
    g_mutex_unlock(&pending.lock);
    if (!is_wanted ||
        (!is_on_gpu() && (stream_table_may_be_stuck() || stream_table_wait_for_all(INT64_MAX))))
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pending.lock);
    if (!may_protect())
        return;
    pending.turns++;
    set_protected(true);
}

// Warning

static void warn(const Use *use) {
    g_autofree char *place = NULL;
    int frame = 0;
    while (frame < use->frame_count && !(place = pending.describe(use->frames[frame])))
        frame++;
    if (!place || !warnings_is_due(ERROR_DATA_RACE, use->frames[frame]))
        return;
    const Write *write = &use->write;
    g_autofree char *label = allocation_is_variable(write->allocation)
                                 ? g_strdup(write->allocation->name)
                                 : allocation_label(write->allocation);
    g_autofree char *queued_at = pending.describe(write->site);
    g_autofree char *headline =
        g_strdup_printf("the host uses %s without waiting for the %s%s%s, which writes it", label,
                        write->by, queued_at ? " at " : "", queued_at ? queued_at : "");
    warnings_give(ERROR_DATA_RACE, use->frames[frame], place, headline,
                  write->stream ? "A GPU may not have finished. First call cudaStreamSynchronize "
                                  "on its stream, or wait for an event recorded after it."
                                : "A GPU may not have finished. First call "
                                  "cudaDeviceSynchronize().");
}

static void lift(bool may_resume) {
    if (!pending.has_state)
        return;
    g_mutex_lock(&pending.lock);
    bool keeps = may_resume && pending.is_protected;
    set_protected(false);
    pending.count = keeps ? pending.count : 0;
    pending.has_state = keeps;
    Use use = pending.use;
    pending.use.frame_count = 0;
    g_mutex_unlock(&pending.lock);
    warn(&use);
}

void unawaited_install(char *(*describe)(Site site)) {
    pending.describe = describe;
}

bool unawaited_protects(void) {
    return pending.is_protected;
}

// Another thread may have lifted the protection since the fault, so each lift earns one more try.
bool unawaited_catch(uint64_t address, void *const *frames, int count) {
    static _Thread_local uint64_t lifts_seen;
    g_mutex_lock(&pending.lock);
    for (const Write *write = pending.writes; write < pending.writes + pending.count; write++) {
        if (!pending.is_protected || address < pages_of(write).begin ||
            address >= pages_of(write).end)
            continue;
        pending.use = (Use){.write = *write, .frame_count = MIN(count, MOST_FRAMES)};
        for (int i = 0; i < pending.use.frame_count; i++)
            pending.use.frames[i] = (Site)frames[i];
        set_protected(false);
    }
    bool has_changed = lifts_seen != pending.lifts;
    lifts_seen = pending.lifts;
    g_mutex_unlock(&pending.lock);
    return has_changed;
}

// Calls

void unawaited_begin_call(void) {
    lift(true);
}

void unawaited_note_wait(void) {
    lift(false);
}

void unawaited_note_no_wait(void) {
    if (pending.has_state)
        protect_when_idle();
}

// One that meets an earlier write takes its place, so that small pieces add up to pages.
static void add(Write write) {
    set_protected(false);
    unsigned kept = 0;
    for (const Write *old = pending.writes; old < pending.writes + pending.count; old++) {
        if (old->allocation == write.allocation && old->bytes.begin <= write.bytes.end &&
            write.bytes.begin <= old->bytes.end)
            write.bytes = (Stretch){MIN(old->bytes.begin, write.bytes.begin),
                                    MAX(old->bytes.end, write.bytes.end)};
        else
            pending.writes[kept++] = *old;
    }
    pending.count = kept;
    if (kept < MOST_WRITES)
        pending.writes[pending.count++] = write;
    pending.has_state = true;
}

void unawaited_note_copy(const char *call, Stretch bytes, cudaStream_t stream, Site site) {
    const Allocation *allocation = memory_find(bytes.begin);
    g_mutex_lock(&pending.lock);
    enter_cell();
    if (allocation && may_protect() && can_protect(allocation))
        add((Write){allocation, bytes, call, stream, site});
    g_mutex_unlock(&pending.lock);
    unawaited_note_no_wait();
}

static bool is_known(const void *kernel) {
    for (unsigned i = 0; i < pending.kernel_count; i++)
        if (pending.kernels[i] == kernel)
            return true;
    return false;
}

// False if the launch may tell a polling host that the work before it is done. It could do so
// through pinned memory, and so could any kernel whose stores are unknown.
static bool add_launch(const void *kernel, const GArray *stored, cudaStream_t stream, Site site) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pending.lock);
    enter_cell();
    if (!stored || !stored->len || !may_protect())
        return is_known(kernel);
    ARRAY_EACH (const Stretch, bytes, stored) {
        const Allocation *allocation = memory_find(bytes->begin);
        if (!allocation || allocation->kind != ALLOCATION_MANAGED || !can_protect(allocation))
            return false;
        add((Write){allocation, *bytes, "launch", stream, site});
    }
    if (!is_known(kernel) && pending.kernel_count < MOST_KERNELS)
        pending.kernels[pending.kernel_count++] = kernel;
    return true;
}

void unawaited_note_launch(const void *kernel, const GArray *stored, cudaStream_t stream,
                           Site site) {
    if ((stored || pending.has_state) && add_launch(kernel, stored, stream, site))
        unawaited_note_no_wait();
}
