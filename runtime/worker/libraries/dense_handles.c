#include "runtime/worker/libraries/dense_handles.h"

#include <cuda_runtime_api.h>
#include <library_types.h>
#include <string.h>

#include "runtime/api/library_status.h"
#include "runtime/worker/libraries/handles.h"
#include "runtime/worker/stand_ins.h"
#include "runtime/worker/substitutes.h"

static int invalid_value(HandleKind kind) {
    return kind == HANDLE_SOLVER || kind == HANDLE_SOLVER_PARAMETERS ? SOLVER_INVALID_VALUE
                                                                     : BLAS_INVALID_VALUE;
}

// Calls on a handle

typedef struct {
    const char *pattern; // Of its symbols.
    int (*serve)(const StandIn *stand_in, const uint64_t *arguments);
    HandleKind kind;
    size_t offset;  // Of its member in a DenseHandle; or for a size, the position of the argument.
    uint32_t modes; // How many values a mode can have.
} Row;

static int create(const StandIn *stand_in, const uint64_t *arguments) {
    const Row *row = stand_in->data;
    void **handle = (void **)arguments[0];
    if (!handle)
        return invalid_value(row->kind);
    *handle = handles_add(row->kind, NULL, sizeof(DenseHandle));
    return 0;
}

static int destroy(const StandIn *stand_in, const uint64_t *arguments) {
    const Row *row = stand_in->data;
    return handles_remove(row->kind, (void *)arguments[0]) ? 0 : BLAS_NOT_INITIALIZED;
}

// Its argument is a mode or a stream.
static int set(const StandIn *stand_in, const uint64_t *arguments) {
    const Row *row = stand_in->data;
    char *handle = handles_find(row->kind, (void *)arguments[0]);
    uint32_t mode = (uint32_t)arguments[1];
    if (!handle)
        return BLAS_NOT_INITIALIZED;
    if (!row->modes)
        memcpy(handle + row->offset, &arguments[1], sizeof(cudaStream_t));
    else if (mode < row->modes)
        memcpy(handle + row->offset, &mode, sizeof mode);
    else
        return invalid_value(row->kind);
    return 0;
}

static int give(const Row *row, const uint64_t *arguments, size_t position, const void *value,
                size_t bytes) {
    if (!handles_find(row->kind, (void *)arguments[0]))
        return BLAS_NOT_INITIALIZED;
    if (!arguments[position])
        return invalid_value(row->kind);
    memcpy((void *)arguments[position], value, bytes);
    return 0;
}

static int get(const StandIn *stand_in, const uint64_t *arguments) {
    const Row *row = stand_in->data;
    return give(row, arguments, 1, (void *)(arguments[0] + row->offset),
                row->modes ? sizeof(int) : sizeof(cudaStream_t));
}

// The routines bring their own workspace, but a program may allocate whatever size it is told.
enum { WORKSPACE_SIZE = 256 };

static int accept_workspace(const StandIn *stand_in G_GNUC_UNUSED, const uint64_t *arguments) {
    return handles_find(HANDLE_BLAS, (void *)arguments[0]) ? 0 : BLAS_NOT_INITIALIZED;
}

static int give_size(const StandIn *stand_in, const uint64_t *arguments) {
    const Row *row = stand_in->data;
    return give(row, arguments, row->offset, &(int){WORKSPACE_SIZE}, sizeof(int));
}

// One for the device, and one for the host.
static int give_sizes(const StandIn *stand_in, const uint64_t *arguments) {
    const Row *row = stand_in->data;
    size_t bytes = WORKSPACE_SIZE;
    int status = give(row, arguments, row->offset, &bytes, sizeof bytes);
    return status ? status : give(row, arguments, row->offset + 1, &bytes, sizeof bytes);
}

enum { CUDA_MAJOR = CUDART_VERSION / 1000, CUDA_MINOR = CUDART_VERSION % 1000 / 10 };

static int give_version(const StandIn *stand_in, const uint64_t *arguments) {
    int version = CUDA_MAJOR * 10000 + CUDA_MINOR * 100;
    if (!arguments[1])
        return invalid_value(((const Row *)stand_in->data)->kind);
    memcpy((void *)arguments[1], &version, sizeof version);
    return 0;
}

#define MEMBER(name) offsetof(DenseHandle, name)
enum { OFF_OR_ON = 2, MATH_MODES = 32 }; // A math mode is five bits, and all compute alike here.

