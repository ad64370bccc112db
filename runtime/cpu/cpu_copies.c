// The CPU device's copies and fills. Pageable memory is touched only during the call, as in CUDA,
// so a bad host pointer crashes the caller's own thread, at its own line and with no lock held.
#include <string.h>

#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/interpreter/backing.h"
#include "runtime/memory/slots.h"

// A copy from pageable memory of up to this much is put aside; a larger one waits for its stream.
enum { MOST_STAGED_BYTES = 64 << 10 };

typedef enum {
    OUT_OF_BOUNDS,
    PAGEABLE,
    MAPPED,    // Pinned, managed or registered.
    ALLOCATED, // In the slots.
    HIDDEN,    // A module's variable, or the device's heap.
} Residence;

typedef struct {
    uint64_t address;
    size_t pitch;
    Residence residence;
} Side;

typedef struct {
    Work work;
    Side to, from;
    size_t width, height;
    bool is_fill;
    int byte;
    char staged[];
} Move;

static size_t span_of(const Move *move, Side side) {
    size_t span;
    bool overflows = __builtin_mul_overflow(move->height - 1, side.pitch, &span) ||
                     __builtin_add_overflow(span, move->width, &span);
    return overflows ? SIZE_MAX : span;
}

static Residence residence_of(uint64_t address, size_t span) {
    if (slots_contain(address)) {
        SlotBounds bounds = slots_bounds()[slot_of(address)];
        bool fits = address >= bounds.begin && address < bounds.end && span <= bounds.end - address;
        return fits ? ALLOCATED : OUT_OF_BOUNDS;
    }
    Region region;
    if (!regions_find(address, &region))
        return address && span < PTRDIFF_MAX ? PAGEABLE : OUT_OF_BOUNDS;
    if (span > region.end - address)
        return OUT_OF_BOUNDS;
    return region.to_host ? HIDDEN : MAPPED;
}

// NULL if the memory has been freed since the move was queued.
static char *reach(const Move *move, Side side, bool overwrites) {
    size_t span = span_of(move, side);
    if (side.residence == PAGEABLE)
        return (char *)side.address;
    if (side.residence == ALLOCATED)
        return backing_reach(side.address, span, overwrites);
    Region region;
    bool fits = regions_find(side.address, &region) && span <= region.end - side.address;
    return fits ? (char *)(side.address + region.to_host) : NULL;
}

static void run_move(Work *work) {
    const Move *move = (Move *)work;
    const char *from = move->is_fill ? "" : reach(move, move->from, false);
    char *to =
        from ? reach(move, move->to, span_of(move, move->to) == move->width * move->height) : NULL;
    for (size_t row = 0; to && row < move->height; row++) {
        if (move->is_fill)
            memset(to + row * move->to.pitch, move->byte, move->width);
        else
            memmove(to + row * move->to.pitch, from + row * move->from.pitch, move->width);
    }
}

static cudaError_t submit_staged(const Move *move, cudaStream_t stream) {
    Move *queued = g_malloc(sizeof *move + move->width * move->height);
    Move staging = *move;
    staging.to = (Side){(uint64_t)queued->staged, move->width, PAGEABLE};
    run_move(&staging.work);
    *queued = *move;
    queued->from = staging.to;
    return cpu_queue_submit(stream, &queued->work, NULL);
}

static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width, size_t height, cudaStream_t stream) {
    if (width > to_pitch || width > from_pitch)
        return cudaErrorInvalidPitchValue;
    if (!width || !height)
        return cudaSuccess;
    Move move = {.work.run = run_move,
                 .to = {.address = (uint64_t)to, .pitch = to_pitch},
                 .from = {.address = (uint64_t)from, .pitch = from_pitch},
                 .width = width,
                 .height = height};
    move.to.residence = residence_of(move.to.address, span_of(&move, move.to));
    move.from.residence = residence_of(move.from.address, span_of(&move, move.from));
    if (move.to.residence == OUT_OF_BOUNDS || move.from.residence == OUT_OF_BOUNDS)
        return cudaErrorInvalidValue;
    // A module's constants count as up to date from the moment that their copy is queued.
    move.work.survives_fault = move.to.residence == HIDDEN;
    if (move.to.residence != PAGEABLE && move.from.residence != PAGEABLE)
        return cpu_queue_submit(stream, g_memdup2(&move, sizeof move), NULL);
    if (move.to.residence != PAGEABLE && width * height <= MOST_STAGED_BYTES &&
        !cpu_queue_is_ready(stream))
        return submit_staged(&move, stream);
    cudaError_t status = cpu_queue_wait_for_stream(stream);
    if (!status)
        run_move(&move.work);
    return status;
}

static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    return copy_2d(to, bytes, from, bytes, bytes, 1, stream);
}

static cudaError_t fill_2d(void *to, size_t pitch, int byte, size_t width, size_t height,
                           cudaStream_t stream) {
    if (!width || !height)
        return cudaSuccess;
    Move move = {.work.run = run_move,
                 .to = {.address = (uint64_t)to, .pitch = pitch},
                 .width = width,
                 .height = height,
                 .is_fill = true,
                 .byte = byte};
    move.to.residence = residence_of(move.to.address, span_of(&move, move.to));
    if (width > pitch || move.to.residence == OUT_OF_BOUNDS || move.to.residence == PAGEABLE)
        return cudaErrorInvalidValue;
    return cpu_queue_submit(stream, g_memdup2(&move, sizeof move), NULL);
}

static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream) {
    return fill_2d(to, bytes, byte, bytes, 1, stream);
}

void cpu_add_copy_operations(Device *device) {
    device->copy = copy;
    device->copy_2d = copy_2d;
    device->fill = fill;
    device->fill_2d = fill_2d;
}
