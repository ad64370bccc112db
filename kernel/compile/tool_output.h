// tool_output.h: runs a program to its end for what it prints.
#pragma once
#include "runtime/shared/error.h"

// Its stdout and stderr together. Fails if it cannot start, ends with a status above
// `highest_status` or prints too much, and with an interrupt once `interrupt_fd` is readable.
char *tool_output(const char *const *argv, int highest_status, int interrupt_fd, Error *err);
