#include "runtime/worker/measure/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/api/api.h"
#include "runtime/api/status.h"
#include "runtime/arrays/access.h"
#include "runtime/arrays/own_kernel.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/module.h"
#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

// Scanning

enum { BLOCK_THREADS = 256, BLOCK_BYTES = BLOCK_THREADS * 16, MOST_BLOCKS = 4096 };

DeviceKernel *scan_load(Error *err) {
    static const OwnKernelSource source = {.header = "icuda/scan.h", .name = "icuda_scan"};
    const OwnKernel *own = own_kernel_find(device_if_open(), &source, err);
    return own ? own->kernel : NULL;
}

cudaError_t scan_queue(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                       uint64_t found) {
    unsigned blocks = (unsigned)MIN(bytes / BLOCK_BYTES + 1, MOST_BLOCKS);
    return device_if_open()->launch(&(DeviceLaunch){
        .kernel = kernel,
        .grid = {blocks, 1, 1},
        .block = {BLOCK_THREADS, 1, 1},
        .arguments = (void *[]){&a, &b, &bytes, &found},
    });
}

// As scan_queue, and waits for the answer.
static cudaError_t scan_differs(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                                uint64_t found, bool *differs) {
    const Device *device = device_if_open();
    uint32_t word = 0;
    cudaError_t status = device->fill((void *)found, 0, sizeof word, NULL);
    if (!status)
        status = scan_queue(kernel, a, b, bytes, found);
    if (!status)
        status = device->copy(&word, (void *)found, sizeof word, NULL);
    if (!status)
        status = stream_table_finish_stream(NULL);
    *differs = word != 0;
    return status;
}

// The checkpoint

enum { ALIGNMENT_BYTES = 256, CHUNK_BYTES = 1 << 20 };

typedef struct {
    uint64_t address, size, serial;
    int device;
    bool is_local; // The current device's own memory, or managed.
    bool is_managed;
    uint64_t offset; // Of its copy, in the checkpoint's room on the device or the host.
    bool has_changed;
} Saved;

// With its HostValues after it, this lies in the arena or in a file, so it outlives the worker.
struct Checkpoint {
    DeviceKernel *scan;
    uint64_t record_bytes;
    uint64_t on_device; // Lasting memory that starts with the scan's word; or 0.
    char *on_host;
    uint64_t host_bytes;
    volatile bool is_complete; // The worker may die at any instant.
    guint saved_count;
    Saved saved[];
};

static HostValues *values_of(const Checkpoint *checkpoint) {
    return (HostValues *)(checkpoint->saved + checkpoint->saved_count);
}

static uint64_t padded(uint64_t bytes) {
    return round_up(bytes, ALIGNMENT_BYTES);
}

// The timed code may have freed it.
static const Allocation *find_live(uint64_t address, uint64_t serial) {
    const Allocation *allocation = memory_find(address);
    return allocation && allocation->serial == serial ? allocation : NULL;
}

static bool is_kept_on_device(const Checkpoint *checkpoint, const Saved *saved) {
    return saved->is_local && checkpoint->on_device;
}

static uint64_t copy_of(const Checkpoint *checkpoint, const Saved *saved) {
    return saved->offset + (is_kept_on_device(checkpoint, saved) ? checkpoint->on_device
                                                                 : (uintptr_t)checkpoint->on_host);
}

static cudaError_t copy_now(int ordinal, uint64_t to, uint64_t from, uint64_t bytes) {
    g_auto(DeviceVisit) visit = device_visit(ordinal);
    cudaError_t status =
        visit.status ? visit.status : device_if_open()->copy((void *)to, (void *)from, bytes, NULL);
    return status ? status : stream_table_finish_stream(NULL);
}

static cudaError_t transfer(const Checkpoint *checkpoint, const Saved *saved, uint64_t to,
                            uint64_t from) {
    return is_kept_on_device(checkpoint, saved)
               ? device_if_open()->copy((void *)to, (void *)from, saved->size, NULL)
               : copy_now(saved->device, to, from, saved->size);
}

