// readers.h: whether a child is waiting for input, as /proc shows it.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

// Whether this system shows enough for readers_are_waiting ever to be true.
bool readers_can_be_seen(void);
// Whether `root` or one of its descendants is blocked in a read of the pipe that `fd` writes to.
bool readers_are_waiting(pid_t root, int fd);
