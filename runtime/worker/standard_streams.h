// standard_streams.h: a cell's stdin, which prompts the notebook's user. A worker in the foreground
// of `icuda run` has the command's own streams instead.
#pragma once
#include "runtime/worker/library.h"

// Before the C++ library is loaded, since std::cin takes `stdin` then.
void standard_streams_install(bool is_foreground);
// Drops what the last cell left unread, and its end of file.
void standard_streams_begin_cell(void);
// `driver_may_assert`: NVIDIA's driver may print failed asserts, which the kernel process must see.
void standard_streams_apply(const Library *library, bool driver_may_assert);
