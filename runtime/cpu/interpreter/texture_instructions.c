// tex and tld4, which fetch from a texture, and suld and sust, which read and write a surface.
//
//     tex words, [handle, {layer?, coordinates}] (, level | , {along x}, {along y})?
//     suld words, [handle, {layer?, coordinates}]     sust [handle, {layer?, coordinates}], words
//
// A watch decodes none of them, since on a GPU only the driver knows what a handle stands for.
#include <inttypes.h>

#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/sampler.h"

typedef struct {
    const char *name;
    unsigned axes;
    bool has_layer, is_cube;
} Geometry;

static const Geometry geometries[] = {
    {"1d", 1, false, false},  {"2d", 2, false, false}, {"3d", 3, false, false},
    {"a1d", 1, true, false},  {"a2d", 2, true, false}, {"cube", 3, false, true},
    {"acube", 3, true, true},
};

// A slot that the instruction lacks is 0.
typedef struct {
    const Geometry *geometry;
    Slot handle, layer, coordinates[AXES], level, gradients[2][AXES];
    Slot words[CHANNELS];
    size_t word_count, word_bytes;
} Operands;

static uint32_t word_in(const Warp *warp, Slot slot, unsigned lane) {
    return slot ? (uint32_t)read_lane(warp, slot, PTX_B32, lane) : 0;
}

// NULL once it has failed the launch.
static const Texture *find_object(Warp *warp, const Op *op, unsigned lane, HandleKind kind) {
    const Operands *operands = op->data;
    uint64_t handle = read_lane(warp, operands->handle, PTX_U64, lane);
    const Texture *texture = textures_find(handle, kind);
    if (texture && !texture->is_orphan)
        return texture;
    warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
              "uses the %s object 0x%" PRIx64 ", %s %s",
              kind == HANDLE_TEXTURE ? "texture" : "surface", handle,
              texture ? "whose cudaArray" : "which",
              texture ? "has been freed" : textures_absence(handle));
    return NULL;
}

// Textures

// An Op's mode, unless that is the channel to gather.
enum { FETCH_SAMPLE = CHANNELS, FETCH_PICK };

static bool fetch_lane(Fetch *fetch, uint32_t words[CHANNELS]) {
    const Operands *operands = fetch->op->data;
    const Warp *warp = fetch->warp;
    int64_t place[AXES];
    float gradients[2][AXES];
    for (unsigned axis = 0; axis < AXES; axis++) {
        uint32_t word = word_in(warp, operands->coordinates[axis], fetch->lane);
        place[axis] = (int32_t)word;
        fetch->coordinates[axis] = f32_value(word);
        for (unsigned i = 0; i < 2; i++)
            gradients[i][axis] =
                f32_value(word_in(warp, operands->gradients[i][axis], fetch->lane));
    }
    fetch->layer = word_in(warp, operands->layer, fetch->lane);
    fetch->has_level = operands->level || operands->gradients[0][0];
    fetch->level = operands->gradients[0][0]
                       ? sampler_level_of(fetch, gradients[0], gradients[1])
                       : f32_value(word_in(warp, operands->level, fetch->lane));
    unsigned mode = fetch->op->mode;
    return mode == FETCH_SAMPLE ? sampler_sample(fetch, words)
           : mode == FETCH_PICK ? sampler_pick(fetch, place, words)
                                : sampler_gather(fetch, mode, words);
}

static void run_fetch(Warp *warp, const Op *op) {
    const Operands *operands = op->data;
    EACH_LANE (lane, warp->active) {
        Fetch fetch = {warp,
                       op,
                       lane,
                       find_object(warp, op, lane, HANDLE_TEXTURE),
                       operands->geometry->axes,
                       .is_cube = operands->geometry->is_cube};
        uint32_t words[CHANNELS];
        if (!fetch.texture || !fetch_lane(&fetch, words))
            return;
        for (unsigned i = 0; i < CHANNELS; i++)
            write_lane(warp, operands->words[i], PTX_B32, lane, words[i]);
    }
}

// Surfaces

typedef enum { OUTSIDE_TRAPS, OUTSIDE_CLAMPS, OUTSIDE_IS_ZERO } Boundary;

// Gives the bytes, or NULL for none. False once it has failed the launch.
static bool find_bytes(Warp *warp, const Op *op, unsigned lane, AccessKind kind, char **bytes) {
    const Operands *operands = op->data;
    const Texture *surface = find_object(warp, op, lane, HANDLE_SURFACE);
    if (!surface)
        return false;
    const Texels *texels = &surface->texels;
    const char *verb = kind == ACCESS_READ ? "reads" : "writes";
    int64_t size = (int64_t)(operands->word_count * operands->word_bytes);
    int64_t x = (int32_t)word_in(warp, operands->coordinates[0], lane);
    int64_t y = (int32_t)word_in(warp, operands->coordinates[1], lane);
    int64_t z = operands->layer ? (int64_t)word_in(warp, operands->layer, lane)
                                : (int32_t)word_in(warp, operands->coordinates[2], lane);
    int64_t width = (int64_t)texels->pitch, height = (int64_t)MAX(texels->extent.height, 1),
            depth = (int64_t)MAX(texels->extent.depth, 1);
    if (x % size) {
        warp_fail(warp, op, lane, cudaErrorMisalignedAddress, ERROR_INVALID_ACCESS,
                  "%s %" PRId64 " bytes of a surface at x = %" PRId64
                  ", which is misaligned: a surface's x counts bytes",
                  verb, size, x);
        return false;
    }
    if (op->mode == OUTSIDE_CLAMPS) {
        x = CLAMP(x, 0, (width / size - 1) * size);
        y = CLAMP(y, 0, height - 1);
        z = CLAMP(z, 0, depth - 1);
    }
    *bytes = NULL;
    if (x >= 0 && x + size <= width && y >= 0 && y < height && z >= 0 && z < depth) {
        uint64_t address = texels->address + (uint64_t)((z * height + y) * width + x);
        *bytes =
            access_resolve(warp, op, lane, (Access){PTX_GLOBAL, kind, (size_t)size, 1}, address);
        return *bytes != NULL;
    }
    if (op->mode == OUTSIDE_TRAPS)
        warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
                  "%s at (%" PRId64 ", %" PRId64 ", %" PRId64 ") of a surface that has %" PRId64
                  " bytes x %" PRId64 " x %" PRId64,
                  verb, x, y, z, width, height, depth);
    return op->mode != OUTSIDE_TRAPS;
}

