#include "runtime/worker/libraries/dense_calls.h"

#include <string.h>

#include "runtime/check/operands.h"
#include "runtime/worker/libraries/dense_handles.h"
#include "runtime/worker/libraries/dense_job.h"
#include "runtime/worker/libraries/handles.h"
#include "runtime/worker/libraries/openblas.h"

typedef enum { DONE, INVALID, NOT_SUPPORTED, FAILED } Outcome;

// The argument of that name, or `otherwise`.
static uint64_t argument_or(const DenseJob *dense, const char *parameter, uint64_t otherwise) {
    int position = routine_position(dense->routine, parameter);
    return position < 0 ? otherwise : dense->arguments[position];
}

// Types and scalars

// The first of those parameters that the routine has, whose types are `types`.
static DenseScalar find_scalar(const DenseJob *dense, const char *const names[],
                               const cudaDataType types[]) {
    for (size_t i = 0; names[i]; i++)
        if (routine_position(dense->routine, names[i]) >= 0)
            return (DenseScalar){names[i], types[i], argument_or(dense, names[i], 0), 0};
    return (DenseScalar){0};
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TYPES(...) ((const cudaDataType[]){__VA_ARGS__})

static bool choose_types(DenseJob *dense) {
    const Routine *routine = dense->routine;
    cudaDataType input = dense->extents->type, output = input;
    for (const Extent *extent = dense->extents; extent < dense->extents + dense->extent_count;
         extent++) {
        if (extent->operand->shape == OPERAND_PIVOTS)
            continue;
        if (g_str_equal(extent->operand->name, "C"))
            output = extent->type;
        else if (extent->type != input)
            return false;
    }
    NumberTypes types;
    int compute = (int)argument_or(dense, "computeType", routine->has_type ? routine->type : input);
    if (!number_choose_types(input, output, compute, &types))
        return false;
    const cudaDataType *scalar = TYPES(types.scalar, number_real_part(types.scalar));
    dense->working = types.working;
    dense->scalars[ALPHA] = find_scalar(dense, NAMES("alpha", "realAlpha"), scalar);
    dense->scalars[BETA] = find_scalar(dense, NAMES("beta", "realBeta"), scalar);
    dense->result = find_scalar(
        dense, NAMES("result", "norm", "index"),
        TYPES(input, number_real_part(input), routine->is_wide ? CUDA_R_64I : CUDA_R_32I));
    dense->info = find_scalar(dense, NAMES("info", "infos"), TYPES(CUDA_R_32I, CUDA_R_32I));
    dense->has_info_for_each = routine_position(routine, "infos") >= 0;
    return (cudaDataType)argument_or(dense, "alphaType", types.scalar) == types.scalar &&
           (cudaDataType)argument_or(dense, "resultType", dense->result.type) == dense->result.type;
}

// Validity. Whatever BLAS or LAPACK would complain of must be found here first.

static bool has_matrix(const DenseJob *dense) {
    for (size_t i = 0; i < dense->extent_count; i++)
        if (dense->extents[i].operand->shape == OPERAND_MATRIX)
            return true;
    return false;
}

static bool is_size(const char *parameter) {
    return g_strv_contains(NAMES("m", "n", "k", "nrhs", "batchCount"), parameter);
}

// Q is made of no more reflections than it has columns, and has no more of those than rows.
static bool is_too_large_for_q(const DenseJob *dense, const char *parameter, int64_t size) {
    const Extent *a = dense->extents;
    if (routine_position(dense->routine, "tau") < 0 || a[1].operand->is_written)
        return false;
    if (g_str_equal(parameter, "k"))
        return size > MIN(a->rows, a->columns);
    return g_str_equal(parameter, "n") && a->operand->is_written && size > a->rows;
}

static Outcome judge_argument(const DenseJob *dense, int position) {
    const char *parameter = dense->routine->parameters[position];
    int64_t size = routine_size(dense->routine, dense->arguments, position), least = 0;
    if (dense_job_letter(dense, position) == '-')
        return INVALID;
    if (g_str_has_prefix(parameter, "ld")) {
        for (size_t i = 0; i < dense->extent_count; i++)
            if (dense->extents[i].at.lead == position)
                least = MAX(dense->extents[i].rows, 1);
    } else if (g_str_has_prefix(parameter, "inc")) {
        if (size == 0 && has_matrix(dense) && strchr(dense->routine->counterpart, '?'))
            return INVALID;
        least = -INT32_MAX;
    } else if (!is_size(parameter)) {
        return DONE;
    } else if (!has_matrix(dense)) {
        least = INT32_MIN; // A vector of any such length is empty.
    }
    if (size < least || is_too_large_for_q(dense, parameter, size))
        return INVALID;
    return size > INT32_MAX ? NOT_SUPPORTED : DONE;
}

static Outcome judge(const DenseJob *dense) {
    Outcome outcome = DONE;
    for (int position = 1; !outcome && dense->routine->parameters[position]; position++)
        outcome = judge_argument(dense, position);
    const DenseScalar *scalars[] = {&dense->scalars[ALPHA], &dense->scalars[BETA], &dense->result};
    for (size_t i = 0; !outcome && i < G_N_ELEMENTS(scalars); i++)
        if (scalars[i]->name && !scalars[i]->address)
            outcome = INVALID;
    return outcome;
}

// Queueing

static void note_scalar(const DenseScalar *scalar, int64_t count) {
    if (scalar->address)
        job_note_write(scalar->address, (double)count * (double)data_type_bytes(scalar->type));
}

static void note_writes(const DenseJob *dense) {
    for (const Extent *extent = dense->extents; extent < dense->extents + dense->extent_count;
         extent++) {
        if (!extent->operand->is_written)
            continue;
        if (extent->at.data < 0 || extent->stride < 0)
            job_note_any_write();
        else
            job_note_write(dense->arguments[extent->at.data], extent_span_bytes(extent));
    }
    note_scalar(&dense->result, 1);
    note_scalar(&dense->info, dense->has_info_for_each ? dense->extents->count : 1);
}

static Outcome queue(DenseJob *dense, const DenseHandle *handle) {
    static _Thread_local Number answer; // An interrupted job may write after its call has ended.
    void *host_result = NULL;
    for (size_t i = 0; i < SCALAR_COUNT && !handle->scalars_on_device; i++) {
        DenseScalar *scalar = &dense->scalars[i];
        if (scalar->name)
            scalar->value = number_get(scalar->type, (void *)scalar->address, 0);
        scalar->address = 0;
    }
    if (dense->result.name && !handle->scalars_on_device) {
        host_result = (void *)dense->result.address;
        dense->result.address = 0;
        dense->host_result = &answer;
    }
    if (job_queue(&dense->job, sizeof *dense, handle->stream))
        return FAILED;
    note_writes(dense);
    if (!host_result)
        return DONE;
    if (job_wait(dense->job.call, handle->stream))
        return FAILED;
    number_put(dense->result.type, host_result, 0, answer);
    return DONE;
}

// A GPU adds in a tree, whose error is far less than that of a long sum in single precision.
static bool find_counterpart(DenseJob *dense) {
    const char *name = dense->routine->counterpart;
    if (!strchr(name, '?'))
        return true;
    if (g_str_equal(name, "?dot") && dense->working == CUDA_R_32F)
        name = "dsdot";
    else if (dense->result.name && !g_str_equal(dense->result.name, "index"))
        dense->working = number_is_complex(dense->working) ? CUDA_C_64F : CUDA_R_64F;
    return (dense->counterpart = openblas_find(dense->routine->name, name, dense->working));
}

static Outcome make_call(DenseJob *dense, const DenseHandle *handle) {
    const Routine *routine = dense->routine;
    if (!choose_types(dense))
        return NOT_SUPPORTED;
    Outcome outcome = judge(dense);
    if (outcome)
        return outcome;
    if (number_is_complex(dense->working) && dense->result.name && !routine->has_type) {
        job_refuse_part(routine->name, "complex numbers");
        return NOT_SUPPORTED;
    }
    if (!operands_admit(routine, dense->arguments, handle->stream))
        return INVALID;
    if (!find_counterpart(dense))
        return NOT_SUPPORTED;
    int *host_info = (int *)argument_or(dense, "hostInfo", 0);
    if (host_info)
        *host_info = 0;
    return queue(dense, handle);
}

static int serve(const StandIn *stand_in, const uint64_t *arguments) {
    static const int statuses[][2] = {[INVALID] = {BLAS_INVALID_VALUE, SOLVER_INVALID_VALUE},
                                      [NOT_SUPPORTED] = {BLAS_NOT_SUPPORTED, SOLVER_NOT_SUPPORTED},
                                      [FAILED] = {BLAS_EXECUTION_FAILED, SOLVER_EXECUTION_FAILED}};
    const Routine *routine = stand_in->data;
    const DenseHandle *handle =
        handles_find(routine->is_solver ? HANDLE_SOLVER : HANDLE_BLAS, (void *)arguments[0]);
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    DenseJob dense = {.job = {dense_job_run, routine->name}, .routine = routine};
    memcpy(dense.arguments, arguments, sizeof dense.arguments);
    dense.extent_count = routine_measure(routine, arguments, dense.extents);
    return statuses[make_call(&dense, handle)][routine->is_solver];
}

void *dense_calls_find(const char *symbol) {
    const Routine *routine = routines_find(symbol);
    return routine ? stand_in_new(&(StandIn){serve, g_intern_string(symbol), NULL, routine}) : NULL;
}
