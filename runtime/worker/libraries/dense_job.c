#include "runtime/worker/libraries/dense_job.h"

#include <string.h>

// One member of a batch.
typedef struct {
    const DenseJob *dense;
    int64_t index;
    Number scalars[SCALAR_COUNT];
    Matrix given[MOST_OPERANDS];  // Where the device has them.
    Matrix staged[MOST_OPERANDS]; // In the working type: the same, or else a copy.
    int info;
    Number result;
} Step;

static int argument_of(const DenseJob *dense, const char *parameter) {
    return (int)dense->arguments[routine_position(dense->routine, parameter)];
}

char dense_job_letter(const DenseJob *dense, int position) {
    const char *name = dense->routine->parameters[position];
    const char *transposes = dense->routine->family->transposes;
    const char *letters = g_str_equal(name, "uplo")            ? "LU"
                          : g_str_equal(name, "side")          ? "LR"
                          : g_str_equal(name, "diag")          ? "NU"
                          : !g_str_has_prefix(name, "trans")   ? NULL
                          : !number_is_complex(dense->working) ? "NTT"
                          : transposes                         ? transposes
                                                               : "NTC";
    uint32_t value = (uint32_t)dense->arguments[position];
    return !letters ? '\0' : value < strlen(letters) ? letters[value] : '-';
}

// Calling Fortran, which takes everything by its address

typedef union {
    char letter;
    int size;
    Number number;
} Slot;

static void *pass(Step *step, const char *parameter, Slot *slot) {
    const DenseJob *dense = step->dense;
    for (size_t i = 0; i < dense->extent_count; i++)
        if (g_str_equal(parameter, dense->extents[i].operand->name))
            return step->staged[i].data;
    for (size_t i = 0; i < SCALAR_COUNT; i++)
        if (g_strcmp0(parameter, dense->scalars[i].name) == 0) {
            number_put(dense->working, slot, 0, step->scalars[i]);
            return slot;
        }
    if (g_str_equal(parameter, "info"))
        return &step->info;
    int position = routine_position(dense->routine, parameter);
    if (!(slot->letter = dense_job_letter(dense, position)))
        slot->size = (int)dense->arguments[position];
    return slot;
}

// A routine that has a result takes at most five arguments. Its sum is in double precision.
#define CALL_FOR(Type)                                                                             \
    ((Type(*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t))(uintptr_t)function)(              \
        a[0], a[1], a[2], a[3], a[4])

static Number call_for(const DenseScalar *result, void *function, const uint64_t *a) {
    if (g_str_equal(result->name, "index"))
        return CALL_FOR(int);
    return number_is_complex(result->type) ? CALL_FOR(double complex) : CALL_FOR(double);
}

// Enough for LAPACK to work in blocks of 64 columns, on any of the operands.
static int workspace_length(const DenseJob *dense) {
    int64_t longest = 0;
    for (size_t i = 0; i < dense->extent_count; i++)
        longest = MAX(longest, MAX(dense->extents[i].rows, dense->extents[i].columns));
    return (int)MIN((longest + 65) * 64, INT32_MAX);
}

static void call_counterpart(Step *step) {
    const DenseJob *dense = step->dense;
    g_auto(GStrv) parameters = g_strsplit(dense->routine->family->parameters, " ", -1);
    g_autofree void *work = NULL;
    int length = workspace_length(dense);
    Slot slots[STAND_IN_ARGUMENTS];
    uint64_t arguments[STAND_IN_ARGUMENTS];
    size_t count = 0;
    for (; parameters[count]; count++) {
        const char *parameter = parameters[count];
        void *argument = &length;
        if (g_str_equal(parameter, "work"))
            argument = work = job_allocate(&dense->job, (double)length * sizeof(Number));
        else if (!g_str_equal(parameter, "lwork"))
            argument = pass(step, parameter, &slots[count]);
        arguments[count] = (uint64_t)argument;
    }
    while (count < STAND_IN_ARGUMENTS) // The length of each letter follows the rest.
        arguments[count++] = 1;
    if (job_is_stopped())
        return;
    if (dense->result.name)
        step->result = call_for(&dense->result, dense->counterpart, arguments);
    else
        stand_in_call(dense->counterpart, arguments);
}

