// conversation.h: the worker's end of its channel (wire.h). It carries runtime/base/uplink.h.
#pragma once
#include "runtime/shared/error.h"

// Returns the answer, or NULL.
typedef json_t *RequestServer(const json_t *request, Error *err);

// Installs the uplink. Requests that come while a thread waits on it are served on that thread.
void conversation_start(RequestServer *serve);
// Serves requests until the kernel has gone.
void conversation_serve(void);
// Answers the request in hand with `err`, or with {} if that is clear, and waits to be killed.
_Noreturn void conversation_conclude(Error *err);
// Tells the kernel that this worker must be replaced, and why.
_Noreturn void conversation_abandon(const Error *err);
// Whether this process is not the worker but a child that a cell forked. Safe in a signal handler.
bool conversation_is_forked(void);
