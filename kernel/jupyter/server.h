// server.h: the kernel process from start to shutdown. Shell requests, and so cells, run on the
// main thread; control, the heartbeat and the pacing of output have a thread each.
#pragma once
#include "runtime/shared/error.h"

// Returns when the kernel has been told to stop, or at once with false if it cannot start.
bool server_run(const char *connection_file, Error *err);
