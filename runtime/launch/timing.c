#include "runtime/launch/timing.h"

#include <driver_types.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/running.h"
#include "runtime/check/check_clock.h"
#include "runtime/device/device.h"
#include "runtime/launch/timeline.h"
#include "runtime/memory/slots.h"
#include "runtime/shared/text.h"

// Samples

// A kernel too quick for its device's clock still took some time.
static const float shortest_us = 0.001f;

// Looks random, so that the choice falls into step with no pattern of the loop.
static uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 3; round++) {
        value *= 0x9e3779b97f4a7c15;
        value ^= value >> 29;
    }
    return value;
}

int samples_next_slot(const Samples *samples) {
    uint64_t count = samples->count;
    uint64_t slot = count < SAMPLES_KEPT ? count : scramble(count) % (count + 1);
    return slot < SAMPLES_KEPT ? (int)slot : -1;
}

static void samples_put(Samples *samples, int slot, float time_us) {
    samples->times_us[slot] = time_us > shortest_us ? time_us : shortest_us;
}

static int compare_times(const void *a, const void *b) {
    float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

// Between the two nearest times, in proportion.
static double quantile_us(const Samples *samples, double share) {
    float times[SAMPLES_KEPT];
    size_t count = 0;
    for (int slot = 0; slot < SAMPLES_KEPT; slot++)
        if (samples->times_us[slot] > 0)
            times[count++] = samples->times_us[slot];
    if (!count)
        return 0;
    qsort(times, count, sizeof *times, compare_times);
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = below + 1 < count ? below + 1 : below;
    return times[below] + (place - (double)below) * ((double)times[above] - times[below]);
}

// 0 only if no time was put.
static double samples_median_us(const Samples *samples) {
    return quantile_us(samples, 0.5);
}

// The width of the middle half of the times.
static double samples_spread_us(const Samples *samples) {
    return quantile_us(samples, 0.75) - quantile_us(samples, 0.25);
}

// Gates. Holds a stream back until some events and a launch are all queued on it, so that the time
// between them is the device's alone. A gate soon gives way by itself, since queuing a launch may
// wait for the stream. Safe from any thread.

typedef uintptr_t Gate;

enum { TIMEOUT_US = 2000 };

static _Atomic Gate last_closed, last_opened, last_broken;
static _Atomic gint64 broken_at_us;

static void wait_at(void *gate) {
    gint64 deadline = g_get_monotonic_time() + TIMEOUT_US;
    while (last_opened < (Gate)gate && g_get_monotonic_time() < deadline)
        g_thread_yield();
    if (last_opened < (Gate)gate) {
        broken_at_us = g_get_monotonic_time();
        last_broken = (Gate)gate;
    }
}

// How long ago it gave way, or 0. A driver may spend tens of milliseconds of a launch on a buffer
// for printf or on more local memory, which are not the kernel's. A launch that blocks is all its.
static float gate_lateness_us(Gate gate) {
    return last_broken == gate && !device_if_open()->interprets_ptx &&
                   g_strcmp0(g_getenv("CUDA_LAUNCH_BLOCKING"), "1") != 0
               ? (float)(g_get_monotonic_time() - broken_at_us)
               : 0;
}

static Gate gate_close(cudaStream_t stream) {
    Gate gate = ++last_closed;
    device_if_open()->stream_call_host(stream, wait_at, (void *)gate);
    return gate;
}

// And all that were closed before it; 0 is none.
static void gate_open(Gate gate) {
    Gate opened = last_opened;
    while (opened < gate && !atomic_compare_exchange_weak(&last_opened, &opened, gate))
        continue;
}

// Fingerprints. Tells one edit of a kernel from another by what the compiler made of it. Helpers
// and macros count; comments, positions and the other kernels of its module do not.

enum { KEPT_DIGITS = 16 };

typedef struct {
    GChecksum *sum;
    GPtrArray *functions; // The kernel and all that it calls, in order of first mention.
} Walk;

static void add_number(Walk *walk, uint64_t number) {
    g_checksum_update(walk->sum, (const guchar *)&number, sizeof number);
}

static void add_text(Walk *walk, const char *text) {
    g_checksum_update(walk->sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void add_function(Walk *walk, const PtxFunction *function) {
    guint position = walk->functions->len;
    if (!g_ptr_array_find(walk->functions, function, &position))
        g_ptr_array_add(walk->functions, (void *)function);
    add_number(walk, position);
}

// The names of labels and variables are numbered through the whole module, and a device variable's
// address changes when it is declared again, so none of these is added.
static void add_operand(Walk *walk, const PtxOperand *operand) {
    add_number(walk, 2 * (uint64_t)operand->kind + operand->negated);
    add_number(walk, slots_contain(operand->bits) ? 0 : operand->bits);
    add_number(walk, (uint64_t)operand->offset);
    if (operand->kind == PTX_REGISTER || operand->kind == PTX_LABEL)
        add_number(walk, (uint64_t)operand->index);
    else if (operand->kind == PTX_SPECIAL)
        add_text(walk, operand->name);
    else if (operand->kind == PTX_VARIABLE)
        add_number(walk, operand->variable->bytes);
    else if (operand->kind == PTX_FUNCTION)
        add_function(walk, operand->function);
    for (size_t i = 0; i < operand->item_count; i++)
        add_operand(walk, &operand->items[i]);
}

static void add_body(Walk *walk, const PtxFunction *function) {
    if (!function->has_body)
        add_text(walk, function->name);
    add_number(walk, function->max_threads[0]);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        add_text(walk, instruction->spelling);
        if (instruction->guard)
            add_operand(walk, instruction->guard);
        for (size_t j = 0; j < instruction->operand_count; j++)
            add_operand(walk, &instruction->operands[j]);
    }
}

static char *digest_of(const PtxFunction *entry) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    Walk walk = {sum, functions};
    add_function(&walk, entry);
    for (guint i = 0; i < functions->len; i++)
        add_body(&walk, functions->pdata[i]);
    return g_strndup(g_checksum_get_string(sum), KEPT_DIGITS);
}

// From the name of each kernel to its fingerprint.
static GHashTable *read_module(const PtxModule *module) {
    GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        if (!function->is_entry)
            continue;
        char *name = text_kernel_name(function->name);
        bool is_shared = g_hash_table_contains(by_name, name);
        g_hash_table_insert(by_name, name, is_shared ? NULL : digest_of(function));
    }
    return by_name;
}

