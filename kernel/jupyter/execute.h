// execute.h: the execute request, from its options to its reply.
#pragma once
#include "kernel/jupyter/kernel.h"

// Runs the cell, publishes what it shows, and returns the content of the reply.
json_t *execute_answer(Kernel *kernel, const Message *request);
// The same for a request whose content could not be read.
json_t *execute_refuse(Kernel *kernel, const Message *request);
