// compiler_log.h: the output of g++, NVRTC, ptxas or the linker, read into one shape.
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *file; // "" where the tool gave no position.
    int line;
    char *text;
} Remark;

typedef struct {
    bool is_error;
    Remark remark;
    GArray *trail; // Remarks: the instantiations and includes that led here, innermost first.
    GArray *notes; // Remarks.
} Diagnosis;

// Diagnoses, in order; the array owns them. `log` is UTF-8.
GPtrArray *compiler_log_parse(const char *log);
