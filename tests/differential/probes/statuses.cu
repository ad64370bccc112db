// What the calls on arrays, textures and surfaces return for arguments at and past their limits.
#include "common.h"

#define TRY(...) answer_status(#__VA_ARGS__, (__VA_ARGS__))

static cudaChannelFormatDesc format(int x, int y, int z, int w, int kind) {
    return cudaCreateChannelDesc(x, y, z, w, (cudaChannelFormatKind)kind);
}

static cudaError_t make(cudaChannelFormatDesc f, size_t x, size_t y, size_t z, unsigned flags) {
    cudaArray_t array;
    return cudaMalloc3DArray(&array, &f, {x, y, z}, flags);
}

static cudaError_t texture_of(cudaResourceDesc r) {
    cudaTextureObject_t t;
    cudaTextureDesc d = {};
    return cudaCreateTextureObject(&t, &r, &d, nullptr);
}

static cudaResourceDesc linear(void *memory, cudaChannelFormatDesc f, size_t bytes) {
    cudaResourceDesc r = {cudaResourceTypeLinear};
    r.res.linear = {memory, f, bytes};
    return r;
}

static cudaResourceDesc pitched(void *memory, cudaChannelFormatDesc f, size_t x, size_t y, size_t pitch) {
    cudaResourceDesc r = {cudaResourceTypePitch2D};
    r.res.pitch2D = {memory, f, x, y, pitch};
    return r;
}

static cudaResourceDesc whole(cudaArray_t array) {
    cudaResourceDesc r = {cudaResourceTypeArray};
    r.res.array.array = array;
    return r;
}

static cudaError_t surface_of(cudaResourceDesc r) {
    cudaSurfaceObject_t s;
    return cudaCreateSurfaceObject(&s, &r);
}

static cudaError_t copy_between(cudaArray_t to, cudaArray_t from, size_t width) {
    cudaMemcpy3DParms p = {};
    p.dstArray = to, p.srcArray = from, p.extent = {width, 1, 1}, p.kind = cudaMemcpyDeviceToDevice;
    return cudaMemcpy3D(&p);
}

int main() {
    cudaChannelFormatDesc f = format(32, 0, 0, 0, 2);
    const cudaMemcpyKind in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost;
    int host[64], back[64] = {};
    for (int i = 0; i < 64; i++)
        host[i] = noise(i);
    char *memory;
    cudaArray_t a, b, level;
    cudaMipmappedArray_t pyramid;
    cudaMalloc(&memory, 4096);
    TRY(make(format(32, 32, 32, 0, 2), 4, 4, 0, 0));
    TRY(make(format(8, 0, 0, 0, 2), 4, 4, 0, 0));
    TRY(make(format(8, 16, 0, 0, 1), 4, 4, 0, 0));
    TRY(make(format(64, 0, 0, 0, 2), 4, 4, 0, 0));
    TRY(make(format(32, 0, 0, 0, 3), 4, 4, 0, 0));
    TRY(make(f, 0, 0, 0, 0));
    TRY(make(f, 0, 4, 0, 0));
    TRY(make(f, 4, 0, 4, 0));
    TRY(make(f, 4, 4, 0, cudaArrayLayered));
    TRY(make(f, 4, 5, 6, cudaArrayCubemap));
    TRY(make(f, 4, 4, 12, cudaArrayCubemap));
    TRY(make(f, 4, 4, 7, cudaArrayCubemap | cudaArrayLayered));
    TRY(make(f, 4, 4, 4, cudaArrayTextureGather));
    TRY(make(f, 4, 4, 0, 1 << 20));
    TRY(make(f, 131072, 0, 0, 0));
    TRY(make(f, 131073, 0, 0, 0));
    TRY(make(f, 1, 65537, 0, 0));
    TRY(make(f, 1, 1, 40000, 0));
    TRY(make(f, 1, 1, 2049, cudaArrayLayered));
    TRY(cudaMallocArray(&a, &f, 4, 4));
    TRY(cudaMallocArray(&b, &f, 8, 2));
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 16, 16, 4, in));
    TRY(cudaMemcpy2DToArray(a, 4, 0, host, 16, 16, 4, in));
    TRY(cudaMemcpy2DToArray(a, 0, 1, host, 16, 16, 4, in));
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 8, 16, 4, in));
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 16, 16, 4, out));
    TRY(cudaMemcpy2DToArray(a, 0, 0, host, 16, 0, 4, in));
    TRY(cudaMemcpy2DToArray(nullptr, 0, 0, host, 16, 16, 4, in));
    TRY(cudaMemcpy2DToArrayAsync(a, 4, 1, host + 20, 12, 8, 2, cudaMemcpyDefault));
    TRY(cudaMemcpyToArray(b, 0, 0, host + 30, 64, in));
    TRY(cudaMemcpyToArray(b, 8, 0, host + 50, 40, in));
    TRY(cudaMemcpy2DArrayToArray(b, 20, 0, a, 4, 2, 8, 2));
    TRY(cudaMemcpyArrayToArray(a, 12, 2, b, 24, 0, 16));
    TRY(cudaMemcpy2DFromArray(back, 20, a, 0, 0, 16, 4, out));
    TRY(cudaMemcpyFromArray(back + 32, b, 4, 0, 60, out));
    answer("the copies", back, sizeof back);
    TRY(cudaMemcpyToArray(b, 8, 0, host, 64, in));
    TRY(texture_of(linear(memory, f, 4096)));
    TRY(texture_of(linear(memory + 4, f, 64)));
    TRY(texture_of(linear(memory + 256, f, 64)));
    TRY(texture_of(linear(memory + 512, f, 64)));
    TRY(texture_of(linear(memory, f, 0)));
    TRY(texture_of(linear(memory, format(32, 32, 32, 0, 2), 96)));
    TRY(texture_of(linear(nullptr, f, 64)));
    TRY(texture_of(pitched(memory, f, 4, 4, 16)));
    TRY(texture_of(pitched(memory, f, 16, 4, 32)));
    TRY(texture_of(pitched(memory + 32, f, 4, 4, 32)));
    TRY(texture_of(pitched(memory, f, 0, 4, 32)));
    TRY(texture_of(whole(nullptr)));
    TRY(surface_of(whole(a)));
    TRY(texture_of(linear(memory, f, 8192)));
    TRY(texture_of(pitched(memory, f, 4, 0, 32)));
    TRY(copy_between(b, a, 2));
    TRY(copy_between(b, a, 5));
    cudaArray_t bytes;
    cudaChannelFormatDesc narrow = format(8, 0, 0, 0, 1);
    TRY(cudaMallocArray(&bytes, &narrow, 16, 2));
    TRY(copy_between(bytes, a, 2));
    TRY(surface_of(linear(memory, f, 64)));
    TRY(cudaDestroyTextureObject(0));
    TRY(cudaDestroySurfaceObject(0));
    TRY(cudaFreeArray(nullptr));
    TRY(cudaFreeMipmappedArray(nullptr));
    TRY(cudaMallocMipmappedArray(&pyramid, &f, {9, 4, 0}, 20));
    TRY(cudaGetMipmappedArrayLevel(&level, pyramid, 4));
    TRY(cudaGetMipmappedArrayLevel(&level, pyramid, 3));
    cudaExtent extent;
    TRY(cudaArrayGetInfo(&f, &extent, nullptr, level));
    answer("the last level", &extent, sizeof extent);
    TRY(cudaFreeMipmappedArray(pyramid));
}
