// requests.h: the table of message types, and the steps that all of them share.
#pragma once
#include "kernel/jupyter/kernel.h"

// Serves a message that came on shell (from the main thread) or on control (from its own).
void requests_serve(Kernel *kernel, SocketName socket, const Message *request);
