// status_words.h: the name and text of each cudaError_t that a device or the runtime can give.
#pragma once
#include <driver_types.h>

typedef struct {
    cudaError_t status;
    const char *name, *text;
} StatusWords;

const StatusWords *status_words(cudaError_t status); // NULL for any other.
