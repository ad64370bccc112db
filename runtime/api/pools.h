// pools.h: which pool stream-ordered memory comes from. For use inside SERVE.
#pragma once
#include <driver_types.h>

// The pool that cudaDeviceSetMemPool has given a device; NULL while it has its default one.
cudaMemPool_t pools_chosen(int ordinal);
// The device whose default pool this is, or -1.
int pools_owner(cudaMemPool_t pool);
// Plain memory has just been allocated in place of the device's default pool's.
void pools_note_use(int ordinal);
