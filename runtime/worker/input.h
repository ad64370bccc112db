// input.h: the stdin of cell code, which asks the user for a line whenever it runs dry.
#pragma once
#include "runtime/worker/library.h"

// Replaces `stdin`. Call it before the C++ library is loaded, since std::cin keeps the one it
// finds.
void input_install(void);
// Discards what the last cell left unread, and forgets that it met the end.
void input_begin_cell(void);
// Serves the calls of `library` that would go round `stdin`, or destroy it.
void input_apply(const Library *library);
