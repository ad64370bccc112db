// pause.h: the time that checking takes, which a cell's own stopwatches leave out. One thread at a
// time may pause; any may read.
#pragma once
#include <driver_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// A pause lasts between two points of `stream`, so that the device measures it, and the work queued
// before it is never left out. In order:
void pause_mark_begin(cudaStream_t stream); // May be repeated, or lead to nothing.
void pause_begin(void);                     // Once the stream has reached the mark.
void pause_mark_end(cudaStream_t stream);
// Waits a moment for the stream to reach that mark.
void pause_end(void);

// Puts the host's clocks right again, so that they never fall far behind the calendar.
void pause_reset_clocks(void);
// Whether the cell has read a clock or recorded an event since then.
bool pause_is_watched(void);
// As clock_gettime, on a clock that stands still during a pause.
int pause_read_clock(clockid_t clock, struct timespec *time);
// What the real `clock` will read when the paused one reads `deadline`.
struct timespec pause_real_deadline(clockid_t clock, struct timespec deadline);

void pause_note_event(cudaEvent_t event); // It has just been recorded.
void pause_forget_event(cudaEvent_t event);
// The device's `elapsed_ms` between two events, less the pauses between their recordings.
float pause_discount_ms(cudaEvent_t start, cudaEvent_t end, float elapsed_ms);
