#include "runtime/api/host_probe.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>

enum { LEAST_PAGE_BYTES = 4096 };

static _Thread_local sigjmp_buf *volatile landing;

// A page's first byte may well belong to a sanitizer's red zone.
__attribute__((no_sanitize("address"))) static void touch(uintptr_t address, bool writes) {
    volatile char *byte = (volatile char *)address;
    if (writes)
        __atomic_fetch_or(byte, 0, __ATOMIC_SEQ_CST);
    else
        (void)*byte;
}

size_t host_probe(const void *start, size_t bytes, bool writes) {
    volatile size_t reached = 0;
    sigjmp_buf here;
    if (sigsetjmp(here, false)) // To save the signal mask would cost each copy a system call.
        return reached;
    landing = &here;
    while (reached < bytes) {
        uintptr_t address = (uintptr_t)start + reached;
        touch(address, writes);
        reached += LEAST_PAGE_BYTES - address % LEAST_PAGE_BYTES;
    }
    landing = NULL;
    return bytes;
}

void host_probe_catch(const void *context) {
    sigjmp_buf *to = landing;
    if (!to)
        return;
    landing = NULL;
    pthread_sigmask(SIG_SETMASK, &((const ucontext_t *)context)->uc_sigmask, NULL);
    siglongjmp(*to, 1);
}