// Saving

static GArray *list_allocations(void) {
    GArray *list = g_array_new(false, false, sizeof(Saved));
    g_autoptr(GPtrArray) live = memory_list();
    int current = live->len ? device_if_open()->current() : 0;
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        Saved saved = {.address = allocation->address,
                       .size = allocation->size,
                       .serial = allocation->serial,
                       .device =
                           allocation_is_host_visible(allocation) ? current : allocation->device,
                       .is_managed = allocation->kind == ALLOCATION_MANAGED};
        saved.is_local = saved.device == current && allocation->kind != ALLOCATION_PINNED;
        if (allocation->kind != ALLOCATION_INTERNAL && saved.size)
            g_array_append_val(list, saved);
    }
    return list;
}

static uint64_t count_bytes(const Checkpoint *checkpoint, bool are_local) {
    uint64_t bytes = 0;
    for (guint i = 0; i < checkpoint->saved_count; i++) {
        const Saved *saved = &checkpoint->saved[i];
        bytes += saved->is_local == are_local ? padded(saved->size) : 0;
    }
    return bytes;
}

static uint64_t whole_pages(uint64_t bytes) {
    uint64_t page = (uint64_t)getpagesize();
    return round_up(bytes, page);
}

// The arena promises memory that the machine does not have, and takes back only whole pages.
static void *allocate_on_host(uint64_t bytes) {
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    Error ignored = {0};
    void *room = bytes <= installed / 4
                     ? arena_allocate("", 1, whole_pages(bytes), (size_t)getpagesize(), &ignored)
                     : NULL;
    error_clear(&ignored);
    return room;
}

static uint64_t allocate_on_device(uint64_t bytes) {
    MemoryRequest request = {.kind = ALLOCATION_INTERNAL, .size = bytes, .is_lasting = true};
    Error ignored = {0};
    uint64_t address = 0;
    memory_allocate(&request, &address, &ignored);
    error_clear(&ignored);
    return address;
}

static bool find_room(Checkpoint *checkpoint, Error *err) {
    uint64_t local = count_bytes(checkpoint, true), other = count_bytes(checkpoint, false);
    checkpoint->on_device = local ? allocate_on_device(ALIGNMENT_BYTES + local) : 0;
    checkpoint->host_bytes = other + (checkpoint->on_device ? 0 : local);
    if (checkpoint->host_bytes == 0 ||
        (checkpoint->on_host = allocate_on_host(checkpoint->host_bytes)))
        return true;
    g_autofree char *size = text_bytes(local + other);
    error_set(err, ERROR_OUT_OF_MEMORY,
              "timing needs a copy of all %s of device memory in use, to put it back afterwards, "
              "and there is no room on the device or the host",
              size);
    error_add_line(err, "  The code was not run. %%arrays lists what %%free can release.");
    return false;
}

static bool copy_out(Checkpoint *checkpoint, Error *err) {
    uint64_t on_device = ALIGNMENT_BYTES, on_host = 0;
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < checkpoint->saved_count; i++) {
        Saved *saved = &checkpoint->saved[i];
        uint64_t *next = is_kept_on_device(checkpoint, saved) ? &on_device : &on_host;
        saved->offset = *next;
        *next += padded(saved->size);
        status = transfer(checkpoint, saved, copy_of(checkpoint, saved), saved->address);
    }
    if (!status && checkpoint->on_device)
        status = stream_table_finish_stream(NULL);
    return !status || error_set(err, status_kind(status), "the arrays could not be saved: %s",
                                status_text(status));
}

static uint64_t record_bytes(const GArray *saved, Frame frame) {
    return whole_pages(sizeof(Checkpoint) + saved->len * sizeof(Saved) +
                       host_values_size(frame, NULL));
}

