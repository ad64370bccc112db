// drafts.h: drafts as they reach a Jupyter kernel: in the requests about a text, and over a comm,
// which is also told of their errors.
//
//     comm_open, with the target "icuda.drafts"
//     comm_msg from the client   {"code": TEXT, "cell_id": TEXT, "version": ANY}
//     comm_msg from the kernel   {"errors": [{"line": NUMBER, "message": TEXT}], "version": ANY}
//
// A draft that is replaced or run before it has compiled gets no answer.
#pragma once
#include "kernel/jupyter/kernel.h"

#define DRAFTS_TARGET "icuda.drafts"

void drafts_hear_request(Kernel *kernel, const Message *request);
void drafts_hear_comm(Kernel *kernel, const Message *message);
// Works on the draft. Returns how long the kernel may then wait for a request; -1 is for ever.
int drafts_advance(Kernel *kernel);
