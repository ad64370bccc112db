#include "runtime/api/library_status.h"

#include "runtime/base/running.h"
#include "runtime/base/variables.h"
#include "runtime/device/device.h"

// The libraries' headers need not be installed, and not all have a function that names a status.
typedef struct {
    int status;
    const char *name;
} StatusName;

static const StatusName cublas[] = {{0, "SUCCESS"},
                                    {1, "NOT_INITIALIZED"},
                                    {3, "ALLOC_FAILED"},
                                    {7, "INVALID_VALUE"},
                                    {8, "ARCH_MISMATCH"},
                                    {11, "MAPPING_ERROR"},
                                    {13, "EXECUTION_FAILED"},
                                    {14, "INTERNAL_ERROR"},
                                    {15, "NOT_SUPPORTED"},
                                    {16, "LICENSE_ERROR"},
                                    {0}};
static const StatusName cusolver[] = {{0, "SUCCESS"},
                                      {1, "NOT_INITIALIZED"},
                                      {2, "ALLOC_FAILED"},
                                      {3, "INVALID_VALUE"},
                                      {4, "ARCH_MISMATCH"},
                                      {5, "MAPPING_ERROR"},
                                      {6, "EXECUTION_FAILED"},
                                      {7, "INTERNAL_ERROR"},
                                      {8, "MATRIX_TYPE_NOT_SUPPORTED"},
                                      {9, "NOT_SUPPORTED"},
                                      {10, "ZERO_PIVOT"},
                                      {11, "INVALID_LICENSE"},
                                      {12, "IRS_PARAMS_NOT_INITIALIZED"},
                                      {13, "IRS_PARAMS_INVALID"},
                                      {14, "IRS_PARAMS_INVALID_PREC"},
                                      {15, "IRS_PARAMS_INVALID_REFINE"},
                                      {16, "IRS_PARAMS_INVALID_MAXITER"},
                                      {20, "IRS_INTERNAL_ERROR"},
                                      {21, "IRS_NOT_SUPPORTED"},
                                      {22, "IRS_OUT_OF_RANGE"},
                                      {23, "IRS_NRHS_NOT_SUPPORTED_FOR_REFINE_GMRES"},
                                      {25, "IRS_INFOS_NOT_INITIALIZED"},
                                      {26, "IRS_INFOS_NOT_DESTROYED"},
                                      {30, "IRS_MATRIX_SINGULAR"},
                                      {31, "INVALID_WORKSPACE"},
                                      {0}};
static const StatusName cusparse[] = {{0, "SUCCESS"},
                                      {1, "NOT_INITIALIZED"},
                                      {2, "ALLOC_FAILED"},
                                      {3, "INVALID_VALUE"},
                                      {4, "ARCH_MISMATCH"},
                                      {5, "MAPPING_ERROR"},
                                      {6, "EXECUTION_FAILED"},
                                      {7, "INTERNAL_ERROR"},
                                      {8, "MATRIX_TYPE_NOT_SUPPORTED"},
                                      {9, "ZERO_PIVOT"},
                                      {10, "NOT_SUPPORTED"},
                                      {11, "INSUFFICIENT_RESOURCES"},
                                      {0}};
static const StatusName cufft[] = {{0, "SUCCESS"},
                                   {1, "INVALID_PLAN"},
                                   {2, "ALLOC_FAILED"},
                                   {3, "INVALID_TYPE"},
                                   {4, "INVALID_VALUE"},
                                   {5, "INTERNAL_ERROR"},
                                   {6, "EXEC_FAILED"},
                                   {7, "SETUP_FAILED"},
                                   {8, "INVALID_SIZE"},
                                   {9, "UNALIGNED_DATA"},
                                   {11, "INVALID_DEVICE"},
                                   {13, "NO_WORKSPACE"},
                                   {14, "NOT_IMPLEMENTED"},
                                   {16, "NOT_SUPPORTED"},
                                   {17, "MISSING_DEPENDENCY"},
                                   {18, "NVRTC_FAILURE"},
                                   {19, "NVJITLINK_FAILURE"},
                                   {20, "NVSHMEM_FAILURE"},
                                   {0}};
static const StatusName curand[] = {{0, "SUCCESS"},
                                    {100, "VERSION_MISMATCH"},
                                    {101, "NOT_INITIALIZED"},
                                    {102, "ALLOCATION_FAILED"},
                                    {103, "TYPE_ERROR"},
                                    {104, "OUT_OF_RANGE"},
                                    {105, "LENGTH_NOT_MULTIPLE"},
                                    {106, "DOUBLE_PRECISION_REQUIRED"},
                                    {201, "LAUNCH_FAILURE"},
                                    {202, "PREEXISTING_FAILURE"},
                                    {203, "INITIALIZATION_FAILED"},
                                    {204, "ARCH_MISMATCH"},
                                    {999, "INTERNAL_ERROR"},
                                    {0}};

typedef struct {
    const char *type, *prefix;
    const StatusName *names; // NULL for the driver's, which it names itself.
} StatusType;

static const StatusType types[] = {
    {"cublasStatus_t", "CUBLAS_STATUS_", cublas},
    {"cusolverStatus_t", "CUSOLVER_STATUS_", cusolver},
    {"cusparseStatus_t", "CUSPARSE_STATUS_", cusparse},
    {"cufftResult_t", "CUFFT_", cufft},
    {"curandStatus", "CURAND_STATUS_", curand},
    {"cudaError_enum", "", NULL},
};

static const StatusType *find_type(IcudaTypeName *type_name) {
    g_autofree char *type = variables_spell_type(type_name, false);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(type, types[i].type))
            return &types[i];
    return NULL;
}

static char *name_in(const StatusType *type, int status) {
    const Device *device = device_if_open();
    if (!type->names)
        return device && device->driver_status_name ? g_strdup(device->driver_status_name(status))
                                                    : NULL;
    for (const StatusName *row = type->names; row->name; row++)
        if (row->status == status)
            return g_strconcat(type->prefix, row->name, NULL);
    return NULL;
}

char *library_status_name(IcudaTypeName *type_name, int status) {
    const StatusType *type = find_type(type_name);
    return type ? name_in(type, status) : NULL;
}

char *library_status_cublas_name(int status) {
    return name_in(&types[0], status);
}

void icuda_discard(const char *call, IcudaTypeName *type_name, int status) {
    const StatusType *type = find_type(type_name);
    if (!type || (!type->names && status == cudaErrorNotReady))
        return;
    Error err = {0};
    char *name = name_in(type, status), *place = running_describe(SITE_OF_CALLER());
    error_set(&err, ERROR_CUDA, "%s failed with %s (%d)", call, name ? name : "an unknown status",
              status);
    if (place)
        error_add_line(&err, "  %s", place);
    g_free(name);
    g_free(place);
    running_fail(&err);
}
