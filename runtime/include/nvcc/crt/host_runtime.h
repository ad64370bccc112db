// nvcc's generated host code includes this. With -rdc it would register through a function that
// only a device link defines; the worker links the device code itself, so it registers directly.
#include_next <crt/host_runtime.h>

#undef ____cudaRegisterLinkedBinary
#define ____cudaRegisterLinkedBinary(callback)                                                     \
    callback(__cudaRegisterFatBinary((void *)__module_id_str))
