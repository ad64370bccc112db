#include "runtime/launch/timing.h"

#include <string.h>

#include "runtime/check/check_clock.h"
#include "runtime/launch/fingerprint.h"
#include "runtime/launch/gate.h"
#include "runtime/launch/samples.h"
#include "runtime/shared/json.h"

// More than a device's queue holds, so the oldest of this many has nearly always finished.
enum { MAX_PENDING = 2048 };

typedef struct {
    const char *name; // Interned.
    int device;
    dim3 grid, block; // Zero in the row for varied geometries.
} RowKey;

typedef struct {
    RowKey key;
    const LoadedKernel *kernel; // Of its first launch, as are the next two.
    dim3 grid, block;
    Samples samples;
    uint64_t checked, partly_checked;
    bool times_twins;
    const char *gap, *obstacle; // The latest reasons for a partial check, and for none.
} Row;

typedef struct {
    cudaEvent_t start, stop;
    int device;
    Row *row; // Where its time goes.
    int slot;
} Stopwatch;

static GMutex lock;
static GHashTable *rows_by_key;
static GQueue rows;     // In order of first launch.
static Row *latest_row; // Spares a loop the look-up.
static uint64_t table_serial = 1;
static GQueue pending; // Stopwatches on their way through a stream, oldest first.
static GQueue idle;    // Stopwatches to use again.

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

static Row *row_for(const LoadedKernel *kernel, const DeviceLaunch *launch) {
    RowKey key = {kernel->limits.name, kernel->device, launch->grid, launch->block};
    if (latest_row && keys_equal(&key, &latest_row->key))
        return latest_row;
    if (!rows_by_key)
        rows_by_key = g_hash_table_new(hash_key, keys_equal);
    Row *row = g_hash_table_lookup(rows_by_key, &key);
    if (!row && rows.length >= TIMING_MAX_ROWS) {
        key.grid = key.block = (dim3){0, 0, 0};
        row = g_hash_table_lookup(rows_by_key, &key);
    }
    if (!row) {
        row = g_new(Row, 1);
        *row = (Row){.key = key, .kernel = kernel, .grid = launch->grid, .block = launch->block};
        g_hash_table_insert(rows_by_key, &row->key, row);
        g_queue_push_tail(&rows, row);
    }
    return latest_row = row;
}

static void add_coverage(Row *row, Coverage coverage) {
    row->checked += coverage.is_checked;
    if (coverage.gap && coverage.is_checked) {
        row->partly_checked++;
        row->gap = coverage.gap;
    } else if (coverage.gap) {
        row->obstacle = coverage.gap;
    }
}

static json_t *dim3_to_json(dim3 size) {
    return json_pack("[I, I, I]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}

static json_t *row_to_json(const Row *row, double median_us) {
    json_t *json =
        json_pack("{s:o, s:I, s:o, s:o, s:f, s:i}", "kernel", json_text(row->key.name), "count",
                  (json_int_t)row->samples.count, "grid", dim3_to_json(row->grid), "block",
                  dim3_to_json(row->block), "median_us", median_us, "device", row->key.device);
    json_object_set_new(json, "checked", json_integer((json_int_t)row->checked));
    json_object_set_new(json, "spread_us", json_real(samples_spread_us(&row->samples)));
    const char *code = fingerprint_of(row->kernel);
    if (code) // Flags can change the registers and leave the PTX as it was.
        json_object_set_new(json, "code",
                            json_sprintf("%s-%d", code, row->kernel->limits.registers));
    if (row->partly_checked) {
        json_object_set_new(json, "partly_checked", json_integer((json_int_t)row->partly_checked));
        json_object_set_new(json, "gap", json_text(row->gap));
    }
    if (row->obstacle)
        json_object_set_new(json, "obstacle", json_text(row->obstacle));
    if (row->times_twins)
        json_object_set_new(json, "timed_with_checks", json_true());
    if (row->key.grid.x == 0)
        json_object_set_new(json, "varied", json_true());
    return json;
}

// Stopwatches

static void read_oldest(const Device *device) {
    Stopwatch *watch = g_queue_pop_head(&pending);
    float elapsed_ms;
    if (device->event_elapsed(watch->start, watch->stop, &elapsed_ms) == cudaSuccess)
        samples_put(&watch->row->samples, watch->slot, elapsed_ms * 1000);
    g_queue_push_head(&idle, watch);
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
    if (pending.length >= MAX_PENDING) {
        const Stopwatch *oldest = g_queue_peek_head(&pending);
        if (device->event_query(oldest->stop) != cudaErrorNotReady)
            read_oldest(device);
        else if (row->samples.count > 0)
            return NULL;
    }
    for (GList *link = idle.head; link; link = link->next) {
        Stopwatch *watch = link->data;
        if (watch->device == row->key.device) {
            g_queue_delete_link(&idle, link);
            return watch;
        }
    }
    return stopwatch_new(device, row->key.device);
}

// An idle stream counts the driver's time over a launch as the kernel's. That is tens of
// microseconds for a kernel's very first, and ten or more for its first in a cell; the latter is
// less than a gate would add to the cell's own stopwatches. Behind a gate, the kernel also starts
// as a pause ends.
static bool needs_gate(const LoadedKernel *kernel, const Check *check) {
    return check->has_waited || !kernel->last_table ||
           (kernel->last_table != table_serial && !check_clock_is_watched());
}

static cudaError_t start(const DeviceLaunch *launch, const Check *check, const Stopwatch *watch,
                         bool is_gated) {
    const Device *device = device_if_open();
    Gate gate = is_gated ? gate_close(launch->stream) : 0;
    if (check->is_paused)
        check_clock_mark_end(launch->stream);
    cudaError_t status = watch ? device->event_record(watch->start, launch->stream) : cudaSuccess;
    if (!status)
        status = device->launch(launch);
    if (!status && watch)
        status = device->event_record(watch->stop, launch->stream);
    if (is_gated)
        gate_open(gate);
    return status;
}

// The lock is held throughout, so that the table cannot be taken from under a launch.
cudaError_t timing_launch(LoadedKernel *kernel, const DeviceLaunch *launch, const Check *check) {
    if (kernel->ours)
        return start(launch, check, NULL, false);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Row *row = row_for(kernel, launch);
    int slot = samples_next_slot(&row->samples);
    Stopwatch *watch = slot < 0 ? NULL : stopwatch_take(device_if_open(), row);
    cudaError_t status =
        start(launch, check, watch, check->is_paused || (watch && needs_gate(kernel, check)));
    kernel->last_table = table_serial;
    if (!status) {
        row->samples.count++;
        add_coverage(row, check->coverage);
        row->times_twins |= check->times_twins;
    }
    if (watch) {
        watch->row = row;
        watch->slot = slot;
        g_queue_push_tail(status ? &idle : &pending, watch);
    }
    return status;
}

bool timing_has_launches(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return rows.length > 0;
}

json_t *timing_take(void) {
    const Device *device = device_if_open();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    while (pending.length) {
        const Stopwatch *oldest = g_queue_peek_head(&pending);
        device->event_synchronize(oldest->stop);
        read_oldest(device);
    }
    g_clear_pointer(&rows_by_key, g_hash_table_unref);
    latest_row = NULL;
    table_serial++;
    json_t *table = json_array();
    for (Row *row; (row = g_queue_pop_head(&rows)); g_free(row)) {
        double median_us = samples_median_us(&row->samples);
        if (median_us > 0)
            json_array_append_new(table, row_to_json(row, median_us));
    }
    return table;
}
