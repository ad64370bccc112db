// ptxas_log.h: each kernel's resources, read from the output of ptxas -v.
#pragma once
#include <jansson.h>

// [{"symbol", "registers", "shared_bytes", "stack_bytes", "spill_bytes"}], one for every entry.
json_t *ptxas_log_kernels(const char *log);