// The same in every worker, and lasts as long as this one. NULL for what has no code of its own (a
// graph), and for a name that several kernels share. One thread at a time may ask.
static const char *fingerprint_of(const LoadedKernel *kernel) {
    static GHashTable *modules; // By their addresses, since they are never freed.
    if (!kernel->ptx)
        return NULL;
    if (!modules)
        modules = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(modules, kernel->ptx))
        g_hash_table_insert(modules, (void *)kernel->ptx, read_module(kernel->ptx));
    return g_hash_table_lookup(g_hash_table_lookup(modules, kernel->ptx), kernel->limits.name);
}

// The table

// More than a device's queue holds, so the oldest of this many has nearly always finished.
enum { MAX_PENDING = 2048 };

typedef struct {
    const char *name; // Interned. A library's kernel has its symbol here.
    int device;
    dim3 grid, block; // Zero in the row for varied geometries.
} RowKey;

typedef struct {
    RowKey key;
    const LoadedKernel *kernel; // Of its first launch, as are the next two. NULL for a library's.
    dim3 grid, block;
    Samples samples;
    uint64_t checked, partly_checked;
    bool times_twins;
    const char *gap, *obstacle; // The latest reasons for a partial check, and for none.
    const char *unwatched;
} Row;

typedef struct {
    cudaEvent_t start, stop;
    int device;
    Row *row; // Where its time goes.
    int slot;
    float early_us; // By which it started before its launch was queued.
} Stopwatch;

typedef struct {
    GHashTable *by_key;
    GQueue all;  // In order of first launch.
    Row *latest; // Spares a loop the look-up.
} Rows;

static struct {
    GMutex lock;
    Rows rows;
    uint64_t table_serial;
    GQueue pending; // Stopwatches on their way through a stream, oldest first.
    GQueue idle;    // Stopwatches to use again.
} timings = {.table_serial = 1};

// They have a lock of their own, as a CuptiListener must.
static struct {
    GMutex lock;
    Rows rows;
} libraries;

// Rows

static guint hash_key(const void *pointer) {
    const RowKey *key = pointer;
    const guint parts[] = {key->grid.x,  key->grid.y,  key->grid.z,       key->block.x,
                           key->block.y, key->block.z, (guint)key->device};
    guint hash = g_direct_hash(key->name);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003 + parts[i];
    return hash;
}

