// messages.h: what the two ends of a worker's channel agree on, under the requests of requests.h.
//
// After the memory keeper's hand-over the kernel sends, with the descriptor of the variables'
// storage, {"variables": [records], "host_compiler": path, "cudart": path}. From then on a message
// is an object with one of these members:
//
// "request"  Either way. It gets one "answer" or "error", and requests may nest before that.
// "note"     From the worker, perhaps with a descriptor. It gets no reply.
// "fatal"    From the worker: an error after which it is unfit for use, and waits to be killed.
#pragma once
#include <signal.h>
#include <stdbool.h>

enum {
    WIRE_CHANNEL_FD = 3,
    WIRE_STDERR_FD = 4, // The user's own, for a worker in the foreground.
    // Sent to the worker's first thread. It is ignored by default, so it cannot end a worker that
    // is still starting.
    WIRE_INTERRUPT_SIGNAL = SIGURG,
};

typedef enum { CHECK_OFF, CHECK_DEFAULT, CHECK_FULL } CheckLevel;
// As users write them: "off", "on" and "full".
const char *check_level_name(CheckLevel level);
bool check_level_parse(const char *name, CheckLevel *level);

// What a cell of a preview's picture covers.
enum { PREVIEW_HAS_NAN = 1, PREVIEW_HAS_INFINITY = 2, PREVIEW_HAS_MINUS_INFINITY = 4 };
