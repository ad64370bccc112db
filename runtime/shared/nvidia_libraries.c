#include "runtime/shared/nvidia_libraries.h"

#include <glib.h>
#include <string.h>

// Of two prefixes that fit, the longer comes first.
static const NvidiaLibrary libraries[] = {
    {"cuda", "this part of the CUDA runtime", "cudart", "cuda-toolkit[cudart]", true},
    {"cu", "the driver API", "cuda", NULL, true},
    {"cublasLt", "cuBLASLt", "cublasLt", "cuda-toolkit[cublas]", true},
    {"cublas", "cuBLAS", "cublas", "cuda-toolkit[cublas]", true},
    {"cusolverMg", "cuSOLVER", "cusolverMg", "cuda-toolkit[cusolver]", true},
    {"cusolver", "cuSOLVER", "cusolver", "cuda-toolkit[cusolver]", true},
    {"cusparse", "cuSPARSE", "cusparse", "cuda-toolkit[cusparse]", true},
    {"cufft", "cuFFT", "cufft", "cuda-toolkit[cufft]", true},
    {"curand", "cuRAND's host API", "curand", "cuda-toolkit[curand]", true},
    {"cudnn", "cuDNN", "cudnn", "nvidia-cudnn-cu", true},
    {"cutensor", "cuTENSOR", "cutensor", "cutensor-cu", true},
    {"cupti", "CUPTI", "cupti", "cuda-toolkit[cupti]", true},
    {"nccl", "NCCL", "nccl", "nvidia-nccl-cu", true},
    {"nvml", "NVML", "nvidia-ml", NULL, true},
    {"nvjpeg", "nvJPEG", "nvjpeg", "cuda-toolkit[nvjpeg]", true},
    {"npp", "NPP", "nppc", "cuda-toolkit[npp]", true},
    {"nppi", "NPP", "nppi*", "cuda-toolkit[npp]", true},
    {"npps", "NPP", "npps", "cuda-toolkit[npp]", true},
    {"nvrtc", "NVRTC", "nvrtc", "cuda-toolkit[nvrtc]", false},
};

const NvidiaLibrary *nvidia_library_of(const char *symbol) {
    symbol += strspn(symbol, "_");
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        if (g_str_has_prefix(symbol, libraries[i].prefix) &&
            g_ascii_isupper(symbol[strlen(libraries[i].prefix)]))
            return &libraries[i];
    return NULL;
}

char *nvidia_library_requirement(const NvidiaLibrary *library, int cuda_major) {
    if (g_str_has_suffix(library->package, "-cu"))
        return g_strdup_printf("%s%d", library->package, cuda_major);
    return g_strdup_printf("%s==%d.*", library->package, cuda_major);
}

char *nvidia_function_name(const char *symbol) {
    char *name = g_strdup(symbol);
    if (g_str_has_suffix(name, "_ptsz") || g_str_has_suffix(name, "_ptds"))
        *strrchr(name, '_') = '\0';
    char *version = g_strrstr(name, "_v");
    if (version && g_ascii_isdigit(version[2]) && !version[3])
        *version = '\0';
    return name;
}
