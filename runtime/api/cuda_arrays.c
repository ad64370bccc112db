// The runtime API's cudaArrays and mipmaps. A GPU's are libcudart's. Any other device's are plain
// rows in the runtime's own memory.
#include "runtime/api/cuda_arrays.h"

#include <inttypes.h>

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/memory/memory.h"

cudaError_t cuda_arrays_find(uint64_t handle, HandleKind kind, Texture *found) {
    static const char *const names[] = {[HANDLE_ARRAY] = "cudaArray",
                                        [HANDLE_MIPMAP] = "mipmapped array",
                                        [HANDLE_TEXTURE] = "texture object",
                                        [HANDLE_SURFACE] = "surface object"};
    const Texture *texture = textures_find(handle, kind);
    *found = texture ? *texture : (Texture){0};
    if (texture)
        return cudaSuccess;
    error_set(call_error(), ERROR_CUDA, "the %s 0x%" PRIx64 " %s", names[kind], handle,
              textures_absence(handle));
    return kind < HANDLE_TEXTURE ? cudaErrorInvalidResourceHandle : cudaErrorInvalidValue;
}

cudaError_t cuda_arrays_destroy(uint64_t handle, HandleKind kind) {
    Texture found;
    cudaError_t status = handle ? cuda_arrays_find(handle, kind, &found) : cudaSuccess;
    if (status || !handle)
        return status;
    if (kind == HANDLE_ARRAY && found.owner)
        return call_refuse_value("a level is freed with its mipmapped array");
    status = call_wait_for_devices();
    textures_remove(handle);
    if (kind < HANDLE_TEXTURE)
        memory_free_quietly(found.texels.address);
    return status;
}

cudaError_t cuda_arrays_check_format(struct cudaChannelFormatDesc format) {
    int bits = format.x;
    if (format.f > cudaChannelFormatKindNone) {
        error_set(call_error(), ERROR_UNSUPPORTED,
                  "the %s device has only signed, unsigned and float channels, and not the "
                  "cudaChannelFormatKind %d",
                  call_device()->kind, format.f);
        return cudaErrorNotSupported;
    }
    if ((unsigned)format.f < cudaChannelFormatKindNone &&
        (bits == 32 || bits == 16 || (bits == 8 && format.f != cudaChannelFormatKindFloat)) &&
        (format.y == bits || !format.y) && (format.z == format.y || !format.z) &&
        format.w == format.z)
        return cudaSuccess;
    error_set(call_error(), ERROR_CUDA,
              "a texel has 1, 2 or 4 channels of 8, 16 or 32 bits each, and a float at least 16");
    return cudaErrorInvalidChannelDescriptor;
}

bool cuda_arrays_fit(struct cudaExtent extent, const enum cudaDeviceAttr limits[3]) {
    size_t sides[] = {extent.width, extent.height, extent.depth};
    for (size_t axis = 0; axis < G_N_ELEMENTS(sides); axis++) {
        int most = 0;
        if (limits[axis])
            call_device()->attribute(call_device()->current(), limits[axis], &most);
        if (sides[axis] > (size_t)most || (most && !sides[axis]))
            return false;
    }
    return true;
}

#define MOST(what) cudaDevAttrMaxTexture##what
static const struct {
    unsigned flags;
    enum cudaDeviceAttr limits[3];
} geometries[] = {
    {0, {MOST(1DWidth)}},
    {0, {MOST(2DWidth), MOST(2DHeight)}},
    {0, {MOST(3DWidth), MOST(3DHeight), MOST(3DDepth)}},
    {0, {MOST(3DWidthAlt), MOST(3DHeightAlt), MOST(3DDepthAlt)}},
    {cudaArrayTextureGather, {MOST(2DGatherWidth), MOST(2DGatherHeight)}},
    {cudaArrayLayered, {MOST(1DLayeredWidth), 0, MOST(1DLayeredLayers)}},
    {cudaArrayLayered, {MOST(2DLayeredWidth), MOST(2DLayeredHeight), MOST(2DLayeredLayers)}},
    {cudaArrayCubemap, {MOST(CubemapWidth), MOST(CubemapWidth), MOST(CubemapLayeredLayers)}},
    {cudaArrayCubemap | cudaArrayLayered,
     {MOST(CubemapLayeredWidth), MOST(CubemapLayeredWidth), MOST(CubemapLayeredLayers)}},
};

