#include "runtime/cpu/interpreter/sampler.h"

#include <math.h>

#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/float_form.h"

enum {
    WEIGHT_BITS = 8,
    WHOLE = 1 << WEIGHT_BITS,
    NORMALISED_BITS = 21, // Of a normalised coordinate, unless its side needs more for a weight.
    BORDER = -1,
};

// One level of one layer or face.
typedef struct {
    const Fetch *fetch;
    uint64_t address;
    int64_t sides[AXES];
    size_t steps[AXES]; // In bytes.
    unsigned axes;
    float coordinates[AXES];
} Image;

// The direction's longest axis picks the face.
static unsigned turn_to_face(float coordinates[AXES]) {
    float x = coordinates[0], y = coordinates[1], z = coordinates[2];
    unsigned axis = fabsf(z) >= fabsf(x) && fabsf(z) >= fabsf(y) ? 2 : fabsf(y) >= fabsf(x);
    unsigned face = 2 * axis + (coordinates[axis] < 0);
    const float across[CUBE_FACES][2] = {{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}};
    float longest = fabsf(coordinates[axis]);
    for (unsigned i = 0; i < 2; i++)
        coordinates[i] = (across[face][i] / longest + 1) / 2;
    return face;
}

// A plain line is a plane of one row, and is fetched at y = 0.
static Image image_of(const Fetch *fetch, unsigned level) {
    Texels texels = texels_level(&fetch->texture->texels, level);
    size_t slices = MAX(texels.extent.depth, 1), slice_bytes = texels_slice_bytes(&texels);
    bool has_layers = texels_have_layers(&texels);
    Image image = {fetch,
                   texels.address,
                   {(int64_t)texels.extent.width, (int64_t)MAX(texels.extent.height, 1),
                    has_layers ? 1 : (int64_t)slices},
                   {texel_bytes(texels.format), texels.pitch, slice_bytes},
                   .axes = fetch->is_cube ? 2 : MAX(fetch->axes, has_layers ? 1 : 2)};
    memcpy(image.coordinates, fetch->coordinates, sizeof image.coordinates);
    size_t faces = texels.flags & cudaArrayCubemap ? CUBE_FACES : 1;
    size_t face = fetch->is_cube ? turn_to_face(image.coordinates) % faces : 0;
    if (has_layers)
        image.address += (MIN(fetch->layer, slices / faces - 1) * faces + face) * slice_bytes;
    return image;
}

// Texels

static bool is_normalised(const Texture *texture) {
    return texture->sampling.readMode == cudaReadModeNormalizedFloat;
}

static bool is_float(const Texture *texture) {
    return texture->texels.format.f == cudaChannelFormatKindFloat;
}

static bool is_signed(const Texture *texture) {
    return texture->texels.format.f == cudaChannelFormatKindSigned;
}

// The integer of so many bits that stands for 1.
static double full_scale(const Texture *texture, int bits) {
    return (double)low_bits((unsigned)bits - is_signed(texture));
}

// A channel's bits as a word: a float, or an integer that has not been normalised.
static uint32_t widen(const Texture *texture, uint32_t bits) {
    int width = texture->texels.format.x;
    if (is_float(texture))
        return width == 16 ? f32_bits(f16_to_float((uint16_t)bits)) : bits;
    uint32_t sign = (uint32_t)is_signed(texture) << (width - 1);
    return ((bits & (uint32_t)low_bits((unsigned)width)) ^ sign) - sign;
}

// The border is kept in the texture's own format. An integer's has the bits of the float.
static uint32_t border_bits(const Texture *texture, size_t channel) {
    float colour = texture->sampling.borderColor[channel];
    int width = texture->texels.format.x;
    if (is_float(texture) && width == 16)
        return (uint32_t)float_round(PTX_F16, colour, ROUND_ZERO);
    if (!is_normalised(texture))
        return f32_bits(colour);
    double scaled = fmin(fmax(colour, is_signed(texture) ? -1 : 0), 1) * full_scale(texture, width);
    return (uint32_t)(int32_t)ceil(trunc(scaled * 16) / 16 - 0.5);
}

static bool read_texel(const Image *image, const int64_t place[AXES], uint32_t words[CHANNELS]) {
    const Fetch *fetch = image->fetch;
    uint64_t address = image->address;
    bool is_border = false;
    for (unsigned axis = 0; axis < AXES; axis++) {
        is_border |= place[axis] == BORDER;
        address += (uint64_t)place[axis] * image->steps[axis];
    }
    Access access = {PTX_GLOBAL, ACCESS_READ, image->steps[0], 1};
    const char *bytes =
        is_border ? NULL : access_resolve(fetch->warp, fetch->op, fetch->lane, access, address);
    if (!bytes && !is_border)
        return false;
    size_t size = (size_t)fetch->texture->texels.format.x / 8;
    memset(words, 0, CHANNELS * sizeof *words);
    for (size_t i = 0; i * size < access.bytes; i++) {
        uint32_t bits = is_border   ? border_bits(fetch->texture, i)
                        : size == 4 ? ((const uint32_t *)(const void *)bytes)[i]
                        : size == 2 ? ((const uint16_t *)(const void *)bytes)[i]
                                    : ((const uint8_t *)bytes)[i];
        words[i] = widen(fetch->texture, bits);
    }
    return true;
}

