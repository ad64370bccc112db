// precompiler.h: precompiled headers for the host compiler, made in the background.
#pragma once
#include "kernel/compile/cache/cache.h"
#include "kernel/compile/watchdog.h"

typedef struct Precompiler Precompiler;

Precompiler *precompiler_new(Cache *cache, Watchdog *watchdog); // Borrows both.
void precompiler_free(Precompiler *precompiler);

// The path to give to -include, or NULL if the header under `key` is not ready. Never waits.
char *precompiler_find(Precompiler *precompiler, const char *key);
// The preprocessor's output for that header, with its #define lines; NULL if it is not ready.
char *precompiler_read_expanded(Precompiler *precompiler, const char *key);
// Starts on `text` with `command` (the compiler and its options), unless that is done or under
// way, or too much else is.
void precompiler_start(Precompiler *precompiler, const char *key, const char *text,
                       const GPtrArray *command);
// Whether the compiled form is neither there nor under way.
bool precompiler_lacks(Precompiler *precompiler, const char *key);
// As precompiler_start, for a header that saves seconds: ordinary ones cannot keep it from
// starting. It makes only the compiled form.
void precompiler_start_urgent(Precompiler *precompiler, const char *key, const char *text,
                              const GPtrArray *command);
// Forgets a header that precompiler_find gave and the compiler could not read.
void precompiler_discard(const char *path);
