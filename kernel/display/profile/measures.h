// measures.h: what follows from a kernel's counts, for those who word and draw them.
#pragma once
#include "runtime/shared/profile.h"

// Costs are in rough cycles of one multiprocessor. They rank lines and findings, and foretell no
// time. docs/profiling.md gives the weights.
#define MEASURES_INSTRUCTION_COST 0.25
#define MEASURES_DOUBLE_COST 2.0
double measures_access_cost(const ProfileAccess *access);
// Of its instructions and its accesses.
double measures_line_cost(const KernelProfile *kernel, const ProfileLine *line);

typedef struct {
    double cost, instructions;
    double read_bytes, written_bytes; // That lanes ask of global memory.
    double block_threads;
} KernelTotals;

KernelTotals measures_totals(const KernelProfile *kernel);

// The request that has cost the most beyond the ideal; it has no lanes if the memory is local.
WarpRequest measures_worst(const ProfileAccess *access);
// "sector" or "wavefront".
const char *measures_unit(const ProfileAccess *access);
// "read", "write" or "atomic".
const char *measures_deed(const ProfileAccess *access);
// The array's name, or else what says which it is.
const char *measures_array(const ProfileAccess *access);

typedef struct {
    char text[32];
} Figure;

// Three digits at most: "4", "4.25", "512", "16.4 k", "1.07 G".
Figure measures_figure(double value);
