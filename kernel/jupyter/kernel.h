// kernel.h: the state that the request handlers share.
#pragma once
#include "kernel/jupyter/client.h"
#include "kernel/jupyter/history.h"
#include "kernel/jupyter/interrupt.h"
#include "kernel/jupyter/messenger.h"
#include "kernel/session/session.h"

typedef struct {
    Messenger *messenger;
    Interrupt *interrupt;

    // The rest is the main thread's alone.
    Session *session;
    Client *client;
    History *history;
    int execution_count;
    GQueue behind_failure; // Messages that were waiting on shell when a cell failed.
    bool aborting;         // Whether the request in hand is one of them.
    json_t *comms;         // From each open one's id to {"target_name"}.
    json_t *last_draft;    // What held its "code", or NULL.
    json_t *draft_answer;  // The comm_msg that waits for its errors, or NULL.
} Kernel;
