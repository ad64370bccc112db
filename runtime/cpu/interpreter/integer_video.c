// The video instructions: arithmetic on the words, halves or bytes of registers.
//
//   vadd.dtype.atype.btype{.sat}{.add|.min|.max}  d{.b1}, a{.h0}, b{.b3}{, c}
//   vadd4.dtype.atype.btype{.sat}{.add}           d{.b310}, a{.b3210}, b{.b7654}, c
#include "runtime/cpu/interpreter/integer_forms.h"

typedef enum { ADD, LEAST, MOST, SUB, ABSDIFF, AVRG, SHL, SHR, SET, MAD, NO_OPERATION } Operation;
static const char *const operations[] = {
    [ADD] = "add",   [LEAST] = "min", [MOST] = "max", [SUB] = "sub", [ABSDIFF] = "absdiff",
    [AVRG] = "avrg", [SHL] = "shl",   [SHR] = "shr",  [SET] = "set", [MAD] = "mad",
};

// The parts of a register that a selector names: `.b31` is 8 bits, and the digits 0x31.
typedef struct {
    u32 bits, digits, count;
    bool is_signed;
} Selector;

typedef struct {
    Operation operation, secondary;
    u32 parts; // 1, 2 or 4.
    Selector d, a, b;
    u32 written;  // A bit for each part of d.
    u32 outcomes; // For which `vset` is true: 1 for less, 2 for equal, 4 for greater.
    u32 scale;
    bool saturates, wraps, negates_product, negates_c, adds_one;
} Video;

static s64 select_part(u64 word, Selector selector, u32 part) {
    u32 index = selector.digits >> 4 * part & 0xf;
    return extend_bits(word >> (index * selector.bits % 64), selector.bits, selector.is_signed);
}

static s64 saturate(s128 value, u32 bits, bool is_signed) {
    s64 highest = (s64)low_bits(bits - is_signed), lowest = is_signed ? ~highest : 0;
    return (s64)CLAMP(value, lowest, highest);
}

static s64 operate(const Video *video, Operation operation, s64 a, s64 b) {
    u32 shift = video->wraps ? b & 31 : MIN((u32)b, 32);
    switch (operation) {
    case ADD:
        return a + b;
    case LEAST:
        return MIN(a, b);
    case MOST:
        return MAX(a, b);
    case SUB:
        return a - b;
    case ABSDIFF:
        return ABS(a - b);
    case AVRG:
        return (a + b + (a + b >= 0)) >> 1;
    case SHL:
        return extend_bits((u64)a << shift, 34, true); // The width of the hardware's result.
    case SHR:
        return a >> shift;
    default:
        return video->outcomes >> (1 + (a > b) - (a < b)) & 1;
    }
}

static s64 compute_part(const Video *video, s64 a, s64 b) {
    s64 result = operate(video, video->operation, a, b);
    return video->saturates ? saturate(result, video->d.bits, video->d.is_signed) : result;
}

static u32 merge(u32 into, s64 part, u32 index, u32 bits) {
    u32 shift = index * bits % 32;
    u64 mask = low_bits(bits) << shift;
    return (u32)((into & ~mask) | ((u64)part << shift & mask));
}

static u32 compute_scalar(const Video *video, u32 a, u32 b, u32 c) {
    s64 result = compute_part(video, select_part(a, video->a, 0), select_part(b, video->b, 0));
    if (video->secondary != NO_OPERATION)
        return (u32)operate(video, video->secondary, result,
                            extend_bits(c, 32, video->d.is_signed));
    return merge(c, result, video->d.digits, video->d.bits);
}

static u32 compute_parts(const Video *video, u32 a, u32 b, u32 c) {
    u64 both = (u64)b << 32 | a;
    for (u32 i = 0; i < video->parts; i++) {
        if (!(video->written >> i & 1))
            continue;
        s64 part =
            compute_part(video, select_part(both, video->a, i), select_part(both, video->b, i));
        c = video->secondary == ADD ? c + (u32)part : merge(c, part, i, video->d.bits);
    }
    return c;
}

static u32 compute_mad(const Video *video, u32 a, u32 b, u32 c) {
    bool is_signed =
        video->a.is_signed || video->b.is_signed || video->negates_product || video->negates_c;
    s128 product = (s128)select_part(a, video->a, 0) * select_part(b, video->b, 0);
    s64 addend = extend_bits(c, 32, is_signed);
    s128 sum = (video->negates_product ? -product : product) +
               (video->negates_c ? -addend : addend) + video->adds_one;
    sum >>= video->scale;
    return video->saturates ? (u32)saturate(sum, 32, is_signed) : (u32)sum;
}

SCALAR_HANDLER(run_scalar, u32, u32, u32, u32, compute_scalar(op->data, a, b, c))
SCALAR_HANDLER(run_parts, u32, u32, u32, u32, compute_parts(op->data, a, b, c))
SCALAR_HANDLER(run_mad, u32, u32, u32, u32, compute_mad(op->data, a, b, c))

