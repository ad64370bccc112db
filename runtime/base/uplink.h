// uplink.h: how code anywhere in the worker reaches the kernel process. Safe from any thread.
#pragma once
#include "runtime/shared/error.h"

// Takes `request`, and waits for the answer; NULL on failure. Output written before the call
// reaches the user before anything that the request shows.
json_t *uplink_call(json_t *request, Error *err);
// Takes `note` and sends it with a copy of `fd` (or -1), without waiting.
void uplink_notify(json_t *note, int fd);

// What carries those two. The worker installs it; until then calls fail and notes are dropped.
typedef struct {
    json_t *(*call)(json_t *request, Error *err);
    void (*notify)(json_t *note, int fd);
} Uplink;
void uplink_install(Uplink uplink);
