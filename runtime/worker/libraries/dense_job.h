// dense_job.h: one valid call of a routine, as it runs on its stream.
#pragma once
#include "runtime/check/routines.h"
#include "runtime/worker/libraries/jobs.h"
#include "runtime/worker/libraries/matrix.h"
#include "runtime/worker/stand_ins.h"

enum { ALPHA, BETA, SCALAR_COUNT };

// A number that goes in or comes out by itself.
typedef struct {
    const char *name; // NULL if the routine has none.
    cudaDataType type;
    uint64_t address; // On the device; or 0, and then it is `value`.
    Number value;
} DenseScalar;

typedef struct {
    Job job;
    const Routine *routine;
    void *counterpart; // NULL if BLAS has none.
    uint64_t arguments[STAND_IN_ARGUMENTS];
    Extent extents[MOST_OPERANDS];
    size_t extent_count;
    cudaDataType working;
    DenseScalar scalars[SCALAR_COUNT], result, info;
    Number *host_result; // Where the result goes, if it has no address on the device.
    bool has_info_for_each;
} DenseJob;

void dense_job_run(const Job *job);
// The letter that Fortran takes for the argument at `position`: "-" if it has none for that value,
// or 0 if the parameter is not of that sort.
char dense_job_letter(const DenseJob *dense, int position);
