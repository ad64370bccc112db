// frontend_owner.h: a frontend as the protocol sees it, which lends it to one request at a time.
#pragma once
#include "kernel/display/frontend.h"
#include "kernel/jupyter/interrupt.h"
#include "kernel/jupyter/messenger.h"

// Borrows both.
Frontend *frontend_new(Messenger *messenger, const Interrupt *interrupt);
void frontend_free(Frontend *frontend);

// Between these two, output goes to `request`; at other times, nowhere. All of it has been sent
// when frontend_end returns, unless it returns false: an interrupt cut it short.
void frontend_begin(Frontend *frontend, const Message *request, int execution_count);
bool frontend_end(Frontend *frontend);

// The plain text of the result shown since frontend_begin, or NULL. Borrowed.
const char *frontend_result_text(const Frontend *frontend);

// Takes `bundle`, and returns it with both "data" and "metadata", as clients need it.
json_t *frontend_complete_bundle(json_t *bundle);
