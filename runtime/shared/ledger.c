#include "runtime/shared/ledger.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 4096 };

Ledger *ledger_create(int *fd, Error *err) {
    *fd = memfd_create("icuda-ledger", MFD_CLOEXEC);
    Ledger *ledger = *fd >= 0 && ftruncate(*fd, sizeof(Ledger)) == 0 ? ledger_map(*fd) : NULL;
    if (ledger) {
        ledger->last_serial = (uint64_t)g_get_monotonic_time(); // A loan may outlive its ledger.
        return ledger;
    }
    error_set(err, ERROR_OUT_OF_MEMORY, "cannot make the table of allocations: %s",
              g_strerror(errno));
    if (*fd >= 0)
        close(*fd);
    return NULL;
}

Ledger *ledger_map(int fd) {
    Ledger *ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ledger == MAP_FAILED)
        return NULL;
    madvise(ledger, sizeof *ledger, MADV_DONTDUMP); // A core dump would fill in every page.
    return ledger;
}

void ledger_unmap(Ledger *ledger) {
    munmap(ledger, sizeof *ledger);
}

uint32_t ledger_used(const Ledger *ledger) {
    return MIN(ledger->used, (uint32_t)LEDGER_CAPACITY);
}

bool ledger_outlives_worker(const Allocation *record) {
    return record->state == ALLOCATION_LIVE &&
           (record->kind < ALLOCATION_INTERNAL || record->is_lasting);
}

void ledger_raise_descriptor_limit(void) {
    struct rlimit limit;
    rlim_t wanted = LEDGER_LIVE_LIMIT + SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = MIN(wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}
