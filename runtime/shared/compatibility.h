// compatibility.h: which toolkits, drivers and GPUs work together, and what to do if they do not.
//
// A version of CUDA is written as the driver gives it: 12080 for 12.8.
#pragma once
#include "runtime/shared/error.h"

// `driver` is the newest CUDA that the driver knows. Within a major version it may be the older of
// the two, since icuda gives it no PTX to compile.
bool compatibility_check_driver(int toolkit, int driver, Error *err);
// Whether the toolkit compiles for a GPU, such as "Tesla V100" with `arch` 70.
bool compatibility_check_gpu(int toolkit, const char *name, int arch, Error *err);
// Adds the line that says how to get a driver for the toolkit.
void compatibility_add_driver_remedy(int toolkit, Error *err);
