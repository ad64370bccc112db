// Fetches from each kind of texture, and reads and writes each kind of surface.
#include "common.h"

#ifndef SAMPLES
#define SAMPLES 48
#endif

enum Shape { LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES, PITCHED, LINEAR, SHAPES };
enum Fetch { PLAIN, LEVEL, GRADIENT, GATHER };
enum Filling { NOISE, ONE_HOT, ONE_HOT_BEHIND, EDGES, RAMP };

struct Layout {
    const char *name;
    cudaExtent extent;
    unsigned flags;
};
static const Layout layouts[] = {
    {"1D", {13, 0, 0}, 0},
    {"2D", {11, 6, 0}, 0},
    {"3D", {5, 4, 3}, 0},
    {"1D layered", {7, 0, 3}, cudaArrayLayered},
    {"2D layered", {8, 5, 3}, cudaArrayLayered},
    {"cubemap", {4, 4, 6}, cudaArrayCubemap},
    {"cubemap layered", {4, 4, 12}, cudaArrayCubemap | cudaArrayLayered},
    {"pitched", {7, 5, 0}, 0},
    {"linear", {21, 0, 0}, 0},
};

struct Setup {
    Shape shape;
    cudaChannelFormatKind kind = cudaChannelFormatKindFloat;
    int bits = 32, channels = 1, shown = 1;
    int mode = cudaAddressModeClamp, normalised = 0, filter = 0, read = 0;
    int fetch = PLAIN, component = 0, filling = NOISE;
    int levels = 0, level_filter = 0, biased = 0;
};

template <class T> __device__ T fetch(cudaTextureObject_t t, Setup s, float4 p) {
    int layer = (int)floorf(p.w);
    if (s.fetch == GATHER)
        return s.component == 0   ? tex2Dgather<T>(t, p.x, p.y, 0)
               : s.component == 1 ? tex2Dgather<T>(t, p.x, p.y, 1)
               : s.component == 2 ? tex2Dgather<T>(t, p.x, p.y, 2)
                                  : tex2Dgather<T>(t, p.x, p.y, 3);
    if (s.fetch == GRADIENT)
        return tex2DGrad<T>(t, p.x, p.y, make_float2(p.w / 8, 0), make_float2(0, p.z / 8));
    if (s.fetch == LEVEL)
        return s.shape == LINE     ? tex1DLod<T>(t, p.x, p.w)
               : s.shape == PLANE  ? tex2DLod<T>(t, p.x, p.y, p.w)
               : s.shape == PLANES ? tex2DLayeredLod<T>(t, p.x, p.y, 1, p.w)
                                   : tex3DLod<T>(t, p.x, p.y, p.z, p.w);
    switch (s.shape) {
    case LINE: return tex1D<T>(t, p.x);
    case VOLUME: return tex3D<T>(t, p.x, p.y, p.z);
    case LINES: return tex1DLayered<T>(t, p.x, layer);
    case PLANES: return tex2DLayered<T>(t, p.x, p.y, layer);
    case CUBE: return texCubemap<T>(t, p.x, p.y, p.z);
    case CUBES: return texCubemapLayered<T>(t, p.x, p.y, p.z, layer);
    case LINEAR: return tex1Dfetch<T>(t, (int)floorf(p.x));
    default: return tex2D<T>(t, p.x, p.y);
    }
}

__global__ void sample(cudaTextureObject_t t, Setup s, const float4 *places, unsigned *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned words[4];
    if (s.read || s.kind == cudaChannelFormatKindFloat) {
        float4 value = fetch<float4>(t, s, places[i]);
        memcpy(words, &value, sizeof words);
    } else if (s.kind == cudaChannelFormatKindSigned) {
        int4 value = fetch<int4>(t, s, places[i]);
        memcpy(words, &value, sizeof words);
    } else {
        uint4 value = fetch<uint4>(t, s, places[i]);
        memcpy(words, &value, sizeof words);
    }
    for (int channel = 0; channel < s.shown; channel++)
        out[i * s.shown + channel] = words[channel];
}

static size_t some(size_t side) { return side ? side : 1; }

