// nvcc_tool.h: nvcc's command line, and the steps that it would run for one. Private to
// kernel/compile/. The arrays own their strings.
#pragma once
#include "kernel/compile/host_tool.h"

// For a shared library with no runtime of its own, from `input`, which is named unit.cu. The
// intermediate files are kept.
GPtrArray *nvcc_command(const Compiler *compiler, const char *input, const char *arch);
// What the host's compiler needs in addition to what nvcc gives it.
GPtrArray *nvcc_host_options(const Compiler *compiler);

typedef enum {
    NVCC_HOST_PREPROCESS,
    NVCC_HOST_TRANSLATE, // To plain C++, in unit.cudafe1.cpp.
    NVCC_DEVICE_PREPROCESS,
    NVCC_DEVICE_COMPILE, // To PTX. It writes the kernels' stubs for the host too.
    NVCC_ASSEMBLE,
    NVCC_EMBED,
    NVCC_HOST_COMPILE,
    NVCC_LINK,
    NVCC_STEP_COUNT
} NvccStep;

// All is text for a POSIX shell.
typedef struct {
    GString *settings; // Lines that export the steps' environment.
    char *commands[NVCC_STEP_COUNT];
} NvccSteps;

// Asks nvcc, which takes some milliseconds. False unless it would run exactly these steps.
bool nvcc_steps_read(NvccSteps *steps, const GPtrArray *command);
void nvcc_steps_replace(NvccSteps *steps, const char *text, const char *replacement);
void nvcc_steps_clear(NvccSteps *steps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NvccSteps, nvcc_steps_clear)
