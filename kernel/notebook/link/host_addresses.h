// host_addresses.h: tells which words in a variable were addresses in a worker that has gone.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct HostAddresses HostAddresses;

// What `pid` has mapped now, device memory apart. If it has ended already, that is taken to be
// wherever Linux could have put anything.
HostAddresses *host_addresses_of(pid_t pid, uint64_t storage_used_bytes);
// Adds an allocation that went with the worker, wherever it was.
void host_addresses_add(HostAddresses *addresses, uint64_t begin, uint64_t end);
void host_addresses_free(HostAddresses *addresses); // Accepts NULL.

// Whether any aligned word among `size` bytes at `offset` of `fd` is one of them, or is unreadable.
bool host_addresses_occur_in(const HostAddresses *addresses, int fd, uint64_t offset,
                             uint64_t size);
