// fake_kernel.h: the kernel process, for tests of a worker's parts that run in one process.
#pragma once
#include "runtime/shared/messages.h"

// Words reports as the real one does, and gives all else to `serve`.
void fake_kernel_install(bool (*serve)(const Ask *ask, Answer *answer, Error *err));