// `room` may be NULL, and so is the result then.
static Checkpoint *make_record(void *room, const GArray *saved, DeviceKernel *scan, Frame frame) {
    Checkpoint *checkpoint = room;
    if (!checkpoint)
        return NULL;
    *checkpoint = (Checkpoint){scan, record_bytes(saved, frame), .saved_count = saved->len};
    for (guint i = 0; i < saved->len; i++)
        checkpoint->saved[i] = g_array_index(saved, Saved, i);
    host_values_save(values_of(checkpoint), frame, NULL);
    return checkpoint;
}

Checkpoint *checkpoint_take(DeviceKernel *scan, Frame frame, Error *err) {
    g_autoptr(GArray) saved = list_allocations();
    Checkpoint *checkpoint = memory_choices()->checkpoint =
        make_record(allocate_on_host(record_bytes(saved, frame)), saved, scan, frame);
    if (!checkpoint)
        error_set(err, ERROR_OUT_OF_MEMORY,
                  "timing needs a copy of the host's variables, to put them back afterwards, and "
                  "there is no room for it");
    else if (find_room(checkpoint, err) && copy_out(checkpoint, err))
        checkpoint->is_complete = true;
    else
        g_clear_pointer(&checkpoint, checkpoint_free);
    return checkpoint;
}

void checkpoint_free(Checkpoint *checkpoint) {
    if (!checkpoint)
        return;
    checkpoint->is_complete = false;
    memory_free_quietly(checkpoint->on_device);
    if (checkpoint->on_host)
        arena_release(checkpoint->on_host, whole_pages(checkpoint->host_bytes));
    memory_choices()->checkpoint = NULL;
    arena_release(checkpoint, checkpoint->record_bytes);
}

// Comparing

static cudaError_t compare_on_host(const Checkpoint *checkpoint, Saved *saved) {
    uint64_t chunk = MIN(saved->size, CHUNK_BYTES);
    g_autofree char *now = g_malloc(chunk), *fetched = g_malloc(chunk);
    cudaError_t status = cudaSuccess;
    for (uint64_t at = 0; !status && !saved->has_changed && at < saved->size; at += chunk) {
        uint64_t bytes = MIN(chunk, saved->size - at);
        const char *before = (const char *)(copy_of(checkpoint, saved) + at);
        status = copy_now(saved->device, (uintptr_t)now, saved->address + at, bytes);
        if (!status && is_kept_on_device(checkpoint, saved)) {
            status =
                copy_now(saved->device, (uintptr_t)fetched, copy_of(checkpoint, saved) + at, bytes);
            before = fetched;
        }
        saved->has_changed = !status && memcmp(now, before, bytes) != 0;
    }
    return status;
}

// A kernel would draw managed pages to the device.
static cudaError_t compare(const Checkpoint *checkpoint, Saved *saved) {
    if (!checkpoint->scan || !is_kept_on_device(checkpoint, saved) || saved->is_managed)
        return compare_on_host(checkpoint, saved);
    return scan_differs(checkpoint->scan, saved->address, copy_of(checkpoint, saved), saved->size,
                        checkpoint->on_device, &saved->has_changed);
}

cudaError_t checkpoint_find_changes(Checkpoint *checkpoint) {
    host_values_restore(values_of(checkpoint), true);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && !running_interrupted() && i < checkpoint->saved_count; i++) {
        Saved *saved = &checkpoint->saved[i];
        if (!saved->has_changed && find_live(saved->address, saved->serial))
            status = compare(checkpoint, saved);
    }
    return status;
}

bool checkpoint_has_changed(const Checkpoint *checkpoint, const Allocation *allocation) {
    for (guint i = 0; i < checkpoint->saved_count; i++)
        if (checkpoint->saved[i].serial == allocation->serial)
            return checkpoint->saved[i].has_changed;
    return false;
}

// Putting back

static cudaError_t put_back(const Checkpoint *checkpoint, bool is_whole) {
    host_values_restore(values_of(checkpoint), is_whole);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < checkpoint->saved_count; i++) {
        const Saved *saved = &checkpoint->saved[i];
        const Allocation *live =
            is_whole || saved->has_changed ? find_live(saved->address, saved->serial) : NULL;
        if (!live)
            continue;
        status = transfer(checkpoint, saved, saved->address, copy_of(checkpoint, saved));
        module_note_write(live, true);
    }
    return status;
}