static unsigned element(const Setup &s, unsigned i) {
    static const unsigned edges[] = {0, 0x80000000, 1, 0x807fffff, 0x7f800000, 0x7fc00123, 0x3f800000,
                                     0x7f7fffff, 0x00800000, 0xff800000, 0x4b000001, 0x33000001};
    if (s.filling == EDGES)
        return edges[noise(i) % 12] >> (32 - s.bits) | (s.bits == 16 && i % 5 == 0);
    if (s.filling == RAMP) {
        float value = i;
        return memcpy(&i, &value, sizeof i), i;
    }
    if (s.filling != NOISE)
        return i / 4 == i % 4 + 4 * (s.filling == ONE_HOT_BEHIND) ? 0x3f800000 : 0;
    if (s.kind != cudaChannelFormatKindFloat)
        return i == 0 ? 1U << (s.bits - 1) : noise(i);
    return s.bits == 16 ? (noise(i) & 0x8fff) | 0x3000 : (noise(i) & 0x81ffffff) | 0x3e000000;
}

static char *contents(const Setup &s, unsigned first) {
    static char bytes[1 << 16];
    for (unsigned i = 0; i < sizeof bytes / 4; i++) {
        unsigned value = element(s, first + i);
        memcpy(bytes + i * s.bits / 8, &value, s.bits / 8);
    }
    return bytes;
}

static void copy(cudaArray_t array, void *host, size_t texel, cudaExtent e, cudaMemcpyKind kind) {
    cudaMemcpy3DParms p = {};
    (kind == cudaMemcpyHostToDevice ? p.dstArray : p.srcArray) = array;
    (kind == cudaMemcpyHostToDevice ? p.srcPtr : p.dstPtr) = cudaPitchedPtr{host, e.width * texel, e.width, some(e.height)};
    p.extent = {e.width, some(e.height), some(e.depth)};
    p.kind = kind;
    cudaMemcpy3D(&p);
}

// From 0 to 1 across the texture. A third lie on texels' edges and centres, and a third may be outside.
static float coordinate(unsigned i, unsigned axis, size_t side) {
    static const float odd[] = {__builtin_nanf(""), __builtin_inff(), -__builtin_inff(), 1e9f, -1e-9f, 1};
    unsigned n = noise(1000 + 4 * i + axis);
    if (i < 6 && axis == 0)
        return odd[i];
    if (i % 3 == 0)
        return (float)((int)(n % (6 * side)) - (int)(2 * side)) / (float)(2 * side);
    return i % 3 == 1 ? (n >> 8) * 0x1p-24f : (int)(n % (3 << 22) - (1 << 22)) * 0x1p-22f;
}

static float4 *places;
static unsigned *results;

static void choose_places(const Setup &s, cudaExtent e) {
    static float host[SAMPLES][4];
    size_t sides[] = {e.width, some(e.height), some(e.depth), 4};
    bool is_cube = s.shape == CUBE || s.shape == CUBES;
    for (unsigned i = 0; i < SAMPLES; i++)
        for (unsigned axis = 0; axis < 4; axis++) {
            float u = coordinate(i + 6 * is_cube, axis, sides[axis]);
            host[i][axis] = axis == 3 ? 3 * u : is_cube ? u - 0.5f : s.normalised ? u : u * sides[axis];
        }
    cudaMemcpy(places, host, sizeof host, cudaMemcpyHostToDevice);
}

