// target.h: the entry point that each fuzz_NAME.c has, for libFuzzer and for replay.c. A target
// aborts on a finding.
#pragma once
#include <glib.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// This process's own folder, which is also its TMPDIR and its cache, and is removed at exit.
const char *target_folder(void);
