// suspects.h: the launches that no check covers, which red zones watch instead. One thread at a
// time may call these.
#pragma once
#include <driver_types.h>

#include "runtime/shared/error.h"

void suspects_begin_cell(void);
// Such a launch is about to be queued. `symbol` is its kernel's, or NULL if that was told before.
void suspects_note(const char *symbol, cudaStream_t stream);
// The devices are idle. False if anything has been written beside an array since then.
bool suspects_examine(Error *err);
