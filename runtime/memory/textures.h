// textures.h: what the handles of cudaArrays, textures and surfaces stand for, on a device that has
// no libcudart to keep them. A handle is never given out twice. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <stdbool.h>
#include <stdint.h>
#include <texture_types.h>

enum { CUBE_FACES = 6 };

// Rows of texels in device memory, slice after slice. Smaller levels follow, each packed.
typedef struct {
    uint64_t address;
    struct cudaChannelFormatDesc format;
    struct cudaExtent extent; // 0 for an axis that it lacks. The depth counts layers and faces.
    size_t pitch;
    unsigned flags; // As for cudaMalloc3DArray.
    unsigned levels;
} Texels;

static inline size_t texel_bytes(struct cudaChannelFormatDesc format) {
    return (size_t)(format.x + format.y + format.z + format.w) / 8;
}

static inline bool texels_have_layers(const Texels *texels) {
    return texels->flags & (cudaArrayLayered | cudaArrayCubemap);
}

size_t texels_slice_bytes(const Texels *texels);
// One level alone. That after the last starts where they all end.
Texels texels_level(const Texels *texels, unsigned level);

typedef enum {
    HANDLE_NONE,
    HANDLE_ARRAY,
    HANDLE_MIPMAP,
    HANDLE_TEXTURE,
    HANDLE_SURFACE,
} HandleKind;

typedef struct {
    HandleKind kind;
    Texels texels;
    uint64_t owner; // The handle of the array that holds its texels, if that is another.
    struct cudaResourceDesc resource; // Of a texture or a surface.
    struct cudaTextureDesc sampling;  // Of a texture.
    bool is_orphan;                   // Its owner has been freed.
} Texture;

// Copies `texture`, and returns its handle. A mipmap's levels get the handles that follow.
uint64_t textures_add(const Texture *texture);
void textures_remove(uint64_t handle);
// NULL unless `handle` is a live one of that kind. It lasts until this thread's next look-up, and
// takes no lock if the thread has seen it before.
const Texture *textures_find(uint64_t handle, HandleKind kind);
// Why it was not found, such as "has been destroyed".
const char *textures_absence(uint64_t handle);
