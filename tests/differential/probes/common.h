// A probe writes its answers to answers.bin, each as a line with its size and name, then its bytes.
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void answer(const char *name, const void *data, size_t bytes) {
    static FILE *file = fopen("answers.bin", "wb");
    fprintf(file, "%zu %s\n", bytes, name);
    fwrite(data, 1, bytes, file);
    fflush(file);
}

static void answer_status(const char *name, cudaError_t status) {
    answer(name, cudaGetErrorName(status), strlen(cudaGetErrorName(status)));
    cudaGetLastError();
}

static unsigned noise(unsigned n) {
    n = (n + 1) * 0x9e3779b1U;
    n = (n ^ n >> 15) * 0x85ebca6bU;
    return n ^ n >> 13;
}
