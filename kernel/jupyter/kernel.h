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
} Kernel;
