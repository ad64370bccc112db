// client.h: a Jupyter client as a Frontend, for one request at a time.
#pragma once
#include "kernel/display/frontend.h"
#include "kernel/jupyter/interrupt.h"
#include "kernel/jupyter/messenger.h"

typedef struct Client Client;

// Borrows both.
Client *client_new(Messenger *messenger, const Interrupt *interrupt);
void client_free(Client *client);

// The frontend's output goes to `request`. All of it has been sent when client_end returns, unless
// it returns false: an interrupt cut it short.
Frontend client_begin(Client *client, const Message *request, int execution_count);
bool client_end(Client *client);

// The plain text of the result shown since client_begin, or NULL. Borrowed.
const char *client_result_text(const Client *client);

// A new copy of `bundle` with both "data" and "metadata", as clients need it.
json_t *client_complete_bundle(const json_t *bundle);