// What BLAS and LAPACK do otherwise, or not at all

static void add_matrices(Step *step) {
    Matrix a = matrix_apply(step->staged[0], argument_of(step->dense, "transa"));
    Matrix b = matrix_apply(step->staged[1], argument_of(step->dense, "transb"));
    const Matrix *c = &step->staged[2];
    Number alpha = step->scalars[ALPHA], beta = step->scalars[BETA];
    for (int64_t j = 0; j < c->columns; j++)
        for (int64_t i = 0; i < c->rows; i++)
            matrix_put(c, i, j,
                       (alpha != 0 ? alpha * matrix_get(&a, i, j) : 0) +
                           (beta != 0 ? beta * matrix_get(&b, i, j) : 0));
}

static void scale_by_diagonal(Step *step) {
    const Matrix *a = &step->staged[0], *x = &step->staged[1], *c = &step->staged[2];
    bool is_right = argument_of(step->dense, "side"),
         is_reversed = step->dense->extents[1].lead < 0;
    for (int64_t j = 0; j < c->columns; j++)
        for (int64_t i = 0; i < c->rows; i++) {
            int64_t k = is_right ? j : i;
            matrix_put(c, i, j,
                       matrix_get(a, i, j) *
                           matrix_get(x, 0, is_reversed ? x->columns - 1 - k : k));
        }
}

static void multiply_by_triangle(Step *step) {
    matrix_copy(&step->staged[2], &step->staged[1]);
    call_counterpart(step);
}

static void invert(Step *step) {
    matrix_copy(&step->staged[2], &step->staged[0]);
    call_counterpart(step);
}

// Without an array for the pivots, no rows are exchanged.
static void factor(Step *step) {
    if (step->given[1].data) {
        call_counterpart(step);
        return;
    }
    const Matrix *a = &step->staged[0];
    for (int64_t k = 0; k < MIN(a->rows, a->columns) && !job_is_stopped(); k++) {
        Number pivot = matrix_get(a, k, k);
        if (pivot == 0 && !step->info)
            step->info = (int)k + 1;
        for (int64_t i = k + 1; i < a->rows && pivot != 0; i++)
            matrix_put(a, i, k, matrix_get(a, i, k) / pivot);
        for (int64_t j = k + 1; j < a->columns; j++)
            for (int64_t i = k + 1; i < a->rows; i++)
                matrix_put(a, i, j,
                           matrix_get(a, i, j) - matrix_get(a, i, k) * matrix_get(a, k, j));
    }
}

typedef void Method(Step *step);

static Method *method_of(const Routine *routine) {
    static const struct {
        const char *counterpart;
        Method *method;
    } methods[] = {{"geam", add_matrices},
                   {"dgmm", scale_by_diagonal},
                   {"?trmm", multiply_by_triangle},
                   {"?getri", invert},
                   {"?getrf", factor}};
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(routine->counterpart, methods[i].counterpart))
            return methods[i].method;
    return call_counterpart;
}

// Operands

static bool find_address(const Step *step, const Extent *extent, uint64_t *address) {
    const DenseJob *dense = step->dense;
    if (extent->at.data >= 0) {
        *address = dense->arguments[extent->at.data];
        if (*address)
            *address +=
                (uint64_t)step->index * (uint64_t)extent->stride * data_type_bytes(extent->type);
        return true;
    }
    const void *pointer =
        job_reach(&dense->job, dense->routine->parameters[extent->at.pointers],
                  dense->arguments[extent->at.pointers] + (uint64_t)step->index * sizeof *address,
                  sizeof *address);
    return pointer && memcpy(address, pointer, sizeof *address);
}