cudaError_t checkpoint_reset(const Checkpoint *checkpoint) {
    return put_back(checkpoint, false);
}

void checkpoint_list_stayed(const Checkpoint *checkpoint, GPtrArray *names) {
    host_values_list_stayed(values_of(checkpoint), names);
}

cudaError_t checkpoint_restore(const Checkpoint *checkpoint) {
    cudaError_t status = put_back(checkpoint, true);
    return status ? status : stream_table_finish_stream(NULL);
}

// The device that was current then need not be now, so each copy chooses its own.
static cudaError_t restore_on_any_device(const Checkpoint *checkpoint) {
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < checkpoint->saved_count; i++) {
        const Saved *saved = &checkpoint->saved[i];
        const Allocation *live = find_live(saved->address, saved->serial);
        if (!live)
            continue;
        status =
            is_kept_on_device(checkpoint, saved) && !memory_find(checkpoint->on_device)
                ? cudaErrorInvalidResourceHandle
                : copy_now(saved->device, saved->address, copy_of(checkpoint, saved), saved->size);
        module_note_write(live, true);
    }
    return status;
}

bool checkpoint_recover(Error *err) {
    static bool has_looked;
    Checkpoint *checkpoint = has_looked ? NULL : memory_choices()->checkpoint;
    has_looked = true;
    if (!arena_holds(checkpoint))
        return true;
    if (checkpoint->is_complete)
        host_values_recover(values_of(checkpoint));
    cudaError_t status = checkpoint->is_complete ? restore_on_any_device(checkpoint) : cudaSuccess;
    checkpoint_free(checkpoint);
    return !status || error_set(err, ERROR_LOST_VALUE,
                                "the arrays keep what the timed code wrote, which could not be "
                                "undone: %s",
                                status_text(status));
}

// In a file

// Makes the file `*bytes` long, or else finds its length if that is 0.
static void *map_file(const char *path, uint64_t *bytes, Error *err) {
    int fd = open(path, O_RDWR | O_CLOEXEC | (*bytes ? O_CREAT : 0), 0600);
    int cause = fd < 0 ? errno : *bytes ? posix_fallocate(fd, 0, (off_t)*bytes) : 0;
    void *room = NULL;
    if (!cause) {
        *bytes = (uint64_t)lseek(fd, 0, SEEK_END);
        room = mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        cause = room == MAP_FAILED ? errno : 0;
    }
    if (fd >= 0)
        close(fd);
    if (cause)
        error_set(err, ERROR_USAGE, "the copy of the arrays in %s failed: %s", path,
                  g_strerror(cause));
    return cause ? NULL : room;
}

bool checkpoint_write(const char *path, Error *err) {
    api_finish_work();
    g_autoptr(GArray) saved = list_allocations();
    uint64_t bytes = record_bytes(saved, (Frame){0});
    ARRAY_EACH (const Saved, each, saved)
        bytes += padded(each->size);
    Checkpoint *checkpoint = make_record(map_file(path, &bytes, err), saved, NULL, (Frame){0});
    if (!checkpoint)
        return false;
    checkpoint->on_host = (char *)checkpoint + checkpoint->record_bytes;
    bool ok = copy_out(checkpoint, err);
    munmap(checkpoint, bytes);
    return ok;
}

bool checkpoint_read(const char *path, Error *err) {
    api_finish_work();
    uint64_t bytes = 0;
    Checkpoint *checkpoint = map_file(path, &bytes, err);
    if (!checkpoint)
        return false;
    checkpoint->on_host = (char *)checkpoint + checkpoint->record_bytes;
    host_values_put_back(values_of(checkpoint));
    cudaError_t status = restore_on_any_device(checkpoint);
    munmap(checkpoint, bytes);
    return access_check(status, "copying an array", err);
}
