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
    uint32_t value;
    unsigned value_bytes; // 0 unless it is a fill.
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

static void fill_row(const Move *move, char *row) {
    if (move->value_bytes == 1) {
        memset(row, (int)move->value, move->width);
        return;
    }
    memcpy(row, &move->value, move->value_bytes);
    for (size_t done = move->value_bytes; done < move->width; done *= 2)
        memcpy(row + done, row, MIN(done, move->width - done));
}

static void run_move(Work *work) {
    const Move *move = (Move *)work;
    const char *from = move->value_bytes ? "" : reach(move, move->from, false);
    char *to =
        from ? reach(move, move->to, span_of(move, move->to) == move->width * move->height) : NULL;
    for (size_t row = 0; to && row < move->height; row++) {
        if (move->value_bytes)
            fill_row(move, to + row * move->to.pitch);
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

static cudaError_t plan_copy(RowCopy copy, Move *move) {
    *move = (Move){.work.run = run_move,
                   .to = {.address = copy.to.address, .pitch = copy.to.pitch},
                   .from = {.address = copy.from.address, .pitch = copy.from.pitch},
                   .width = copy.width,
                   .height = copy.height};
    if (copy.width > copy.to.pitch || copy.width > copy.from.pitch)
        return cudaErrorInvalidPitchValue;
    move->to.residence = residence_of(move->to.address, span_of(move, move->to));
    move->from.residence = residence_of(move->from.address, span_of(move, move->from));
    return move->to.residence == OUT_OF_BOUNDS || move->from.residence == OUT_OF_BOUNDS
               ? cudaErrorInvalidValue
               : cudaSuccess;
}

cudaError_t cpu_check_copy(RowCopy copy) {
    return plan_copy(copy, &(Move){0});
}

cudaError_t cpu_queue_copy(RowCopy copy, cudaStream_t stream) {
    Move move;
    cudaError_t status = plan_copy(copy, &move);
    return status ? status : cpu_queue_submit(stream, g_memdup2(&move, sizeof move), NULL);
}

static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width, size_t height, cudaStream_t stream) {
    if (!width || !height)
        return cudaSuccess;
    Move move;
    cudaError_t status = plan_copy(
        (RowCopy){{(uint64_t)to, to_pitch}, {(uint64_t)from, from_pitch}, width, height}, &move);
    if (status)
        return status;
    // A module's constants count as up to date from the moment that their copy is queued.
    move.work.survives_fault = move.to.residence == HIDDEN;
    if (move.to.residence != PAGEABLE && move.from.residence != PAGEABLE)
        return cpu_queue_submit(stream, g_memdup2(&move, sizeof move), NULL);
    if (move.to.residence != PAGEABLE && width * height <= MOST_STAGED_BYTES &&
        !cpu_queue_is_ready(stream))
        return submit_staged(&move, stream);
    status = cpu_queue_wait_for_stream(stream);
    if (!status)
        run_move(&move.work);
    return status;
}

static cudaError_t plan_fill(RowFill fill, Move *move) {
    *move = (Move){.work.run = run_move,
                   .to = {.address = fill.to.address, .pitch = fill.to.pitch},
                   .width = fill.width,
                   .height = fill.height,
                   .value = fill.value,
                   .value_bytes = fill.value_bytes};
    Residence residence = move->to.residence =
        residence_of(fill.to.address, span_of(move, move->to));
    return fill.width > fill.to.pitch || residence == OUT_OF_BOUNDS || residence == PAGEABLE
               ? cudaErrorInvalidValue
               : cudaSuccess;
}

cudaError_t cpu_check_fill(RowFill fill) {
    return plan_fill(fill, &(Move){0});
}

cudaError_t cpu_queue_fill(RowFill fill, cudaStream_t stream) {
    Move move;
    cudaError_t status = plan_fill(fill, &move);
    return status ? status : cpu_queue_submit(stream, g_memdup2(&move, sizeof move), NULL);
}

static cudaError_t fill_2d(void *to, size_t pitch, int byte, size_t width, size_t height,
                           cudaStream_t stream) {
    RowFill fill = {{(uint64_t)to, pitch}, width, height, (uint32_t)byte, 1};
    return width && height ? cpu_queue_fill(fill, stream) : cudaSuccess;
}

static const char *reach_bytes(uint64_t address, size_t bytes) {
    Side side = {address, bytes, residence_of(address, bytes)};
    return side.residence == OUT_OF_BOUNDS || side.residence == PAGEABLE
               ? NULL
               : reach(&(Move){.width = bytes, .height = 1}, side, false);
}

void cpu_add_copy_operations(Device *device) {
    device->reach = reach_bytes;
    device->copy_2d = copy_2d;
    device->fill_2d = fill_2d;
}
