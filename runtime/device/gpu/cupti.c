#include "runtime/device/gpu/cupti.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    KIND_CONCURRENT_KERNEL = 10, // The other kind of kernel record makes kernels run in turn.
    FLUSH_FORCED = 1,
    // CUDA 12.6's. An older CUPTI that has been detached and attached again crashes on graphs.
    FIRST_VERSION_THAT_DETACHES = 24,
    BUFFER_BYTES = 1 << 20,
};

// The start of CUpti_ActivityKernel9, which later versions only add to.
typedef struct {
    uint32_t kind;
    char unused_4[12];
    uint64_t start_ns, end_ns; // 0 if CUPTI lacked the memory to time it.
    char unused_32[8];
    uint32_t device, context_id, stream_id;
    uint32_t grid[3], block[3];
    char unused_76[28];
    const char *symbol;
    char unused_112[32];
    uint64_t node_id; // This and `graph_id` are 0 unless it is a graph's node.
    char unused_152[4];
    uint32_t graph_id;
} KernelRecord;

static struct {
    char *path;
    CuptiFunctions call; // All NULL until it is loaded.
    void *subscriber;
    atomic_bool is_tracing;

    GMutex lock; // For the rest.
    GHashTable *own_symbols;
    CuptiListener *listener;
    int64_t ahead_ns; // CUPTI's clock, of the monotonic one.
} cupti;

// Loading

#define SYMBOL_ROW(name)                                                                           \
    { #name, offsetof(CuptiFunctions, name) }
static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    SYMBOL_ROW(cuptiGetVersion),
    SYMBOL_ROW(cuptiSubscribe),
    SYMBOL_ROW(cuptiUnsubscribe),
    SYMBOL_ROW(cuptiFinalize),
    SYMBOL_ROW(cuptiGetTimestamp),
    SYMBOL_ROW(cuptiGetStreamIdEx),
    SYMBOL_ROW(cuptiActivityRegisterCallbacks),
    SYMBOL_ROW(cuptiActivityEnable),
    SYMBOL_ROW(cuptiActivityDisable),
    SYMBOL_ROW(cuptiActivityFlushAll),
    SYMBOL_ROW(cuptiActivityGetNextRecord),
};

void cupti_use(const char *path) {
    g_free(cupti.path);
    cupti.path = g_strdup(path);
}

void cupti_use_functions(const CuptiFunctions *functions) {
    cupti.call = *functions;
}

// It is tried once.
static bool load(void) {
    g_autofree char *path = g_steal_pointer(&cupti.path);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL;
    CuptiFunctions found = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        void *function = library ? dlsym(library, symbols[i].name) : NULL;
        if (!function)
            return false;
        memcpy((char *)&found + symbols[i].offset, &function, sizeof function);
    }
    cupti_use_functions(&found);
    return true;
}

// Records

void cupti_note_own_kernel(const char *symbol) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cupti.lock);
    if (!cupti.own_symbols)
        cupti.own_symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(cupti.own_symbols, g_strdup(symbol));
}

static void read_kernel(const KernelRecord *record) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cupti.lock);
    if (!record->symbol || record->node_id || record->graph_id || !record->start_ns ||
        record->end_ns < record->start_ns ||
        (cupti.own_symbols && g_hash_table_contains(cupti.own_symbols, record->symbol)))
        return;
    cupti.listener(&(LibraryKernel){g_intern_string(record->symbol),
                                    (int)record->device,
                                    record->stream_id,
                                    {record->grid[0], record->grid[1], record->grid[2]},
                                    {record->block[0], record->block[1], record->block[2]},
                                    (double)((int64_t)record->start_ns - cupti.ahead_ns) / 1e3,
                                    (double)(record->end_ns - record->start_ns) / 1e3});
}

static void give_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    *buffer = g_malloc0(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *most_records = 0; // As many as fit.
}

static void read_buffer(void *context G_GNUC_UNUSED, uint32_t stream_id G_GNUC_UNUSED,
                        uint8_t *buffer, size_t bytes G_GNUC_UNUSED, size_t valid_bytes) {
    void *record = NULL;
    while (valid_bytes && !cupti.call.cuptiActivityGetNextRecord(buffer, valid_bytes, &record))
        if (*(const uint32_t *)record == KIND_CONCURRENT_KERNEL)
            read_kernel(record);
    g_free(buffer);
}

// Tracing

static void ignore_callback(void *data G_GNUC_UNUSED, int domain G_GNUC_UNUSED,
                            uint32_t id G_GNUC_UNUSED, const void *details G_GNUC_UNUSED) {}

static void listen_from_now(CuptiListener *listener) {
    uint64_t theirs_ns = 0;
    struct timespec ours;
    for (int round = 0; round < 2; round++) { // The first call may be slow to return.
        cupti.call.cuptiGetTimestamp(&theirs_ns);
        clock_gettime(CLOCK_MONOTONIC, &ours);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cupti.lock);
    cupti.listener = listener;
    cupti.ahead_ns = (int64_t)theirs_ns - (ours.tv_sec * INT64_C(1000000000) + ours.tv_nsec);
}

// Our copy's symbols are not global, so any that are belong to a cell that uses CUPTI itself. No
// callback is enabled: to subscribe is the way to learn that another tool is there.
void cupti_start(CuptiListener *listener) {
    const CuptiFunctions *call = &cupti.call;
    if (cupti.is_tracing || dlsym(RTLD_DEFAULT, "cuptiSubscribe") ||
        (!call->cuptiSubscribe && !load()) ||
        call->cuptiSubscribe(&cupti.subscriber, ignore_callback, NULL))
        return;
    listen_from_now(listener);
    cupti.is_tracing = !call->cuptiActivityRegisterCallbacks(give_buffer, read_buffer) &&
                       !call->cuptiActivityEnable(KIND_CONCURRENT_KERNEL);
    if (!cupti.is_tracing)
        call->cuptiUnsubscribe(cupti.subscriber);
}

bool cupti_is_tracing(void) {
    return cupti.is_tracing;
}

void cupti_flush(void) {
    if (cupti.is_tracing)
        cupti.call.cuptiActivityFlushAll(FLUSH_FORCED);
}

void cupti_stop(bool may_detach) {
    const CuptiFunctions *call = &cupti.call;
    if (!cupti.is_tracing)
        return;
    call->cuptiActivityDisable(KIND_CONCURRENT_KERNEL);
    cupti_flush();
    cupti.is_tracing = false;
    uint32_t version = 0;
    call->cuptiGetVersion(&version);
    call->cuptiUnsubscribe(cupti.subscriber);
    if (may_detach && version >= FIRST_VERSION_THAT_DETACHES)
        call->cuptiFinalize(); // Last, since any other call would attach it again.
}

bool cupti_stream_id(void *context, cudaStream_t stream, uint32_t *id) {
    bool is_per_thread = stream == cudaStreamPerThread;
    return cupti.is_tracing && !cupti.call.cuptiGetStreamIdEx(
                                   context, is_per_thread ? NULL : stream, is_per_thread, id);
}
