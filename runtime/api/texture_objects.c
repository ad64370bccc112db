// The runtime API's texture and surface objects. A GPU's are libcudart's.
#include "runtime/api/call.h"
#include "runtime/api/cuda_arrays.h"
#include "runtime/api/cudart.h"

static size_t attribute(enum cudaDeviceAttr which) {
    int value = 0;
    call_device()->attribute(call_device()->current(), which, &value);
    return (size_t)value;
}

static cudaError_t check_rows(const Texels *texels) {
    static const enum cudaDeviceAttr line[3] = {cudaDevAttrMaxTexture1DLinearWidth};
    static const enum cudaDeviceAttr plane[3] = {cudaDevAttrMaxTexture2DLinearWidth,
                                                 cudaDevAttrMaxTexture2DLinearHeight};
    size_t height = texels->extent.height;
    if (!texels->address || texels->address % attribute(cudaDevAttrTextureAlignment))
        return call_refuse_value("a texture's memory starts at a multiple of textureAlignment");
    struct cudaExtent extent = {MAX(texels->extent.width, 1), height, 0}; // It may be empty.
    if (!cuda_arrays_fit(extent, height ? plane : line))
        return call_refuse_value("the texture is larger than the device allows");
    if (height && (texels->pitch % attribute(cudaDevAttrTexturePitchAlignment) ||
                   texels->pitch > attribute(cudaDevAttrMaxTexture2DLinearPitch)))
        return call_refuse_value("the pitch must be a multiple of texturePitchAlignment, as "
                                 "cudaMallocPitch's is");
    return cudaSuccess;
}

static cudaError_t adopt_array(Texture *texture, const void *handle, HandleKind kind) {
    Texture array;
    cudaError_t status = cuda_arrays_find((uint64_t)handle, kind, &array);
    texture->texels = array.texels;
    texture->owner = array.owner ? array.owner : (uint64_t)handle;
    return status;
}

// Fills in the texels from the resource.
static cudaError_t find_texels(Texture *texture) {
    const struct cudaResourceDesc *resource = &texture->resource;
    Texels *texels = &texture->texels;
    switch (resource->resType) {
    case cudaResourceTypeArray:
        return adopt_array(texture, resource->res.array.array, HANDLE_ARRAY);
    case cudaResourceTypeMipmappedArray:
        return adopt_array(texture, resource->res.mipmap.mipmap, HANDLE_MIPMAP);
    case cudaResourceTypeLinear:
        *texels = (Texels){(uint64_t)resource->res.linear.devPtr, resource->res.linear.desc,
                           .pitch = resource->res.linear.sizeInBytes, .levels = 1};
        texels->extent.width = texels->pitch / MAX(texel_bytes(texels->format), 1);
        break;
    case cudaResourceTypePitch2D:
        *texels = (Texels){(uint64_t)resource->res.pitch2D.devPtr,
                           resource->res.pitch2D.desc,
                           {resource->res.pitch2D.width, MAX(resource->res.pitch2D.height, 1), 0},
                           resource->res.pitch2D.pitchInBytes,
                           .levels = 1};
        break;
    default:
        return call_refuse_value("the resource's resType is none of CUDA's");
    }
    cudaError_t status = cuda_arrays_check_format(texels->format);
    return status ? status : check_rows(texels);
}

static cudaError_t check_sampling(const Texture *texture) {
    const struct cudaTextureDesc *sampling = &texture->sampling;
    struct cudaChannelFormatDesc format = texture->texels.format;
    bool is_float = format.f == cudaChannelFormatKindFloat;
    bool normalises = sampling->readMode == cudaReadModeNormalizedFloat;
    if (sampling->filterMode == cudaFilterModeLinear && !is_float &&
        (!normalises || format.x == 32)) {
        error_set(call_error(), ERROR_CUDA, "only a texture that gives floats can be filtered");
        return cudaErrorInvalidFilterSetting;
    }
    if (normalises && (is_float || format.x == 32)) {
        error_set(call_error(), ERROR_CUDA, "only integers of 8 or 16 bits can be read normalised");
        return cudaErrorInvalidNormSetting;
    }
    return cudaSuccess;
}

static cudaError_t create_texture(cudaTextureObject_t *handle,
                                  const struct cudaResourceDesc *resource,
                                  const struct cudaTextureDesc *sampling,
                                  const struct cudaResourceViewDesc *view) {
    if (!handle || !resource || !sampling)
        return cudaErrorInvalidValue;
    const char *lack = view                        ? "resource views"
                       : sampling->sRGB            ? "sRGB"
                       : sampling->seamlessCubemap ? "seamlessCubemap"
                                                   : NULL;
    if (lack) {
        error_set(call_error(), ERROR_UNSUPPORTED, "the %s device's textures do not have %s",
                  call_device()->kind, lack);
        return cudaErrorNotSupported;
    }
    Texture texture = {HANDLE_TEXTURE, .resource = *resource, .sampling = *sampling};
    cudaError_t status = find_texels(&texture);
    if (!status && !(status = check_sampling(&texture)))
        *handle = textures_add(&texture);
    return status;
}

static cudaError_t create_surface(cudaSurfaceObject_t *handle,
                                  const struct cudaResourceDesc *resource) {
    if (!handle || !resource || resource->resType != cudaResourceTypeArray)
        return call_refuse_value("a surface is made of a cudaArray");
    Texture surface = {HANDLE_SURFACE, .resource = *resource};
    cudaError_t status = find_texels(&surface);
    if (!status)
        *handle = textures_add(&surface);
    return status;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                    const struct cudaResourceDesc *pResDesc,
                                    const struct cudaTextureDesc *pTexDesc,
                                    const struct cudaResourceViewDesc *pResViewDesc) {
    return SERVE(HAND_ON(create_texture(pTexObject, pResDesc, pTexDesc, pResViewDesc),
                         cudaCreateTextureObject, pTexObject, pResDesc, pTexDesc, pResViewDesc));
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject,
                                    const struct cudaResourceDesc *pResDesc) {
    return SERVE(HAND_ON(create_surface(pSurfObject, pResDesc), cudaCreateSurfaceObject,
                         pSurfObject, pResDesc));
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
    return SERVE(HAND_ON(cuda_arrays_destroy(texObject, HANDLE_TEXTURE), cudaDestroyTextureObject,
                         texObject));
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject) {
    return SERVE(HAND_ON(cuda_arrays_destroy(surfObject, HANDLE_SURFACE), cudaDestroySurfaceObject,
                         surfObject));
}

static cudaError_t describe(uint64_t handle, HandleKind kind, struct cudaResourceDesc *resource,
                            struct cudaTextureDesc *sampling) {
    Texture found;
    cudaError_t status = cuda_arrays_find(handle, kind, &found);
    if (resource)
        *resource = found.resource;
    else
        *sampling = found.sampling;
    return status;
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaTextureObject_t texObject) {
    return SERVE_INTO(pResDesc, HAND_ON(describe(texObject, HANDLE_TEXTURE, pResDesc, NULL),
                                        cudaGetTextureObjectResourceDesc, pResDesc, texObject));
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *pTexDesc,
                                            cudaTextureObject_t texObject) {
    return SERVE_INTO(pTexDesc, HAND_ON(describe(texObject, HANDLE_TEXTURE, NULL, pTexDesc),
                                        cudaGetTextureObjectTextureDesc, pTexDesc, texObject));
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaSurfaceObject_t surfObject) {
    return SERVE_INTO(pResDesc, HAND_ON(describe(surfObject, HANDLE_SURFACE, pResDesc, NULL),
                                        cudaGetSurfaceObjectResourceDesc, pResDesc, surfObject));
}
