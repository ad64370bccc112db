// uplink.h: how code anywhere in the worker reaches the kernel process. Safe from any thread.
#pragma once
#include "runtime/shared/messages.h"

// Waits for the answer, which goes in `answer` unless that is NULL. Output written before the call
// reaches the user before anything that the request shows.
bool uplink_ask(const Ask *ask, Answer *answer, Error *err);
// The same where a failure changes nothing.
void uplink_try(const Ask *ask, Answer *answer);
// Sends `ask` with a copy of `fd` (or -1), without waiting.
void uplink_notify(const Ask *ask, int fd);

// What carries those, packed; both take their message. The worker installs it, and until then calls
// fail and notes are dropped.
typedef struct {
    json_t *(*call)(json_t *request, Error *err);
    void (*notify)(json_t *note, int fd);
} Uplink;
void uplink_install(Uplink uplink);
