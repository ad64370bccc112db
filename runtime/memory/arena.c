#include "runtime/memory/arena.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

#define CAPACITY_BYTES (ARENA_BYTES / 2)
// Nothing is mapped in the range after the file. Each absent name has a stretch of it.
#define ABSENT_BASE (ARENA_BASE + ARENA_BYTES)
#define ABSENT_BYTES (UINT64_C(1) << (addresses_are_few() ? 35 : 42))
#define ABSENT_STRETCH_BYTES (UINT64_C(1) << 24)

enum { LEAST_ALIGNMENT = 16 };

static GPtrArray *absent_names;
static GHashTable *absent_addresses; // By name.

bool arena_map(int fd, Error *err) {
    void *wanted = (void *)ARENA_BASE;
    void *mapped = mmap(wanted, ARENA_BYTES, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_NORESERVE | MAP_FIXED_NOREPLACE, fd, 0);
    int cause = errno;
    close(fd);
    if (mapped != wanted)
        return error_set(err, ERROR_OUT_OF_MEMORY,
                         "cannot reserve addresses for variables (%s); `ulimit -v` must be "
                         "unlimited",
                         g_strerror(cause));
    madvise(mapped, ARENA_BYTES, MADV_DONTDUMP);
    absent_names = g_ptr_array_new();
    absent_addresses = g_hash_table_new(g_str_hash, g_str_equal);
    return true;
}

static uint64_t machine_bytes(void) {
    struct sysinfo machine;
    if (sysinfo(&machine) != 0)
        return CAPACITY_BYTES;
    return MIN(CAPACITY_BYTES, ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit);
}

void *arena_allocate(const char *name, size_t count, size_t size, size_t alignment, Error *err) {
    uint64_t limit = machine_bytes();
    if (size && count > limit / size) {
        g_autofree char *all = text_bytes(limit);
        error_set(err, ERROR_OUT_OF_MEMORY,
                  "%s needs %zu x %zu bytes of host memory, and this machine has %s", name, count,
                  size, all);
        return NULL;
    }
    uint64_t *used = (uint64_t *)(ARENA_BASE + ARENA_USED_AT);
    uint64_t start = round_up(*used + 1, MAX(alignment, LEAST_ALIGNMENT));
    if (start + count * size > CAPACITY_BYTES) {
        error_set(err, ERROR_OUT_OF_MEMORY,
                  "no addresses are left for the variable %s; restart the kernel", name);
        return NULL;
    }
    *used = start + count * size;
    return (void *)(ARENA_BASE + start);
}

bool arena_holds(const void *address) {
    return (uintptr_t)address - ARENA_BASE < CAPACITY_BYTES;
}

void arena_release(void *storage, size_t bytes) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t begin = round_up((uintptr_t)storage, page);
    uint64_t end = ((uintptr_t)storage + bytes) / page * page;
    if (begin < end)
        madvise((void *)begin, end - begin, MADV_REMOVE);
}

void *arena_absent(const char *name) {
    void *address = g_hash_table_lookup(absent_addresses, name);
    if (address)
        return address;
    uint64_t stretch = absent_names->len * ABSENT_STRETCH_BYTES % ABSENT_BYTES;
    address = (void *)(ABSENT_BASE + stretch);
    char *copy = g_strdup(name);
    g_ptr_array_add(absent_names, copy);
    g_hash_table_insert(absent_addresses, copy, address);
    return address;
}

bool arena_is_absent(uintptr_t address) {
    return address - ABSENT_BASE < ABSENT_BYTES;
}

const char *arena_absent_name(uintptr_t address) {
    uint64_t index = (address - ABSENT_BASE) / ABSENT_STRETCH_BYTES;
    return index < absent_names->len ? absent_names->pdata[index] : NULL;
}