// LAPACK exchanges whatever rows they name.
static bool check_pivots(const Job *job, const Matrix *pivots) {
    for (int64_t i = 0; i < pivots->columns; i++) {
        double row = creal(matrix_get(pivots, 0, i));
        if (row < 1 || row > (double)pivots->columns) {
            job_fault(job, "was given pivots that name a row outside the matrix");
            return false;
        }
    }
    return true;
}

static bool stage(Step *step, size_t i) {
    const DenseJob *dense = step->dense;
    const Extent *extent = &dense->extents[i];
    bool is_pivots = extent->operand->shape == OPERAND_PIVOTS;
    Matrix *given = &step->given[i], *staged = &step->staged[i];
    *staged = *given =
        (Matrix){NULL, extent->type, extent->rows, extent->columns, 1, ABS(extent->lead), false};
    staged->type = is_pivots ? CUDA_R_32I : dense->working;
    bool is_unread =
        method_of(dense->routine) == add_matrices && i < SCALAR_COUNT && step->scalars[i] == 0;
    uint64_t address;
    if (is_unread || matrix_span_bytes(given) == 0)
        return true;
    if (!find_address(step, extent, &address))
        return false;
    if ((address || !is_pivots) && !(given->data = job_reach(&dense->job, extent->operand->name,
                                                             address, matrix_span_bytes(given))))
        return false;
    if (is_pivots && given->data && !extent->operand->is_written &&
        !check_pivots(&dense->job, given))
        return false;
    if (given->data && given->type == staged->type)
        return (staged->data = given->data);
    if (!(staged->data = job_allocate(&dense->job, matrix_span_bytes(staged))))
        return false;
    if (given->data)
        matrix_copy(staged, given);
    else
        for (int64_t k = 0; k < staged->columns; k++)
            matrix_put(staged, 0, k, (double)k + 1);
    return true;
}

static void unstage(Step *step, size_t i) {
    if (step->staged[i].data == step->given[i].data)
        return;
    if (step->given[i].data && step->dense->extents[i].operand->is_written && !job_is_stopped())
        matrix_copy(&step->given[i], &step->staged[i]);
    g_free(step->staged[i].data);
}

static void *reach_scalar(const DenseJob *dense, const DenseScalar *scalar, int64_t index) {
    size_t bytes = data_type_bytes(scalar->type);
    return job_reach(&dense->job, scalar->name, scalar->address + (uint64_t)index * bytes,
                     (double)bytes);
}

static void put_scalar(const DenseJob *dense, const DenseScalar *scalar, int64_t index,
                       Number value) {
    void *place = scalar->address && !job_is_stopped() ? reach_scalar(dense, scalar, index) : NULL;
    if (place)
        number_put(scalar->type, place, 0, value);
}

static void run_step(Step step) {
    const DenseJob *dense = step.dense;
    bool is_staged = true;
    for (size_t i = 0; i < dense->extent_count && is_staged; i++)
        is_staged = stage(&step, i);
    if (is_staged)
        method_of(dense->routine)(&step);
    for (size_t i = 0; i < dense->extent_count; i++)
        unstage(&step, i);
    if (dense->host_result)
        *dense->host_result = step.result;
    put_scalar(dense, &dense->result, 0, step.result);
    put_scalar(dense, &dense->info, dense->has_info_for_each ? step.index : 0, step.info);
}

void dense_job_run(const Job *job) {
    const DenseJob *dense = (const DenseJob *)job;
    Step step = {.dense = dense};
    for (size_t i = 0; i < SCALAR_COUNT; i++) {
        const DenseScalar *scalar = &dense->scalars[i];
        const void *place = scalar->address ? reach_scalar(dense, scalar, 0) : NULL;
        step.scalars[i] = place ? number_get(scalar->type, place, 0) : scalar->value;
    }
    for (; step.index < dense->extents->count && !job_is_stopped(); step.index++)
        run_step(step);
}