// Words of a texel that is given as it is.
static void finish_plain(const Texture *texture, uint32_t words[CHANNELS]) {
    float scale = (float)full_scale(texture, texture->texels.format.x);
    for (unsigned i = 0; is_normalised(texture) && i < CHANNELS; i++)
        words[i] = f32_bits(fmaxf((float)(int32_t)words[i] / scale, -1));
}

// What the filter takes a word for.
static double blended_value(const Texture *texture, uint32_t word) {
    return is_float(texture) ? f32_flushed(f32_value(word)) : (double)(int32_t)word;
}

// The filter's result has 16 bits, unless the texels have more.
static uint32_t finish_blended(const Texture *texture, double sum) {
    int width = texture->texels.format.x;
    if (is_float(texture) && width == 16)
        return f32_bits(f16_to_float((uint16_t)float_round(PTX_F16, sum, ROUND_NEAREST_AWAY)));
    if (is_float(texture))
        return f32_bits(
            f32_flushed(f32_value((uint32_t)float_round(PTX_F32, sum, ROUND_NEAREST_AWAY))));
    double scale = full_scale(texture, 16);
    return f32_bits(
        fmaxf((float)(floor(sum * scale / full_scale(texture, width) + 0.5) / scale), -1));
}

// Addressing

// The texels on either side of a coordinate, and the second's weight.
typedef struct {
    int64_t texels[2];
    int weight;
} Span;

static int64_t bring_inside(int64_t texel, int64_t side, enum cudaTextureAddressMode mode) {
    if (texel >= 0 && texel < side)
        return texel;
    if (mode == cudaAddressModeBorder)
        return BORDER;
    if (mode != cudaAddressModeWrap && mode != cudaAddressModeMirror)
        return CLAMP(texel, 0, side - 1);
    int64_t period = mode == cudaAddressModeWrap ? side : 2 * side;
    texel = (texel % period + period) % period;
    return texel < side ? texel : period - 1 - texel;
}

static Span span_of(const Image *image, unsigned axis, bool blends) {
    const struct cudaTextureDesc *sampling = &image->fetch->texture->sampling;
    bool is_relative = sampling->normalizedCoords || image->fetch->is_cube;
    enum cudaTextureAddressMode mode = sampling->addressMode[axis];
    if (!is_relative && mode != cudaAddressModeBorder)
        mode = cudaAddressModeClamp;
    int64_t side = MAX(image->sides[axis], 1);
    double at = image->coordinates[axis];
    at = isnan(at) ? 0 : CLAMP(at, -0x1p30, 0x1p30);
    if (is_relative) {
        unsigned bits = MAX(NORMALISED_BITS, g_bit_storage((gulong)side - 1) + WEIGHT_BITS);
        double steps = (double)(UINT64_C(1) << bits);
        at = floor(at * steps) / steps * (double)side;
    }
    int64_t fixed = (int64_t)floor(blends ? (at - 0.5) * WHOLE + 0.5 : at * WHOLE);
    int64_t texel = fixed >> WEIGHT_BITS;
    if (mode == cudaAddressModeClamp && (texel < 0 || texel >= side - 1))
        blends = false;
    return (Span){{bring_inside(texel, side, mode), bring_inside(texel + 1, side, mode)},
                  blends ? (int)(fixed & (WHOLE - 1)) : 0};
}

static void find_spans(const Image *image, bool blends, Span spans[AXES]) {
    for (unsigned axis = 0; axis < AXES; axis++)
        spans[axis] = axis < image->axes ? span_of(image, axis, blends) : (Span){0};
}

static bool read_corner(const Image *image, const Span spans[AXES], unsigned corner,
                        uint32_t words[CHANNELS]) {
    int64_t place[AXES];
    for (unsigned axis = 0; axis < AXES; axis++)
        place[axis] = spans[axis].texels[corner >> axis & 1];
    return read_texel(image, place, words);
}

// Filtering

static int part_of(int whole, int weight) {
    return (whole * weight + WHOLE / 2) >> WEIGHT_BITS;
}

