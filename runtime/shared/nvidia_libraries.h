// nvidia_libraries.h: NVIDIA's libraries, known by the names of their functions.
#pragma once
#include <stdbool.h>

typedef struct {
    const char *prefix; // A function's name is this and then a capital.
    const char *title;
    const char *files;   // A pattern for what is between "lib" and ".so".
    const char *package; // Its name for pip, less CUDA's version; NULL if it comes with the driver.
    bool needs_gpu;
} NvidiaLibrary;

// The library that would define a function of this name, or NULL.
const NvidiaLibrary *nvidia_library_of(const char *symbol);
// What to give pip for a library that has a `package`.
char *nvidia_library_requirement(const NvidiaLibrary *library, int cuda_major);
// The function's name as its user writes it: the headers' macros add suffixes such as "_v2".
char *nvidia_function_name(const char *symbol);
