// linked_elsewhere.h: goes into an object that a shell command builds with no GPU. A program that
// nvcc links runs from its sources instead, so this speaks only where another tool did the linking.
#pragma once
#ifndef __CUDA_ARCH__
#include <stdio.h>

__attribute__((constructor)) static void icuda_warn_of_linking(void) {
    fputs("The kernels of this program run only on a GPU. Link its objects with nvcc, and they run "
          "on the CPU device.\n",
          stderr);
}
#endif
