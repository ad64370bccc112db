#include "runtime/cpu/interpreter/backing.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/device/device.h"
#include "runtime/memory/slots.h"

enum { PIECE_BYTES = 256 << 10, GARBAGE_BYTE = 0xdb };

// This follows the block's bytes in its file, so the next worker knows what has been touched.
typedef struct {
    atomic_bool has_untouched;
    atomic_bool is_untouched[]; // By piece: it has yet to get its garbage.
} Trailer;

struct Backing {
    char *bytes;
    size_t size;
    int ordinal;
    Trailer *trailer;
    GMutex lock;            // For touching.
    size_t first_untouched; // No piece before this one is.
};

typedef struct {
    Backing *block;
    uint64_t address; // Of its first byte.
} Placement;

static _Alignas(SLOT_TABLE_ALIGNMENT) Placement placements[MOST_SLOTS];

void backing_fill_with_garbage(void *bytes, size_t count) {
    memset(bytes, GARBAGE_BYTE, count);
}

static size_t file_bytes(size_t bytes) {
    return bytes + sizeof(Trailer) + bytes / PIECE_BYTES * sizeof(atomic_bool);
}

int backing_file(size_t bytes) {
    int fd = memfd_create("icuda-device-memory", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, (off_t)file_bytes(bytes)) == 0)
        return fd;
    close(fd);
    return -1;
}

Backing *backing_open(int ordinal, size_t bytes, int fd) {
    char *start = mmap(NULL, file_bytes(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    Backing *block = g_new(Backing, 1);
    *block = (Backing){
        .bytes = start, .size = bytes, .ordinal = ordinal, .trailer = (Trailer *)(start + bytes)};
    return block;
}

void backing_close(Backing *block) {
    munmap(block->bytes, file_bytes(block->size));
    g_free(block);
}

int backing_ordinal(const Backing *block) {
    return block->ordinal;
}

size_t backing_bytes(const Backing *block) {
    return block->size;
}

void backing_place(Backing *block, uint64_t address, size_t bytes) {
    Placement *first = &placements[slot_of(address)],
              *end = &placements[slot_of(address + bytes - 1) + 1];
    for (Placement *placement = first; placement < end; placement++)
        *placement = (Placement){block, block ? address : 0};
    if (!block)
        slots_trim_table(first, end);
}

// A block of more than a page holds one allocation, from its start.
void backing_spoil(uint64_t address, size_t bytes) {
    Placement placement = placements[slot_of(address)];
    Backing *block = placement.block;
    if (block->size <= DEVICE_PAGE_BYTES) {
        backing_fill_with_garbage(block->bytes + (address - placement.address), bytes);
        return;
    }
    for (size_t piece = 0; piece < block->size / PIECE_BYTES; piece++)
        block->trailer->is_untouched[piece] = piece * PIECE_BYTES < bytes;
    block->first_untouched = 0;
    block->trailer->has_untouched = true;
}

static void touch_piece(Backing *block, size_t piece, bool needs_garbage) {
    Trailer *trailer = block->trailer;
    size_t count = block->size / PIECE_BYTES;
#ifdef MADV_POPULATE_WRITE // It is quicker than a fault for each page, and needs no lock.
    madvise(block->bytes + piece * PIECE_BYTES, PIECE_BYTES, MADV_POPULATE_WRITE);
#endif
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&block->lock);
    if (trailer->is_untouched[piece] && needs_garbage)
        backing_fill_with_garbage(block->bytes + piece * PIECE_BYTES, PIECE_BYTES);
    trailer->is_untouched[piece] = false;
    while (block->first_untouched < count && !trailer->is_untouched[block->first_untouched])
        block->first_untouched++;
    trailer->has_untouched = block->first_untouched < count;
}

static void touch(Backing *block, size_t begin, size_t end, bool overwrites) {
    for (size_t piece = begin / PIECE_BYTES; piece * PIECE_BYTES < end; piece++) {
        bool is_covered = piece * PIECE_BYTES >= begin && (piece + 1) * PIECE_BYTES <= end;
        if (block->trailer->is_untouched[piece])
            touch_piece(block, piece, !(overwrites && is_covered));
    }
}

static bool find_allocation(uint64_t address, Placement *placement, Region *region) {
    SlotBounds bounds = slots_bounds()[slot_of(address)];
    *placement = placements[slot_of(address)];
    if (address < bounds.begin || address >= bounds.end || !placement->block)
        return false;
    *region =
        (Region){bounds.begin, bounds.end, (uint64_t)placement->block->bytes - placement->address};
    return true;
}

// A GPU lets a kernel touch all of a mapped block. Tests ask for that, so that only icuda's checks
// can find an overrun.
static bool is_lenient(void) {
    static gsize answer;
    if (g_once_init_enter(&answer))
        g_once_init_leave(&answer, 1 + (g_strcmp0(g_getenv("ICUDA_CPU_BOUNDS"), "off") == 0));
    return answer == 2;
}

static bool find_block(uint64_t address, Placement placement, Region *region) {
    if (!placement.block || address - placement.address >= placement.block->size)
        return false;
    *region = (Region){placement.address, placement.address + placement.block->size,
                       (uint64_t)placement.block->bytes - placement.address};
    return true;
}

bool backing_find(uint64_t address, Region *region) {
    Placement placement;
    if (!find_allocation(address, &placement, region) &&
        !(is_lenient() && find_block(address, placement, region)))
        return false;
    if (placement.block->trailer->has_untouched) {
        region->begin = address / PIECE_BYTES * PIECE_BYTES;
        region->end = MIN(region->end, region->begin + UINT64_C(2) * PIECE_BYTES);
        touch(placement.block, region->begin - placement.address, region->end - placement.address,
              false);
    }
    return true;
}

bool backing_is_on(uint64_t address, uint64_t devices) {
    Placement placement;
    Region region;
    return slots_contain(address) && find_allocation(address, &placement, &region) &&
           devices >> placement.block->ordinal & 1;
}

char *backing_reach(uint64_t address, size_t bytes, bool overwrites) {
    Placement placement;
    Region region;
    if (!find_allocation(address, &placement, &region) || bytes > region.end - address)
        return NULL;
    size_t offset = address - placement.address;
    if (placement.block->trailer->has_untouched)
        touch(placement.block, offset, offset + bytes, overwrites);
    return (char *)(address + region.to_host);
}
