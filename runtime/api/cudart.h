// cudart.h: the real libcudart, which serves the calls that this folder does not.
#pragma once
#include <driver_types.h>
#include <stdbool.h>

typedef void CudartFunction(void);

// Loads libcudart if need be. NULL if there is none, or it lacks the function.
CudartFunction *cudart_find(const char *name);
// Makes an error that libcudart has had on this thread one of ours, for cudaGetLastError to
// collect.
void cudart_adopt_error(void);

// Inside SERVE: libcudart's `function` on these arguments, or `otherwise` on a device that it
// cannot drive.
#define HAND_ON(otherwise, function, ...)                                                          \
    (!call_device()->runs_nvidia_libraries ? (otherwise)                                           \
     : cudart_begin(#function)                                                                     \
         ? cudart_end(((__typeof__(function) *)cudart_find(#function))(__VA_ARGS__))               \
         : cudaErrorNotSupported)

bool cudart_begin(const char *name);
cudaError_t cudart_end(cudaError_t status);