static gboolean keys_equal(const void *a, const void *b) {
    const RowKey *left = a, *right = b;
    return left->name == right->name && left->device == right->device &&
           memcmp(&left->grid, &right->grid, sizeof(dim3)) == 0 &&
           memcmp(&left->block, &right->block, sizeof(dim3)) == 0;
}

static Row *row_for(Rows *rows, RowKey key, const LoadedKernel *kernel) {
    if (rows->latest && keys_equal(&key, &rows->latest->key))
        return rows->latest;
    if (!rows->by_key)
        rows->by_key = g_hash_table_new(hash_key, keys_equal);
    dim3 grid = key.grid, block = key.block;
    Row *row = g_hash_table_lookup(rows->by_key, &key);
    if (!row && rows->all.length >= TIMING_MAX_ROWS) {
        key.grid = key.block = (dim3){0, 0, 0};
        row = g_hash_table_lookup(rows->by_key, &key);
    }
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){.key = key, .kernel = kernel, .grid = grid, .block = block};
        g_hash_table_insert(rows->by_key, &row->key, row);
        g_queue_push_tail(&rows->all, row);
    }
    return rows->latest = row;
}

static void add_coverage(Row *row, Coverage coverage) {
    row->checked += coverage.is_checked;
    row->unwatched = row->unwatched ? row->unwatched : coverage.unwatched;
    if (coverage.gap && coverage.is_checked) {
        row->partly_checked++;
        row->gap = coverage.gap;
    } else if (coverage.gap) {
        row->obstacle = coverage.gap;
    }
}

static bool is_upgraded(const LoadedKernel *kernel) {
    const Device *device = device_if_open();
    return kernel && kernel->kernel && device->kernel_is_upgraded &&
           device->kernel_is_upgraded(kernel->kernel);
}

static LaunchRow describe_row(const Row *row, double median_us, Store *store) {
    const char *code = row->kernel ? fingerprint_of(row->kernel) : NULL;
    if (code) // Flags can change the registers and leave the PTX as it was.
        code = store_keep(store, g_strdup_printf("%s-%d", code, row->kernel->limits.registers));
    return (LaunchRow){row->kernel ? row->key.name
                                   : store_keep(store, text_short_kernel_name(row->key.name)),
                       row->samples.count,
                       row->checked,
                       row->partly_checked,
                       {row->grid.x, row->grid.y, row->grid.z},
                       {row->block.x, row->block.y, row->block.z},
                       row->key.grid.x == 0,
                       median_us,
                       samples_spread_us(&row->samples),
                       row->key.device,
                       code,
                       row->partly_checked ? row->gap : NULL,
                       row->obstacle,
                       row->unwatched,
                       .timed_with_checks = row->times_twins,
                       .upgraded = is_upgraded(row->kernel),
                       .library = !row->kernel};
}

static void move_rows(Rows *rows, GArray *described, Store *store) {
    g_clear_pointer(&rows->by_key, g_hash_table_unref);
    rows->latest = NULL;
    for (Row *row; (row = g_queue_pop_head(&rows->all)); g_free(row)) {
        double median_us = samples_median_us(&row->samples);
        if (median_us > 0)
            g_array_append_vals(described, (LaunchRow[]){describe_row(row, median_us, store)}, 1);
    }
}

// Stopwatches

static void read_oldest(const Device *device) {
    Stopwatch *watch = g_queue_pop_head(&timings.pending);
    float elapsed_ms;
    if (device->event_elapsed(watch->start, watch->stop, &elapsed_ms) == cudaSuccess)
        samples_put(&watch->row->samples, watch->slot, elapsed_ms * 1000 - watch->early_us);
    g_queue_push_head(&timings.idle, watch);
}

static Stopwatch *stopwatch_new(const Device *device, int ordinal) {
    Stopwatch watch = {.device = ordinal};
    if (device->event_create(cudaEventDefault, &watch.start) != cudaSuccess)
        return NULL;
    if (device->event_create(cudaEventDefault, &watch.stop) == cudaSuccess)
        return g_memdup2(&watch, sizeof watch);
    device->event_destroy(watch.start);
    return NULL;
}

// Never waits for the device, whose kernel may be waiting for the host. A row's first launch always
// gets one, so that each row has a time.
static Stopwatch *stopwatch_take(const Device *device, const Row *row) {
    if (timings.pending.length >= MAX_PENDING) {
        const Stopwatch *oldest = g_queue_peek_head(&timings.pending);
        if (device->event_query(oldest->stop) != cudaErrorNotReady)
            read_oldest(device);
        else if (row->samples.count > 0)
            return NULL;
    }
    for (GList *link = timings.idle.head; link; link = link->next) {
        Stopwatch *watch = link->data;
        if (watch->device == row->key.device) {
            g_queue_delete_link(&timings.idle, link);
            return watch;
        }
    }
    return stopwatch_new(device, row->key.device);
}