static cudaError_t check_geometry(struct cudaExtent extent, unsigned flags) {
    bool has_faces =
        flags & cudaArrayLayered ? extent.depth % CUBE_FACES == 0 : extent.depth == CUBE_FACES;
    if (flags & cudaArrayCubemap && (extent.width != extent.height || !has_faces))
        return call_refuse_value("a cubemap has six square faces in each layer");
    for (size_t i = 0; i < G_N_ELEMENTS(geometries); i++)
        if (geometries[i].flags == (flags & ~(unsigned)cudaArraySurfaceLoadStore) &&
            cuda_arrays_fit(extent, geometries[i].limits))
            return cudaSuccess;
    error_set(call_error(), ERROR_CUDA, "no array with the flags 0x%x can be %zu x %zu x %zu",
              flags, extent.width, extent.height, extent.depth);
    return cudaErrorInvalidValue;
}

static cudaError_t create(void *handle, HandleKind kind, const struct cudaChannelFormatDesc *format,
                          struct cudaExtent extent, unsigned flags, unsigned levels) {
    if (!handle || !format)
        return cudaErrorInvalidValue;
    cudaError_t status = cuda_arrays_check_format(*format);
    if (status || (status = check_geometry(extent, flags)))
        return status;
    Texels texels = {0, *format, extent, extent.width * texel_bytes(*format), .flags = flags};
    size_t longest =
        MAX(MAX(extent.width, extent.height), texels_have_layers(&texels) ? 0 : extent.depth);
    texels.levels = CLAMP(levels, 1, g_bit_storage(longest));
    MemoryRequest request = {ALLOCATION_INTERNAL,
                             .size = texels_level(&texels, texels.levels).address};
    if ((status = memory_allocate(&request, &texels.address, call_error())))
        return status;
    uint64_t made = textures_add(&(Texture){kind, .texels = texels});
    memcpy(handle, &made, sizeof made);
    return cudaSuccess;
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                            size_t width, size_t height, unsigned flags) {
    struct cudaExtent extent = {width, height, 0};
    return SERVE(HAND_ON(create(array, HANDLE_ARRAY, desc, extent, flags, 1), cudaMallocArray,
                         array, desc, width, height, flags));
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                              struct cudaExtent extent, unsigned flags) {
    return SERVE(HAND_ON(create(array, HANDLE_ARRAY, desc, extent, flags, 1), cudaMalloc3DArray,
                         array, desc, extent, flags));
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                     const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned numLevels, unsigned flags) {
    return SERVE(HAND_ON(create(mipmappedArray, HANDLE_MIPMAP, desc, extent, flags, numLevels),
                         cudaMallocMipmappedArray, mipmappedArray, desc, extent, numLevels, flags));
}

cudaError_t cudaFreeArray(cudaArray_t array) {
    return SERVE(HAND_ON(cuda_arrays_destroy((uint64_t)array, HANDLE_ARRAY), cudaFreeArray, array));
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray) {
    return SERVE(HAND_ON(cuda_arrays_destroy((uint64_t)mipmappedArray, HANDLE_MIPMAP),
                         cudaFreeMipmappedArray, mipmappedArray));
}

static cudaError_t find_level(cudaArray_t *array, uint64_t mipmap, unsigned level) {
    Texture found;
    cudaError_t status = cuda_arrays_find(mipmap, HANDLE_MIPMAP, &found);
    if (status || level >= found.texels.levels)
        return status ? status : call_refuse_value("the array has no such level");
    *array = (cudaArray_t)(mipmap + 1 + level);
    return cudaSuccess;
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *levelArray,
                                       cudaMipmappedArray_const_t mipmappedArray, unsigned level) {
    return SERVE_INTO(levelArray,
                      HAND_ON(find_level(levelArray, (uint64_t)mipmappedArray, level),
                              cudaGetMipmappedArrayLevel, levelArray, mipmappedArray, level));
}

static cudaError_t describe(struct cudaChannelFormatDesc *format, struct cudaExtent *extent,
                            unsigned *flags, cudaArray_const_t array) {
    Texture found;
    cudaError_t status = cuda_arrays_find((uint64_t)array, HANDLE_ARRAY, &found);
    if (format)
        *format = found.texels.format;
    if (extent)
        *extent = found.texels.extent;
    if (flags)
        *flags = found.texels.flags;
    return status;
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                             unsigned *flags, cudaArray_t array) {
    return SERVE(HAND_ON(describe(desc, extent, flags, array), cudaArrayGetInfo, desc, extent,
                         flags, array));
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array) {
    return SERVE_INTO(desc,
                      HAND_ON(describe(desc, NULL, NULL, array), cudaGetChannelDesc, desc, array));
}
