#include "runtime/memory/workspace.h"

#include "runtime/memory/memory.h"

uint64_t workspace_allocate(uint64_t bytes) {
    Error ignored = {0};
    uint64_t address = 0;
    memory_allocate(&(MemoryRequest){.kind = ALLOCATION_INTERNAL, .size = bytes}, &address,
                    &ignored);
    error_clear(&ignored);
    return address;
}

void workspace_free(uint64_t address) {
    Error ignored = {0};
    if (address)
        memory_free(address, 0, &ignored);
    error_clear(&ignored);
}
