// device_tools.h: NVIDIA's compiler libraries, loaded at first use in the compiler process.
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

// One request (see compiler_process.h) and what comes of it.
// In a source, the end of what a precompiled header covers.
#define DEVICE_HEADER_STOP "#pragma nv_hdrstop\n"

typedef struct {
    const json_t *request;
    const char *source;
    GPtrArray *options; // Owns its strings.
    GString *log, *ptx, *cubin;
    json_t *lowered;
} DeviceJob;

// On failure the log says why.
bool device_tools_compile(DeviceJob *job);
bool device_tools_assemble(DeviceJob *job);
