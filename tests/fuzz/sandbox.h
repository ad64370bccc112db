// sandbox.h: a real session with the world cut away. Every cell compiles and runs without doing
// anything, commands succeed without starting, and the only files are those of %%writefile, which
// stay in memory. Linking with it replaces each NAME for which sandbox.c has a __wrap_NAME.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Gives a new session the cells of `prelude` and then those of `data`, which lines of `---`
// separate. Each of the latter is also completed, inspected and judged as a console would.
void sandbox_play(const char *prelude, const uint8_t *data, size_t size);
