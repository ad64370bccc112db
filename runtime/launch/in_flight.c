#include "runtime/launch/in_flight.h"

#include "runtime/device/stream_table.h"

enum {
    MARKED_AT_FIRST = 32,
    MARK_PERIOD = 64,
    // A mark costs as much as a launch, so past this many they are rarer.
    LONG_LOOP = 4096,
    LONG_MARK_PERIOD = 512,
    REMEMBERED = 8192, // More than a device's queues hold.
    LANE_COUNT = 256,  // Lane 0 takes the streams that find no room, and is never marked.
};

// A stream's launches run in order. Its word is twice the serial of the last marked one to begin,
// and one more once that has finished.
typedef struct {
    cudaStream_t stream;
    int device;
    GThread *thread;      // Only for cudaStreamPerThread.
    unsigned copies;      // As flights.copies was at its last launch.
    uint32_t unannounced; // Twice the serial of the last launch that is marked only at its end.
} Lane;

typedef struct {
    LaunchOrigin origin;
    unsigned lane;
    bool is_marked, marks_start;
} Entry;

static struct {
    GMutex lock;
    Lane lanes[LANE_COUNT];
    unsigned lanes_used;
    _Atomic unsigned copies;  // Those of any stream that the host did not wait for.
    volatile uint32_t *words; // By lane, in pinned memory.
    Entry entries[REMEMBERED];
    uint32_t newest;    // Serials start at 1.
    GHashTable *counts; // To a size_t of launches, from a hash of their origin.
    struct {
        void *key;
        size_t *count;
    } latest; // Of those, which spares a loop the look-up.
} flights = {.lanes_used = 1};

static unsigned lane_of(cudaStream_t stream, int device) {
    Lane wanted = {stream == cudaStreamLegacy ? NULL : stream, device,
                   stream == cudaStreamPerThread ? g_thread_self() : NULL, 0, 0};
    for (unsigned i = 1; i < flights.lanes_used; i++)
        if (flights.lanes[i].stream == wanted.stream && flights.lanes[i].device == device &&
            flights.lanes[i].thread == wanted.thread)
            return i;
    if (flights.lanes_used == LANE_COUNT)
        return 0;
    flights.lanes[flights.lanes_used] = wanted;
    return flights.lanes_used++;
}

static void zero_words(void) {
    for (unsigned i = 0; flights.words && i < LANE_COUNT; i++)
        flights.words[i] = 0;
}

static bool has_words(const Device *device) {
    uint64_t address;
    if (!flights.words && device->stream_write_word &&
        !device->pinned_allocate(LANE_COUNT * sizeof *flights.words, cudaHostAllocPortable,
                                 &address)) {
        flights.words = (uint32_t *)address;
        zero_words();
    }
    return flights.words != NULL;
}

static size_t *count_of(void *key) {
    if (!flights.counts)
        flights.counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    size_t *count = g_hash_table_lookup(flights.counts, key);
    if (!count)
        g_hash_table_insert(flights.counts, key, count = g_new0(size_t, 1));
    return count;
}

static bool is_due_a_mark(LaunchOrigin origin) {
    void *key = (void *)((uintptr_t)origin.kernel * 31 + origin.site);
    if (!flights.counts || key != flights.latest.key) {
        flights.latest.key = key;
        flights.latest.count = count_of(key);
    }
    size_t count = (*flights.latest.count)++;
    if (count >= LONG_LOOP)
        return count % LONG_MARK_PERIOD == 0;
    return count < MARKED_AT_FIRST || count % MARK_PERIOD == 0;
}

void in_flight_note_copy(void) {
    flights.copies++;
}

// A mark that follows a copy joins the copy engine's queue, and the kernel then waits for other
// streams' copies too.
static bool may_follow_copy(Lane *lane) {
    unsigned before = lane->copies;
    lane->copies = flights.copies;
    return lane->copies != before && (stream_table_stream_count() > 1 || this_cell.threads > 1);
}

static Flight enter(const Device *device, Entry *entry, cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flights.lock);
    unsigned lane = entry->lane = lane_of(stream, entry->origin.kernel->device);
    // A mark comes with a fence over the whole system, which could change what a timeline shows.
    entry->is_marked =
        lane && !this_cell.is_profiled && is_due_a_mark(entry->origin) && has_words(device);
    entry->marks_start = !may_follow_copy(&flights.lanes[lane]) && entry->is_marked;
    flights.entries[++flights.newest % REMEMBERED] = *entry;
    if (entry->is_marked && !entry->marks_start)
        flights.lanes[lane].unannounced = 2 * flights.newest;
    return (Flight){stream, entry->is_marked ? (uint64_t)&flights.words[lane] : 0,
                    2 * flights.newest + 1};
}

Flight in_flight_begin(LaunchOrigin origin, cudaStream_t stream) {
    const Device *device = device_if_open();
    Entry entry = {.origin = origin};
    Flight flight = enter(device, &entry, stream);
    if (entry.marks_start) // If this fails, so will the launch.
        device->stream_write_word(stream, flight.word, flight.value - 1);
    return flight;
}

void in_flight_end(Flight flight) {
    if (flight.word)
        device_if_open()->stream_write_word(flight.stream, flight.word, flight.value);
}

void in_flight_clear(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flights.lock);
    zero_words();
    flights.newest = 0;
    flights.copies = 0;
    flights.lanes_used = 1;
    g_clear_pointer(&flights.counts, g_hash_table_unref);
}

static void add_once(GArray *origins, LaunchOrigin origin) {
    for (guint i = 0; i < origins->len; i++) {
        LaunchOrigin other = g_array_index(origins, LaunchOrigin, i);
        if (other.kernel == origin.kernel && other.site == origin.site)
            return;
    }
    g_array_append_val(origins, origin);
}

GArray *in_flight_suspects(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flights.lock);
    GArray *suspects = g_array_new(false, false, sizeof(LaunchOrigin));
    bool is_waiting[LANE_COUNT] = {0}; // The rest of the lane is behind an unfinished launch.
    for (uint32_t serial = flights.newest - MIN(flights.newest, REMEMBERED) + 1;
         serial <= flights.newest; serial++) {
        const Entry *entry = &flights.entries[serial % REMEMBERED];
        uint32_t reached = flights.words ? flights.words[entry->lane] : 0;
        if (is_waiting[entry->lane] || reached > 2 * serial)
            continue;
        if (!entry->marks_start || reached == 2 * serial)
            add_once(suspects, entry->origin);
        is_waiting[entry->lane] = entry->is_marked;
    }
    return suspects;
}

uint64_t in_flight_running(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flights.lock);
    uint64_t sum = 0;
    for (unsigned i = 1; flights.words && i < flights.lanes_used; i++) {
        uint32_t reached = flights.words[i];
        if (reached < flights.lanes[i].unannounced)
            sum += reached + 1;
        else if (reached % 2 == 0)
            sum += reached;
    }
    return sum;
}
