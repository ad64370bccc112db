// signals.h: turns interrupts and crashes into the end of a cell, or of the worker.
#pragma once

// Call it on the thread that runs cells.
void signals_install(void);
