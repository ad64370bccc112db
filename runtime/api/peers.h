// peers.h: one device's access to another's memory. For use inside SERVE.
#pragma once
#include <driver_types.h>
#include <stdbool.h>

// Lets `reader` touch the plain memory that stands in for the default pool of `owner`; or not.
cudaError_t peers_open_pool(int owner, int reader, bool is_open);
