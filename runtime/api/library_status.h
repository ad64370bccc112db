// library_status.h: the statuses that NVIDIA's libraries and the driver API return.
#pragma once
#include "runtime/include/host/icuda/abi.h"

// Such as "CUBLAS_STATUS_INVALID_VALUE". NULL if the type is no status, or the value has no name.
char *library_status_name(IcudaTypeName *type, int status);
char *library_status_cublas_name(int status); // The same for a cublasStatus_t.