// An idle stream counts the driver's time over a launch as the kernel's. That is tens of
// microseconds for a kernel's very first, and ten or more for its first in a cell; the latter is
// less than a gate would add to the cell's own stopwatches. Behind a gate, the kernel also starts
// as a pause ends. On a busy stream a gate starts late, which would show in a timeline.
static bool needs_gate(const LoadedKernel *kernel, cudaStream_t stream, const Check *check) {
    if (this_cell.is_profiled && device_if_open()->stream_query(stream) == cudaErrorNotReady)
        return false;
    return check->has_waited || !kernel->last_table ||
           (kernel->last_table != timings.table_serial && !check_clock_is_watched());
}

static cudaError_t start(const LoadedKernel *kernel, const DeviceLaunch *launch, const Check *check,
                         Stopwatch *watch, bool is_gated) {
    const Device *device = device_if_open();
    timeline_prepare();
    Gate gate = is_gated ? gate_close(launch->stream) : 0;
    if (check->is_paused)
        check_clock_mark_end(launch->stream);
    TimelineSpan span = {launch->graph ? SPAN_GRAPH : SPAN_KERNEL, .name = kernel->limits.name};
    OpenSpan *open = kernel->ours ? NULL : timeline_open_span(span, launch->stream);
    cudaError_t status = watch ? device->event_record(watch->start, launch->stream) : cudaSuccess;
    bool is_held = is_gated && last_broken != gate;
    if (!status)
        status = device->launch(launch);
    if (!status && watch) {
        watch->early_us = is_held ? gate_lateness_us(gate) : 0;
        status = device->event_record(watch->stop, launch->stream);
    }
    timeline_close_span(open, status);
    if (is_gated)
        gate_open(gate);
    return status;
}

// The lock is held throughout, so that the table cannot be taken from under a launch.
cudaError_t timing_launch(LoadedKernel *kernel, const DeviceLaunch *launch, const Check *check) {
    if (kernel->ours)
        return start(kernel, launch, check, NULL, false);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timings.lock);
    RowKey key = {kernel->limits.name, kernel->device, launch->grid, launch->block};
    Row *row = row_for(&timings.rows, key, kernel);
    int slot = samples_next_slot(&row->samples);
    Stopwatch *watch = slot < 0 ? NULL : stopwatch_take(device_if_open(), row);
    cudaError_t status =
        start(kernel, launch, check, watch,
              check->is_paused || (watch && needs_gate(kernel, launch->stream, check)));
    kernel->last_table = timings.table_serial;
    if (!status) {
        row->samples.count++;
        add_coverage(row, check->coverage);
        row->times_twins |= check->times_twins;
    }
    if (watch) {
        watch->row = row;
        watch->slot = slot;
        g_queue_push_tail(status ? &timings.idle : &timings.pending, watch);
    }
    return status;
}

void timing_add_library_kernel(const LibraryKernel *kernel) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&libraries.lock);
    RowKey key = {kernel->symbol, kernel->device, kernel->grid, kernel->block};
    Samples *samples = &row_for(&libraries.rows, key, NULL)->samples;
    int slot = samples_next_slot(samples);
    if (slot >= 0)
        samples_put(samples, slot, (float)kernel->duration_us);
    samples->count++;
}

bool timing_has_launches(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timings.lock);
    g_autoptr(GMutexLocker) libraries_locker = g_mutex_locker_new(&libraries.lock);
    return timings.rows.all.length > 0 || libraries.rows.all.length > 0;
}

void timing_take(LaunchTable *table, Store *store) {
    const Device *device = device_if_open();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&timings.lock);
    while (timings.pending.length) {
        const Stopwatch *oldest = g_queue_peek_head(&timings.pending);
        device->event_synchronize(oldest->stop);
        read_oldest(device);
    }
    timings.table_serial++;
    GArray *described = g_array_new(false, false, sizeof(LaunchRow));
    move_rows(&timings.rows, described, store);
    g_autoptr(GMutexLocker) libraries_locker = g_mutex_locker_new(&libraries.lock);
    move_rows(&libraries.rows, described, store);
    store_keep_list(store, &table->launches, described);
}
