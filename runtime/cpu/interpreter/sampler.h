// sampler.h: a texture unit's arithmetic: addressing, the reading of channels, and filtering.
#pragma once
#include "runtime/cpu/interpreter/machine.h"
#include "runtime/memory/textures.h"

enum { CHANNELS = 4, AXES = 3 };

// One thread's fetch.
typedef struct {
    Warp *warp;
    const Op *op;
    unsigned lane;
    const Texture *texture;
    unsigned axes; // How many coordinates it has. A cubemap's direction has three.
    bool is_cube;
    float coordinates[AXES];
    uint32_t layer;
    bool has_level; // Without one, it takes no notice of the texture's bias.
    float level;
} Fetch;

// Each gives four words, which are floats unless the texture gives integers. False once it has
// failed the launch, because the texture's memory is not there.
bool sampler_sample(const Fetch *fetch, uint32_t words[CHANNELS]);
// One channel of the four texels that a filter would blend.
bool sampler_gather(const Fetch *fetch, unsigned channel, uint32_t words[CHANNELS]);
// The texel at whole coordinates, or zeros if there is none.
bool sampler_pick(const Fetch *fetch, const int64_t place[AXES], uint32_t words[CHANNELS]);

// The level whose texels are as far apart as these steps of the coordinates.
float sampler_level_of(const Fetch *fetch, const float along_x[AXES], const float along_y[AXES]);