static void probe(const Setup &s) {
    char name[200];
    snprintf(name, sizeof name,
             "%s %c%dx%d mode=%d normalised=%d filter=%d read=%d fetch=%d.%d filling=%d levels=%d.%d.%d",
             layouts[s.shape].name, "suf"[s.kind], s.bits, s.channels, s.mode, s.normalised, s.filter,
             s.read, s.fetch, s.component, s.filling, s.levels, s.level_filter, s.biased);
    int more = s.channels > 1 ? s.bits : 0, most = s.channels > 2 ? s.bits : 0;
    cudaChannelFormatDesc format = cudaCreateChannelDesc(s.bits, more, most, most, s.kind);
    cudaExtent e = layouts[s.shape].extent;
    if (s.filling == ONE_HOT || s.filling == ONE_HOT_BEHIND)
        e = {2, e.height ? 2U : 0, e.depth ? 2U : 0};
    else if (s.filling == RAMP)
        e.width = s.component ? 4096 : 12345;
    else if (s.levels)
        e = {16, e.height ? 8U : 0, s.shape == VOLUME ? 4 : e.depth};
    size_t texel = s.bits / 8 * s.channels;
    cudaResourceDesc r = {};
    cudaArray_t array = nullptr;
    cudaMipmappedArray_t pyramid = nullptr;
    void *memory = nullptr;
    if (s.shape >= PITCHED) {
        cudaMalloc(&memory, 1024);
        cudaMemcpy(memory, contents(s, 0), 1024, cudaMemcpyHostToDevice);
        r.resType = s.shape == LINEAR ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
        if (s.shape == LINEAR)
            r.res.linear = {memory, format, e.width * texel};
        else
            r.res.pitch2D = {memory, format, e.width, e.height, 128};
    } else if (s.levels) {
        cudaMallocMipmappedArray(&pyramid, &format, e, s.levels, layouts[s.shape].flags);
        for (int i = 0; i < s.levels; i++) {
            cudaArray_t level;
            cudaExtent own;
            cudaGetMipmappedArrayLevel(&level, pyramid, i);
            cudaArrayGetInfo(nullptr, &own, nullptr, level);
            copy(level, contents(s, 5000 * i), texel, own, cudaMemcpyHostToDevice);
        }
        r.resType = cudaResourceTypeMipmappedArray;
        r.res.mipmap.mipmap = pyramid;
    } else {
        cudaMalloc3DArray(&array, &format, e, s.fetch == GATHER ? cudaArrayTextureGather : layouts[s.shape].flags);
        copy(array, contents(s, 0), texel, e, cudaMemcpyHostToDevice);
        r.res.array.array = array;
    }
    cudaTextureDesc d = {};
    for (int axis = 0; axis < 3; axis++)
        d.addressMode[axis] = (cudaTextureAddressMode)s.mode;
    for (int channel = 0; channel < 4; channel++)
        d.borderColor[channel] = s.filling == NOISE ? 0.3f + 0.4f * channel : 0;
    d.normalizedCoords = s.normalised;
    d.filterMode = (cudaTextureFilterMode)s.filter;
    d.readMode = (cudaTextureReadMode)s.read;
    d.mipmapFilterMode = (cudaTextureFilterMode)s.level_filter;
    d.mipmapLevelBias = s.biased ? 0.75f : 0;
    d.minMipmapLevelClamp = s.biased ? 0.25f : 0;
    d.maxMipmapLevelClamp = s.biased ? 2.25f : s.levels;
    cudaTextureObject_t t;
    if (cudaError_t status = cudaCreateTextureObject(&t, &r, &d, nullptr)) {
        answer_status(name, status);
    } else {
        static unsigned host[SAMPLES * 4];
        choose_places(s, e);
        sample<<<SAMPLES / 16, 16>>>(t, s, places, results);
        cudaMemcpy(host, results, SAMPLES * s.shown * 4, cudaMemcpyDeviceToHost);
        answer(name, host, SAMPLES * s.shown * 4);
        cudaDestroyTextureObject(t);
    }
    cudaFree(memory);
    cudaFreeArray(array);
    if (pyramid)
        cudaFreeMipmappedArray(pyramid);
}

static void probe_addressing() {
    for (int shape = 0; shape < SHAPES; shape++)
        for (int choice = 0; choice < 16; choice++) {
            Setup s = {(Shape)shape};
            s.mode = choice / 4, s.normalised = choice / 2 % 2, s.filter = choice % 2;
            probe(s);
        }
}

static void probe_formats() {
    for (int kind = 0; kind < 3; kind++)
        for (int bits = kind == cudaChannelFormatKindFloat ? 16 : 8; bits <= 32; bits *= 2)
            for (int choice = 0; choice < 12; choice++) {
                Setup s = {PLANE, (cudaChannelFormatKind)kind, bits, 1 << choice / 4, 4};
                s.read = choice / 2 % 2, s.filter = choice % 2;
                s.mode = s.channels == 2 ? cudaAddressModeBorder : cudaAddressModeClamp;
                probe(s);
                if (s.channels == 2 && !s.filter)
                    s.shape = LINEAR, probe(s);
                if (s.channels == 4 && !s.filter)
                    s.fetch = GATHER, s.mode = bits / 8 % 4 + s.read, s.normalised = 1, s.component = (kind + bits / 8) % 4, probe(s);
                if (s.channels == 1 && kind == cudaChannelFormatKindFloat && !s.read)
                    s.filling = EDGES, s.shown = 1, probe(s);
            }
}

// Each channel of the result is one texel's weight.
static void probe_weights() {
    for (int choice = 0; choice < 8; choice++) {
        Setup s = {choice / 2 < 2 ? (Shape)(choice / 2) : VOLUME, cudaChannelFormatKindFloat, 32, 4, 4};
        s.filter = 1, s.normalised = choice % 2, s.mode = s.normalised ? cudaAddressModeWrap : cudaAddressModeClamp;
        s.filling = choice / 2 == 3 ? ONE_HOT_BEHIND : ONE_HOT;
        probe(s);
    }
}

