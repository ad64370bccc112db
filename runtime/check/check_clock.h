// check_clock.h: the time that checking takes, which a cell's own stopwatches leave out. One thread
// at a time may pause; any may read.
#pragma once
#include <driver_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// A pause lasts between two points of `stream`, so that the device measures it, and the work queued
// before it is never left out. In order:
void check_clock_mark_begin(cudaStream_t stream); // May be repeated, or lead to nothing.
void check_clock_begin(void);                     // Once the stream has reached the mark.
void check_clock_mark_end(cudaStream_t stream);
// Waits a moment for the stream to reach that mark.
void check_clock_end(void);
// It hears of each pause as that ends, with the marks, which are events of the current device.
typedef void PauseListener(cudaEvent_t begin, cudaEvent_t end);
void check_clock_set_listener(PauseListener *listener); // NULL for none.

// Work of icuda's own on the host, such as reading a module. It is left out too if the devices are
// idle, and otherwise hides behind their work.
typedef struct {
    int64_t began_ns, thread_ns;
} Chore;

Chore check_clock_begin_chore(void);
void check_clock_end_chore(Chore chore);

// Puts the host's clocks right again, so that they never fall far behind the calendar.
void check_clock_reset(void);
// Whether the cell has read a clock or recorded an event since then, or is being profiled.
bool check_clock_is_watched(void);
// Whether a slow check before a launch on `stream` would change what overlaps in a profile. No
// pause can hide one then: work on several streams goes on while the host is held up.
bool check_clock_must_hurry(cudaStream_t stream);
// As clock_gettime, on a clock that stands still during a pause.
int check_clock_read(clockid_t clock, struct timespec *time);
// What the real `clock` will read when the paused one reads `deadline`.
struct timespec check_clock_real_deadline(clockid_t clock, struct timespec deadline);

void check_clock_note_event(cudaEvent_t event); // It has just been recorded.
void check_clock_forget_event(cudaEvent_t event);
// The device's `elapsed_ms` between two events, less the pauses between their recordings.
float check_clock_discount_ms(cudaEvent_t start, cudaEvent_t end, float elapsed_ms);
