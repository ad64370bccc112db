#include "runtime/cpu/interpreter/backing.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/device/device.h"
#include "runtime/memory/slots.h"
#include "runtime/shared/numbers.h"

enum { PIECE_BYTES = 256 << 10, HUGE_PAGE_BYTES = 2 << 20, GARBAGE_BYTE = 0xdb };

#ifndef MADV_COLLAPSE // Linux 6.1 has it, and glibc 2.37.
#define MADV_COLLAPSE 25
#endif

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
    bool lacks_huge_pages;  // The system has refused one.
    bool is_huge[];         // By huge page.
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

// At the start of a huge page. NULL if it cannot be mapped.
static char *map_aligned(size_t bytes, int fd) {
    size_t length = round_up(bytes, (size_t)sysconf(_SC_PAGESIZE)), room = length + HUGE_PAGE_BYTES;
    char *range = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)range % HUGE_PAGE_BYTES;
    if (mmap(range + lead, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
        MAP_FAILED) {
        munmap(range, room);
        return NULL;
    }
    if (lead)
        munmap(range, lead);
    munmap(range + lead + length, HUGE_PAGE_BYTES - lead);
    return range + lead;
}

Backing *backing_open(int ordinal, size_t bytes, int fd) {
    char *start = map_aligned(file_bytes(bytes), fd);
    if (!start)
        return NULL;
    Backing *block = g_malloc0(sizeof *block + bytes / HUGE_PAGE_BYTES + 1);
    block->bytes = start;
    block->size = bytes;
    block->ordinal = ordinal;
    block->trailer = (Trailer *)(start + bytes);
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

// A huge page comes five times as quickly as its small ones. A memfd gets one only on request, and
// only where it has a small one already.
static bool make_huge(Backing *block, size_t page) {
    char *start = block->bytes + page * HUGE_PAGE_BYTES;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&block->lock);
    if (!block->is_huge[page] && !block->lacks_huge_pages) {
        (void)*(volatile const char *)start;
        block->is_huge[page] = madvise(start, HUGE_PAGE_BYTES, MADV_COLLAPSE) == 0;
        block->lacks_huge_pages = !block->is_huge[page] && errno != EAGAIN;
    }
    return block->is_huge[page];
}

static void touch_piece(Backing *block, size_t piece, bool needs_garbage) {
    Trailer *trailer = block->trailer;
    size_t count = block->size / PIECE_BYTES;
    // Populating is quicker than a fault for each page, and needs no lock.
    if (!make_huge(block, piece * PIECE_BYTES / HUGE_PAGE_BYTES))
        madvise(block->bytes + piece * PIECE_BYTES, PIECE_BYTES, MADV_POPULATE_WRITE);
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