// The weights are whole 256ths too. `share` is divided along z, then x, then y, and each time one
// side is rounded and the other has the rest.
static int weigh(const Span spans[AXES], unsigned corner, int share) {
    bool is_right = corner & 1, is_low = corner & 2, is_behind = corner & 4;
    int behind = part_of(share, spans[2].weight);
    share = is_behind ? behind : share - behind;
    int right = part_of(share, spans[0].weight);
    share = is_right ? right : share - right;
    int rounded = part_of(share, is_right ? spans[1].weight : WHOLE - spans[1].weight);
    return is_low == is_right ? rounded : share - rounded;
}

static bool add_level(const Fetch *fetch, unsigned level, int share, double sums[CHANNELS]) {
    Image image = image_of(fetch, level);
    Span spans[AXES];
    find_spans(&image, fetch->texture->sampling.filterMode == cudaFilterModeLinear, spans);
    for (unsigned corner = 0; corner < 1U << image.axes; corner++) {
        int weight = weigh(spans, corner, share);
        uint32_t words[CHANNELS];
        if (!weight)
            continue;
        if (!read_corner(&image, spans, corner, words))
            return false;
        for (unsigned i = 0; i < CHANNELS; i++)
            sums[i] += blended_value(fetch->texture, words[i]) * weight / WHOLE;
    }
    return true;
}

static int to_fixed(float level) {
    return (int)(fminf(fmaxf(level, -WHOLE), WHOLE) * WHOLE);
}

// In 256ths of a level.
static int choose_level(const Fetch *fetch) {
    const struct cudaTextureDesc *sampling = &fetch->texture->sampling;
    unsigned last = fetch->texture->texels.levels - 1;
    if (!last)
        return 0;
    int fixed = fetch->has_level ? to_fixed(fetch->level) + to_fixed(sampling->mipmapLevelBias) : 0;
    fixed = MIN(MAX(fixed, to_fixed(sampling->minMipmapLevelClamp)),
                to_fixed(sampling->maxMipmapLevelClamp));
    fixed = CLAMP(fixed, 0, (int)last * WHOLE);
    bool blends = sampling->mipmapFilterMode == cudaFilterModeLinear &&
                  (is_float(fetch->texture) || is_normalised(fetch->texture));
    return blends ? fixed : (fixed + WHOLE / 2) & -WHOLE;
}

bool sampler_sample(const Fetch *fetch, uint32_t words[CHANNELS]) {
    int fixed = choose_level(fetch), share = fixed % WHOLE;
    unsigned level = (unsigned)fixed / WHOLE;
    if (!share && fetch->texture->sampling.filterMode != cudaFilterModeLinear) {
        Image image = image_of(fetch, level);
        Span spans[AXES];
        find_spans(&image, false, spans);
        if (!read_corner(&image, spans, 0, words))
            return false;
        finish_plain(fetch->texture, words);
        return true;
    }
    double sums[CHANNELS] = {-0.0, -0.0, -0.0, -0.0};
    if (!add_level(fetch, level, WHOLE - share, sums) ||
        (share && !add_level(fetch, level + 1, share, sums)))
        return false;
    for (unsigned i = 0; i < CHANNELS; i++)
        words[i] = finish_blended(fetch->texture, sums[i]);
    return true;
}

bool sampler_gather(const Fetch *fetch, unsigned channel, uint32_t words[CHANNELS]) {
    static const unsigned corners[CHANNELS] = {2, 3, 1, 0};
    Image image = image_of(fetch, 0);
    Span spans[AXES];
    find_spans(&image, true, spans);
    for (unsigned i = 0; i < CHANNELS; i++) {
        uint32_t texel[CHANNELS];
        if (!read_corner(&image, spans, corners[i], texel))
            return false;
        words[i] = is_normalised(fetch->texture)
                       ? finish_blended(fetch->texture, (int32_t)texel[channel])
                       : texel[channel];
    }
    return true;
}

bool sampler_pick(const Fetch *fetch, const int64_t place[AXES], uint32_t words[CHANNELS]) {
    Image image = image_of(fetch, 0);
    memset(words, 0, CHANNELS * sizeof *words);
    for (unsigned axis = 0; axis < AXES; axis++)
        if (place[axis] < 0 || place[axis] >= image.sides[axis])
            return true;
    if (!read_texel(&image, place, words))
        return false;
    finish_plain(fetch->texture, words);
    return true;
}

float sampler_level_of(const Fetch *fetch, const float along_x[AXES], const float along_y[AXES]) {
    Image image = image_of(fetch, 0);
    float x = 0, y = 0;
    for (unsigned axis = 0; axis < image.axes; axis++) {
        x = hypotf(x, along_x[axis] * (float)image.sides[axis]);
        y = hypotf(y, along_y[axis] * (float)image.sides[axis]);
    }
    return log2f(fmaxf(x, y));
}
