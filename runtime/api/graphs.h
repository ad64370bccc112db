// graphs.h: what the rest of the runtime API must know of stream capture.
#pragma once
#include <stdbool.h>

// Ends the captures that this thread has left open, and discards their graphs: no wait for the
// device is allowed during one. False if there were none.
bool graphs_abandon_captures(void);
