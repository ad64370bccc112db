// The engine's blocks, mapped in this process for as long as anything uses them.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "package/bridge/bridge.h"

enum { SHARED_BLOCK_BYTES = 2 << 20 }; // A larger block has one array to itself.

// If the pipe is full, the memory stays until the notebook frees it.
static void end_loan(const Mapping *mapping) {
    ssize_t written = write(mapping->returns_fd, mapping->key, sizeof mapping->key);
    (void)written;
}

static const char *map_on_host(Mapping *mapping, int fd, bool is_for_copy) {
    int flags = is_for_copy && mapping->bytes > SHARED_BLOCK_BYTES ? MAP_POPULATE : 0;
    mapping->start = mmap(NULL, mapping->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, 0);
    return mapping->start == MAP_FAILED ? strerror(errno) : NULL;
}

const char *bridge_map(const Mapping *wanted, int fd, bool is_for_copy, Mapping **mapping) {
    Mapping *made = malloc(sizeof *made);
    const char *failure = made && fd >= 0 ? NULL : "its memory has no descriptor";
    if (!failure) {
        memcpy(made, wanted, sizeof *made);
        made->process = getpid();
        made->users = 1;
        failure = made->device == ON_HOST ? map_on_host(made, fd, is_for_copy) : gpu_map(made, fd);
    }
    if (failure) {
        end_loan(wanted);
        free(made);
    }
    *mapping = failure ? NULL : made;
    return failure;
}

// A forked child can use neither its parent's GPU nor its engine.
void bridge_release(Mapping *mapping) {
    if (--mapping->users > 0)
        return;
    bool is_own = mapping->process == getpid();
    if (mapping->device == ON_HOST)
        munmap(mapping->start, mapping->bytes);
    else if (is_own)
        gpu_unmap(mapping);
    if (is_own)
        end_loan(mapping);
    free(mapping);
}
