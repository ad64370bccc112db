// graphs.h: what the rest of the runtime API must know of stream capture.
#pragma once
#include <driver_types.h>
#include <stdbool.h>

bool graphs_is_capturing(cudaStream_t stream);
void graphs_forget_capture(cudaStream_t stream); // Just before the stream is destroyed.
// Ends the captures that this thread has left open, and discards their graphs: no wait for the
// device is allowed during one. False if there were none.
bool graphs_abandon_captures(void);