static Selector read_selector(const PtxOperand *operand, PtxType type, u32 parts, u32 usual) {
    Selector selector = {32 / parts, usual, parts, type == PTX_S32};
    const char *dot = operand->kind == PTX_REGISTER ? strrchr(operand->name, '.') : NULL;
    if (dot && dot[1]) {
        selector.bits = dot[1] == 'b' ? 8 : 16;
        selector.digits = (u32)g_ascii_strtoull(dot + 2, NULL, 16);
        selector.count = (u32)MIN(strlen(dot + 2), parts);
    }
    return selector;
}

// False if the target's selector names a part that is not there.
static bool read_selectors(Decoder *decoder, const PtxInstruction *instruction, Video *video) {
    static const u32 parts_of_a[] = {[2] = 0x10, [4] = 0x3210};
    static const u32 parts_of_b[] = {[2] = 0x32, [4] = 0x7654};
    const PtxType *types = instruction->types, *sources = types + (video->operation != SET);
    u32 parts = video->parts;
    video->d = read_selector(decoder_operand(decoder, 0), types[0], parts, parts_of_a[parts]);
    video->a = read_selector(decoder_operand(decoder, 1), sources[0], parts, parts_of_a[parts]);
    video->b = read_selector(decoder_operand(decoder, 2), sources[1], parts, parts_of_b[parts]);
    for (u32 i = 0; i < video->d.count; i++)
        video->written |= 1U << (video->d.digits >> 4 * i & 0xf);
    return video->d.bits > 0 && video->written >> (32 / video->d.bits) == 0;
}

static Video read_modifiers(const PtxInstruction *instruction) {
    static const char *const by_outcomes[] = {"lt", "eq", "le", "gt", "ne", "ge", NULL};
    static const char *const secondaries[] = {[ADD] = "add", [LEAST] = "min", [MOST] = "max", NULL};
    int secondary = ptx_choice(instruction, secondaries);
    char last = instruction->opcode[strlen(instruction->opcode) - 1];
    Video video = {
        .secondary = secondary < 0 ? NO_OPERATION : (Operation)secondary,
        .parts = g_ascii_isdigit(last) ? (u32)(last - '0') : 1,
        .outcomes = (u32)(ptx_choice(instruction, by_outcomes) + 1),
        .scale = 7 * ptx_has(instruction, "shr7") + 15 * ptx_has(instruction, "shr15"),
        .saturates = ptx_has(instruction, "sat"),
        .wraps = ptx_has(instruction, "wrap"),
        .adds_one = ptx_has(instruction, "po"),
    };
    while (!g_str_has_prefix(instruction->opcode + 1, operations[video.operation]))
        video.operation++;
    return video;
}

static bool decode_video(Decoder *decoder, const PtxInstruction *instruction) {
    Video video = read_modifiers(instruction);
    if (!read_selectors(decoder, instruction, &video))
        return false;
    // Whatever the manual says, a GPU lets a sum of unsigned words wrap.
    if (video.operation == ADD && video.d.bits == 32 && !video.d.is_signed && !video.a.is_signed &&
        !video.b.is_signed && video.a.bits == 32 && video.b.bits == 32)
        video.saturates = false;
    Op op = {.run = video.operation == MAD ? run_mad : video.parts > 1 ? run_parts : run_scalar};
    for (size_t i = 1; i < CLAMP(instruction->operand_count, 3, 4); i++) {
        PtxOperand source = *decoder_operand(decoder, i);
        if (source.negated)
            *(i == 3 ? &video.negates_c : &video.negates_product) ^= true;
        source.negated = false;
        op.slots[i] = decoder_source(decoder, &source, PTX_B32);
    }
    op.slots[0] = decoder_target_at(decoder, 0, PTX_B32);
    op.data = decoder_keep(decoder, &video, sizeof video);
    return decoder_emit(decoder, op);
}

const InstructionRow video_instructions[] = {
    {"vadd", decode_video},     {"vadd2", decode_video},     {"vadd4", decode_video},
    {"vsub", decode_video},     {"vsub2", decode_video},     {"vsub4", decode_video},
    {"vabsdiff", decode_video}, {"vabsdiff2", decode_video}, {"vabsdiff4", decode_video},
    {"vmin", decode_video},     {"vmin2", decode_video},     {"vmin4", decode_video},
    {"vmax", decode_video},     {"vmax2", decode_video},     {"vmax4", decode_video},
    {"vset", decode_video},     {"vset2", decode_video},     {"vset4", decode_video},
    {"vavrg2", decode_video},   {"vavrg4", decode_video},    {"vshl", decode_video},
    {"vshr", decode_video},     {"vmad", decode_video},      {0},
};