static void run_surface(Warp *warp, const Op *op) {
    const Operands *operands = op->data;
    AccessKind kind = (AccessKind)op->offset;
    size_t size = operands->word_bytes;
    PtxType type = size == sizeof(uint64_t) ? PTX_B64 : PTX_B32;
    EACH_LANE (lane, warp->active) {
        char *bytes;
        if (!find_bytes(warp, op, lane, kind, &bytes))
            return;
        for (size_t i = 0; i < operands->word_count; i++) {
            uint64_t word =
                kind == ACCESS_READ ? 0 : read_lane(warp, operands->words[i], type, lane);
            if (bytes && kind == ACCESS_WRITE)
                memcpy(bytes + i * size, &word, size);
            else if (bytes)
                memcpy(&word, bytes + i * size, size);
            if (kind == ACCESS_READ)
                write_lane(warp, operands->words[i], type, lane, word);
        }
    }
}

// Decoding

static bool decode_operands(Decoder *decoder, const PtxInstruction *instruction, bool stores,
                            PtxType coordinate_type, Operands *operands) {
    *operands = (Operands){.word_count = ptx_vector_length(instruction),
                           .word_bytes = ptx_type_bytes(instruction->types[0])};
    for (size_t i = 0; i < G_N_ELEMENTS(geometries); i++)
        if (ptx_has(instruction, geometries[i].name))
            operands->geometry = &geometries[i];
    const Geometry *geometry = operands->geometry;
    const PtxOperand *address = decoder_operand(decoder, !stores);
    if (decoder->tap || !geometry || address->item_count != 2 || operands->word_count > CHANNELS ||
        !operands->word_bytes)
        return false;
    operands->handle = decoder_source(decoder, &address->items[0], PTX_U64);
    const PtxOperand *place = &address->items[1], *words = decoder_operand(decoder, stores);
    if (geometry->has_layer)
        operands->layer = decoder_source(decoder, decoder_element(decoder, place, 0), PTX_U32);
    for (size_t axis = 0; axis < geometry->axes; axis++)
        operands->coordinates[axis] = decoder_source(
            decoder, decoder_element(decoder, place, geometry->has_layer + axis), coordinate_type);
    for (size_t i = 0; i < operands->word_count; i++)
        operands->words[i] = (stores ? decoder_source : decoder_target)(
            decoder, decoder_element(decoder, words, i), instruction->types[0]);
    return true;
}

static bool decode_fetch(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const channels[] = {"r", "g", "b", "a", NULL};
    int channel = ptx_choice(instruction, channels);
    bool has_level = ptx_has(instruction, "level"), has_gradients = ptx_has(instruction, "grad");
    bool picks = instruction->types[1] == PTX_S32;
    Operands operands;
    if (!decode_operands(decoder, instruction, false, instruction->types[1], &operands) ||
        operands.word_count != CHANNELS || operands.word_bytes != sizeof(uint32_t) ||
        instruction->operand_count != 2U + has_level + 2 * has_gradients ||
        (picks && (has_level || has_gradients)) ||
        (operands.geometry->is_cube && (picks || has_gradients)))
        return false;
    if (has_level)
        operands.level = decoder_source_at(decoder, 2, PTX_F32);
    for (size_t i = 0; has_gradients && i < 2; i++)
        for (size_t axis = 0; axis < operands.geometry->axes; axis++)
            operands.gradients[i][axis] = decoder_source(
                decoder, decoder_element(decoder, decoder_operand(decoder, 2 + i), axis), PTX_F32);
    uint32_t mode = channel >= 0 ? (uint32_t)channel : picks ? FETCH_PICK : FETCH_SAMPLE;
    return decoder_emit(decoder, (Op){run_fetch, .mode = mode,
                                      .data = decoder_keep(decoder, &operands, sizeof operands)});
}

static bool decode_surface(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const boundaries[] = {"trap", "clamp", "zero", NULL};
    bool stores = g_str_equal(instruction->opcode, "sust");
    Operands operands;
    return ptx_has(instruction, "b") &&
           decode_operands(decoder, instruction, stores, PTX_S32, &operands) &&
           decoder_emit(decoder, (Op){run_surface,
                                      .mode = (uint32_t)MAX(ptx_choice(instruction, boundaries), 0),
                                      .offset = stores ? ACCESS_WRITE : ACCESS_READ,
                                      .data = decoder_keep(decoder, &operands, sizeof operands)});
}

const InstructionRow texture_instructions[] = {
    {"tex", decode_fetch},
    {"tld4", decode_fetch},
    {"suld", decode_surface},
    {"sust", decode_surface},
    {0},
};
