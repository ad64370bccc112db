// toolkit.h: where the CUDA toolkit and the host compiler are on this machine.
#pragma once
#include "runtime/shared/error.h"

// A piece that was not found is NULL, or an empty list.
typedef struct {
    char **include_folders; // NULL-terminated: the toolkit's, then CCCL's.
    char **library_folders; // NULL-terminated.
    char *nvrtc;            // Paths of shared libraries.
    char *cudart;
    char *cupti; // It may be another installation's. ICUDA_CUPTI names one, or none if it is empty.
    char *nvcc;  // Paths of programs.
    char *host_compiler;
    int major, minor; // Of the release that the headers are from; 0 without them.
} Toolkit;

// Looks at files only, so it is quick. Never fails.
Toolkit *toolkit_find(void);
void toolkit_free(Toolkit *toolkit);
// Its release as the driver writes one, such as 12080; 0 if it is unknown.
int toolkit_version(const Toolkit *toolkit);
// Whether `#include <name>` finds a header of the toolkit.
bool toolkit_has_header(const Toolkit *toolkit, const char *name);
// The path of a shared library of the toolkit, such as "cublas", or NULL.
char *toolkit_find_library(const Toolkit *toolkit, const char *name);
// The path of nvdisasm, which is looked for afresh; NULL with the way to get it.
char *toolkit_find_disassembler(const Toolkit *toolkit, Error *err);
// Says that `piece` is missing, and how to get it. Returns false.
bool toolkit_report_missing(const char *piece, Error *err);
