// repeats.h: whether code that has already run once is being run again, to be timed. Its launches
// then go straight to the device, and no work enters the cell's table. Safe from any thread.
#pragma once
#include <stdbool.h>
#include <stdint.h>

void repeats_set(bool are_on);
bool repeats_are_on(void);

void repeats_note_launch(void);
uint64_t repeats_launch_count(void); // It only grows.