static const Row rows[] = {
    {"cublasCreate_v2", create, HANDLE_BLAS, 0, 0},
    {"cublasDestroy_v2", destroy, HANDLE_BLAS, 0, 0},
    {"cublasSetStream_v2", set, HANDLE_BLAS, MEMBER(stream), 0},
    {"cublasGetStream_v2", get, HANDLE_BLAS, MEMBER(stream), 0},
    {"cublasSetPointerMode_v2", set, HANDLE_BLAS, MEMBER(scalars_on_device), OFF_OR_ON},
    {"cublasGetPointerMode_v2", get, HANDLE_BLAS, MEMBER(scalars_on_device), OFF_OR_ON},
    {"cublasSetMathMode", set, HANDLE_BLAS, MEMBER(math_mode), MATH_MODES},
    {"cublasGetMathMode", get, HANDLE_BLAS, MEMBER(math_mode), MATH_MODES},
    {"cublasSetAtomicsMode", set, HANDLE_BLAS, MEMBER(atomics_mode), OFF_OR_ON},
    {"cublasGetAtomicsMode", get, HANDLE_BLAS, MEMBER(atomics_mode), OFF_OR_ON},
    {"cublasSetWorkspace_v2", accept_workspace, HANDLE_BLAS, 0, 0},
    {"cublasGetVersion_v2", give_version, HANDLE_BLAS, 0, 0},
    {"cusolverDnCreate", create, HANDLE_SOLVER, 0, 0},
    {"cusolverDnDestroy", destroy, HANDLE_SOLVER, 0, 0},
    {"cusolverDnCreateParams", create, HANDLE_SOLVER_PARAMETERS, 0, 0},
    {"cusolverDnDestroyParams", destroy, HANDLE_SOLVER_PARAMETERS, 0, 0},
    {"cusolverDnSetStream", set, HANDLE_SOLVER, MEMBER(stream), 0},
    {"cusolverDnGetStream", get, HANDLE_SOLVER, MEMBER(stream), 0},
    {"cusolverDn[SDCZ](getrf|potr[fi]|geqrf)_bufferSize", give_size, HANDLE_SOLVER, 5, 0},
    {"cusolverDn[SDCZ](or|un)gqr_bufferSize", give_size, HANDLE_SOLVER, 7, 0},
    {"cusolverDn[SDCZ](or|un)mqr_bufferSize", give_size, HANDLE_SOLVER, 11, 0},
    {"cusolverDnX(getrf|potrf)_bufferSize", give_sizes, HANDLE_SOLVER, 8, 0},
    {"cusolverDnXgeqrf_bufferSize", give_sizes, HANDLE_SOLVER, 10, 0},
};

// Calls with no handle

static int copy_matrix(int64_t height, int64_t columns, int64_t size, const void *from,
                       int64_t from_lead, void *to, int64_t to_lead, const cudaStream_t *stream) {
    if (height < 0 || columns < 0 || size <= 0 || from_lead <= 0 || to_lead <= 0)
        return BLAS_INVALID_VALUE;
    size_t to_pitch = (size_t)to_lead * (size_t)size, from_pitch = (size_t)from_lead * (size_t)size;
    size_t width = (size_t)height * (size_t)size, count = (size_t)columns;
    if (to_pitch == width && from_pitch == width) {
        to_pitch = from_pitch = width *= count;
        count = 1;
    }
    if (!width || !count)
        return 0;
    cudaError_t status =
        stream ? cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, count, cudaMemcpyDefault,
                                   *stream)
               : cudaMemcpy2D(to, to_pitch, from, from_pitch, width, count, cudaMemcpyDefault);
    return status ? BLAS_MAPPING_ERROR : 0;
}

// A vector is a matrix of one row, whose parameter it lacks.
static int copy(const StandIn *stand_in, const uint64_t *arguments) {
    const char *symbol = stand_in->symbol;
    bool is_matrix = strstr(symbol, "Matrix"), is_wide = g_str_has_suffix(symbol, "_64");
    int64_t sizes[7] = {1};
    for (size_t i = !is_matrix; i < G_N_ELEMENTS(sizes); i++)
        sizes[i] =
            is_wide ? (int64_t)arguments[i - !is_matrix] : (int32_t)arguments[i - !is_matrix];
    const uint64_t *rest = arguments + 2 + is_matrix;
    cudaStream_t stream = (cudaStream_t)rest[4];
    return copy_matrix(sizes[0], sizes[1], sizes[2], (void *)rest[0], sizes[4], (void *)rest[2],
                       sizes[6], strstr(symbol, "Async") ? &stream : NULL);
}

static int get_property(libraryPropertyType which, int *value) {
    if (!value || (unsigned)which > PATCH_LEVEL)
        return BLAS_INVALID_VALUE;
    *value = which == MAJOR_VERSION ? CUDA_MAJOR : which == MINOR_VERSION ? CUDA_MINOR : 0;
    return 0;
}

static const char *get_status_name(int status) {
    g_autofree char *name = library_status_cublas_name(status);
    return name ? g_intern_string(name) : "an unknown status";
}

static const Substitute functions[] = {
    {"cublasGetProperty", (AnyFunction *)get_property},
    {"cublasGetStatusName", (AnyFunction *)get_status_name},
    {"cublasGetStatusString", (AnyFunction *)get_status_name},
    {0},
};

void *dense_handles_find(const char *symbol) {
    StandIn stand_in = {.symbol = g_intern_string(symbol)};
    if (stand_in_fits("cublas[SG]et(Vector|Matrix)(Async)?(_64)?", symbol))
        stand_in.serve = copy;
    for (const Row *row = rows; !stand_in.serve && row < rows + G_N_ELEMENTS(rows); row++)
        if (stand_in_fits(row->pattern, symbol))
            stand_in = (StandIn){row->serve, stand_in.symbol, NULL, row};
    return stand_in.serve ? stand_in_new(&stand_in) : substitutes_find(functions, symbol);
}
