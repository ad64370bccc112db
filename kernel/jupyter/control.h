// control.h: the thread that listens while a cell runs: to the control socket, to SIGINT and
// SIGTERM, and for the end of the client that started the kernel.
#pragma once
#include "kernel/jupyter/kernel.h"

typedef struct Control Control;

// Keeps the signals for the control thread. Call it before any thread exists.
void control_reserve_signals(void);

Control *control_start(Kernel *kernel);
void control_stop(Control *control); // Only once the kernel's interrupt is final.