// Far along a line, the precision of the coordinates shows.
static void probe_precision() {
    for (int choice = 0; choice < 12; choice++) {
        Setup s = {LINE};
        s.filling = RAMP, s.filter = choice % 2, s.component = choice / 2 % 2, s.normalised = choice >= 4;
        s.mode = choice >= 8 ? cudaAddressModeMirror : cudaAddressModeWrap;
        probe(s);
    }
}

static void probe_levels() {
    const Shape shapes[] = {LINE, PLANE, VOLUME, PLANES};
    for (Shape shape : shapes)
        for (int choice = 0; choice < 8; choice++) {
            Setup s = {shape};
            s.levels = 4, s.normalised = 1, s.fetch = LEVEL;
            s.filter = choice % 2, s.level_filter = choice / 2 % 2, s.biased = choice / 4;
            probe(s);
            if (shape == PLANE)
                s.fetch = PLAIN, probe(s), s.fetch = GRADIENT, probe(s);
        }
}

// Each thread has a place of its own, some of them outside. It reads there, and then writes.
template <class T, cudaSurfaceBoundaryMode MODE>
__global__ void touch(cudaSurfaceObject_t s, Shape shape, T *out, bool writes) {
    int i = threadIdx.x, x = (i * 5 % 16 - 2) * (int)sizeof(T), y = i * 3 % 8 - 1, z = i % 5 - 1;
    T &v = out[i];
    switch (shape) {
    case LINE: writes ? surf1Dwrite(out[15 - i], s, x, MODE) : surf1Dread(&v, s, x, MODE); break;
    case PLANE: writes ? surf2Dwrite(out[15 - i], s, x, y, MODE) : surf2Dread(&v, s, x, y, MODE); break;
    case VOLUME: writes ? surf3Dwrite(out[15 - i], s, x, y, z, MODE) : surf3Dread(&v, s, x, y, z, MODE); break;
    case LINES: writes ? surf1DLayeredwrite(out[15 - i], s, x, z, MODE) : surf1DLayeredread(&v, s, x, z, MODE); break;
    case PLANES: writes ? surf2DLayeredwrite(out[15 - i], s, x, y, z, MODE) : surf2DLayeredread(&v, s, x, y, z, MODE); break;
    default: writes ? surfCubemapwrite(out[15 - i], s, x, y, z + 1, MODE) : surfCubemapread(&v, s, x, y, z + 1, MODE);
    }
}

template <class T> static void probe_surfaces() {
    for (int shape = LINE; shape <= CUBE; shape++) {
        static char host[1 << 12];
        char name[80];
        cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
        cudaExtent e = layouts[shape].extent;
        cudaResourceDesc r = {};
        cudaSurfaceObject_t s;
        cudaMalloc3DArray(&r.res.array.array, &format, e, layouts[shape].flags | cudaArraySurfaceLoadStore);
        copy(r.res.array.array, contents({PLANE}, 0), sizeof(T), e, cudaMemcpyHostToDevice);
        cudaCreateSurfaceObject(&s, &r);
        touch<T, cudaBoundaryModeZero><<<1, 16>>>(s, (Shape)shape, (T *)results + 16, false);
        touch<T, cudaBoundaryModeClamp><<<1, 16>>>(s, (Shape)shape, (T *)results, false);
        touch<T, cudaBoundaryModeZero><<<1, 16>>>(s, (Shape)shape, (T *)results, true);
        touch<T, cudaBoundaryModeClamp><<<1, 1>>>(s, (Shape)shape, (T *)results, true);
        cudaMemcpy(host, results, 32 * sizeof(T), cudaMemcpyDeviceToHost);
        copy(r.res.array.array, host + 32 * sizeof(T), sizeof(T), e, cudaMemcpyDeviceToHost);
        snprintf(name, sizeof name, "surface %s of %zu bytes", layouts[shape].name, sizeof(T));
        answer(name, host, (32 + e.width * some(e.height) * some(e.depth)) * sizeof(T));
        cudaDestroySurfaceObject(s);
        cudaFreeArray(r.res.array.array);
    }
}

int main() {
    cudaMalloc(&places, SAMPLES * sizeof(float4));
    cudaMalloc(&results, SAMPLES * sizeof(float4));
    probe_weights();
    probe_precision();
    probe_formats();
    probe_addressing();
    probe_levels();
    probe_surfaces<unsigned char>();
    probe_surfaces<short>();
    probe_surfaces<uchar4>();
    probe_surfaces<float2>();
    probe_surfaces<float4>();
    answer_status("the end", cudaDeviceSynchronize());
}
