// vectors.h: what native code does across lanes. Only native code includes it, as text, after
// lane_math.h and native_call.h. A value is an array over the lanes, which is read here in chunks
// as wide as the processor's vectors, so that the compiler can keep it in registers.
#pragma once

// <tgmath.h> and <immintrin.h> would take longer to read than most kernels take to compile.
#define BY_TYPE(name, a) _Generic(a, float : __builtin_##name##f, default : __builtin_##name)
#define fma(a, b, c) BY_TYPE(fma, a)(a, b, c)
#define copysign(a, b) BY_TYPE(copysign, (a) + (b))(a, b)
#define sqrt(a) BY_TYPE(sqrt, a)(a)
#define fabs(a) BY_TYPE(fabs, a)(a)
#define rint(a) BY_TYPE(rint, a)(a)
#define trunc(a) BY_TYPE(trunc, a)(a)
#define floor(a) BY_TYPE(floor, a)(a)
#define ceil(a) BY_TYPE(ceil, a)(a)
#define INFINITY __builtin_inff()

#if defined(__AVX512F__)
#define CHUNK_BYTES 64
#elif defined(__AVX2__)
#define CHUNK_BYTES 32
#else
#define CHUNK_BYTES 16
#endif
#define VECTOR(bytes) __attribute__((vector_size(bytes), aligned(1), may_alias))
#define OUT_OF_LINE __attribute__((noinline)) static
#define LIKELY(condition) __builtin_expect(condition, 1)
#define LANES_OF(type, name) _Alignas(CHUNK_BYTES) type name[LANES]

typedef u32 Chunk32 VECTOR(CHUNK_BYTES);
typedef u64 Chunk64 VECTOR(CHUNK_BYTES);
typedef int Ints VECTOR(CHUNK_BYTES);
typedef long long Longs VECTOR(CHUNK_BYTES);
typedef float Floats VECTOR(CHUNK_BYTES);

#define PER_CHUNK(width) (CHUNK_BYTES * 8 / (width))
#define EVERY_CHUNK(lane, width)                                                                   \
    _Pragma("GCC unroll 16") for (int lane = 0; lane < LANES; lane += PER_CHUNK(width))
#define CHUNK(width, values, lane) (*(Chunk##width *)((u##width *)(values) + (lane)))

#define FOUR(f, n) f(n), f(n + 1), f(n + 2), f(n + 3)
#define EIGHT(f, n) FOUR(f, n), FOUR(f, n + 4)
#define BY_LANE(f)                                                                                 \
    { EIGHT(f, 0), EIGHT(f, 8), EIGHT(f, 16), EIGHT(f, 24) }
#define BIT_OF(lane) 1U << (lane)
#define PLACE_IN_HALF(lane) (lane) % HALF_LANES
static const LANES_OF(u32, bits32) = BY_LANE(BIT_OF);
static const LANES_OF(u64, bits64) = BY_LANE(BIT_OF);
static const LANES_OF(u32, places32) = BY_LANE(PLACE_IN_HALF);
static const LANES_OF(u64, places64) = BY_LANE(PLACE_IN_HALF);

// Each of `truths` is all ones or zero.
LANE_HELPER Mask pack(const u32 *truths) {
    Mask mask = 0;
#if CHUNK_BYTES == 64
    EVERY_CHUNK (lane, 32)
        mask |= (Mask)__builtin_ia32_cvtd2mask512((Ints)CHUNK(32, truths, lane)) << lane;
#elif CHUNK_BYTES == 32
    EVERY_CHUNK (lane, 32)
        mask |= (Mask)__builtin_ia32_movmskps256((Floats)CHUNK(32, truths, lane)) << lane;
#else
    EVERY_LANE (lane)
        mask |= truths[lane] & bits32[lane];
#endif
    return mask;
}

LANE_HELPER bool is_zero(Longs chunk) {
#if CHUNK_BYTES == 64
    return !__builtin_ia32_cmpq512_mask(chunk, (Longs){0}, 4, 0xff);
#elif CHUNK_BYTES == 32
    return __builtin_ia32_ptestz256(chunk, chunk);
#else
    return !(chunk[0] | chunk[1]);
#endif
}

// The value of each half of a warp in its first lane, or what it would be if that were active.
typedef struct {
    u64 first[2];
    LanePattern pattern;
} Spread;

// Indices of 32 bits must not wrap inside half a warp. `lowest` is that of their type.
LANE_HELPER bool stays_in_range(u64 first, u64 step, u64 lowest) {
    return first - lowest <= UINT32_MAX - (HALF_LANES - 1) * step;
}
#define EXTEND32(value, lowest) ((u32)((value) - (u32)(lowest)) + (lowest))
#define EXTEND64(value, lowest) (value)

// `fetch` and `keep` move a value from and to a register. `spread` finds the pattern of the indices
// in `group`, which are consecutive if they go up by `step`. What is rare is out of line, and takes
// its arrays in the call, so that the caller's need never be in memory.
#define REGISTERS(width)                                                                           \
    LANE_HELPER void fetch##width(void *to, const void *from) {                                    \
        EVERY_CHUNK (lane, width)                                                                  \
            CHUNK(width, to, lane) = CHUNK(width, from, lane);                                     \
    }                                                                                              \
    LANE_HELPER Chunk##width active##width(Mask group, int lane) {                                 \
        return (Chunk##width)((CHUNK(width, bits##width, lane) & group) != 0);                     \
    }                                                                                              \
    LANE_HELPER void keep##width(void *to, const void *from, Mask group) {                         \
        if (LIKELY(group == ALL_LANES))                                                            \
            fetch##width(to, from);                                                                \
        else                                                                                       \
            EVERY_CHUNK (lane, width)                                                              \
                CHUNK(width, to, lane) ^= (CHUNK(width, to, lane) ^ CHUNK(width, from, lane)) &    \
                                          active##width(group, lane);                              \
    }                                                                                              \
    LANE_HELPER bool follows##width(const u##width *at, Mask group, u64 low, u64 high, u64 step,   \
                                    u64 lowest) {                                                  \
        Chunk##width strays = {0};                                                                 \
        EVERY_CHUNK (lane, width)                                                                  \
            strays |=                                                                              \
                ((CHUNK(width, at, lane) - CHUNK(width, places##width, lane) * (u##width)step) ^   \
                 (u##width)(lane < HALF_LANES ? low : high)) &                                     \
                active##width(group, lane);                                                        \
        return is_zero((Longs)strays) &&                                                           \
               ((width) == 64 || !step ||                                                          \
                (stays_in_range(low, step, lowest) && stays_in_range(high, step, lowest)));        \
    }                                                                                              \
    LANE_HELPER Spread spread_from##width(const u##width *at, Mask group, u64 step, u64 lowest,    \
                                          unsigned low, unsigned high) {                           \
        u64 first = EXTEND##width(at[low], lowest), second = EXTEND##width(at[high], lowest);      \
        u64 starts[2] = {first - low % HALF_LANES * step, second - high % HALF_LANES * step};      \
        if (step && follows##width(at, group, starts[0], starts[1], step, lowest))                 \
            return (Spread){{starts[0], starts[1]}, CONSECUTIVE};                                  \
        return (Spread){{first, second},                                                           \
                        follows##width(at, group, first, second, 0, lowest) ? SAME : SCATTERED};   \
    }                                                                                              \
    OUT_OF_LINE Spread spread_of_some##width(const void *at, Mask group, u64 step, u64 lowest) {   \
        Mask upper = group >> HALF_LANES << HALF_LANES;                                            \
        return spread_from##width(at, group, step, lowest, (unsigned)__builtin_ctz(group),         \
                                  (unsigned)__builtin_ctz(upper ? upper : group));                 \
    }                                                                                              \
    LANE_HELPER Spread spread##width(NativeCall *call, const u##width *at, Mask group, u64 step,   \
                                     u64 lowest) {                                                 \
        Spread of_all = spread_from##width(at, ALL_LANES, step, lowest, 0, HALF_LANES);            \
        if (LIKELY(of_all.pattern != SCATTERED) || group == ALL_LANES)                             \
            return of_all;                                                                         \
        fetch##width(call->addresses, at);                                                         \
        return spread_of_some##width(call->addresses, group, step, lowest);                        \
    }
REGISTERS(32)
REGISTERS(64)

LANE_HELPER void keep_mask(void *to, Mask mask, Mask group) {
    *(Mask *)to = (mask & group) | (*(Mask *)to & ~group);
}

// One load or store. A lane's address is `base + scale * index`, and the indices are in `wide`, or
// else in `narrow`.
typedef struct {
    NativeCall *call;
    u32 place, site;
    u64 base, scale, lowest;
    const u64 *wide;
    const u32 *narrow;
} Access;

// Whether all that `spread` covers is inside the site, and aligned. If so, `halves` are its places.
// The rotation makes a misaligned offset a huge one.
LANE_HELPER bool reach(Access access, Spread spread, u64 bytes, char *halves[2]) {
    const NativeSite *site = &access.call->sites[access.site];
    int shift = __builtin_ctzll(bytes);
    u64 low = access.base - site->begin + access.scale * spread.first[0];
    u64 high = access.base - site->begin + access.scale * spread.first[1];
    u64 starts = site->starts[spread.pattern];
    halves[0] = (char *)((u64)site->bytes + low);
    halves[1] = (char *)((u64)site->bytes + high);
    return LIKELY((low >> shift | low << (-shift & 63)) < starts) &&
           LIKELY((high >> shift | high << (-shift & 63)) < starts);
}

OUT_OF_LINE void widen_addresses(NativeCall *call, u64 base, u64 scale, u64 lowest) {
    LANES_OF(u32, indices);
    fetch32(indices, call->addresses);
    EVERY_LANE (lane)
        call->addresses[lane] = base + scale * EXTEND32(indices[lane], lowest);
}

LANE_HELPER void pass_addresses(Access access) {
    if (access.wide) {
        fetch64(access.call->addresses, access.wide);
    } else {
        fetch32(access.call->addresses, access.narrow);
        widen_addresses(access.call, access.base, access.scale, access.lowest);
    }
}

// `reach` for addresses of any pattern, which are in the call. An idle lane's element is the first.
LANE_HELPER bool reach_each(const NativeCall *call, const NativeSite *site, Mask group, u64 bytes,
                            u64 *elements) {
    int shift = __builtin_ctzll(bytes);
    Longs outside = {0};
    EVERY_CHUNK (lane, 64) {
        Chunk64 offsets = (CHUNK(64, call->addresses, lane) - site->begin) & active64(group, lane);
        CHUNK(64, elements, lane) = offsets >> shift | offsets << (-shift & 63);
        outside |= CHUNK(64, elements, lane) >= site->starts[SAME];
    }
    return is_zero(outside);
}

// Idle lanes' bytes are not written at all, since another core may own them.
LANE_HELPER void store_active(void *to, Ints words, Ints active) {
#if CHUNK_BYTES == 64
    __builtin_ia32_storedqusi512_mask(to, words, __builtin_ia32_cvtd2mask512(active));
#elif CHUNK_BYTES == 32
    __builtin_ia32_maskstored256(to, active, words);
#else
    for (int word = 0; word < PER_CHUNK(32); word++)
        if (active[word])
            ((int *)to)[word] = words[word];
#endif
}

// The slow ways, whose addresses and values are in the call. The interpreter does what lies outside
// the site.
#define SCATTERED_TRANSFERS(bits, width)                                                           \
    OUT_OF_LINE bool gather##bits(NativeCall *call, u32 place, NativeSite *site, Mask group) {     \
        LANES_OF(u64, elements);                                                                   \
        if (!reach_each(call, site, group, (bits) / 8, elements))                                  \
            return call->transfer(call, place, site, group);                                       \
        const u##bits *restrict from = (u##bits *)site->bytes;                                     \
        u##width *restrict values = (u##width *)call->values;                                      \
        EVERY_LANE (lane)                                                                          \
            values[lane] = from[elements[lane]];                                                   \
        return true;                                                                               \
    }                                                                                              \
    OUT_OF_LINE bool scatter##bits(NativeCall *call, u32 place, NativeSite *site, Mask group) {    \
        LANES_OF(u64, elements);                                                                   \
        if (!reach_each(call, site, group, (bits) / 8, elements))                                  \
            return call->transfer(call, place, site, group);                                       \
        u##bits *to = (u##bits *)site->bytes;                                                      \
        EACH_LANE (lane, group)                                                                    \
            to[elements[lane]] = (u##bits)((u##width *)call->values)[lane];                        \
        return true;                                                                               \
    }

// These are false if the launch has failed.
#define TRANSFERS(bits, width)                                                                     \
    typedef u##bits Packed##bits VECTOR(PER_CHUNK(width) * (bits) / 8);                            \
    LANE_HELPER Packed##bits *packed##bits(char *halves[2], int lane) {                            \
        return (Packed##bits *)((u##bits *)halves[lane / HALF_LANES] + lane % HALF_LANES);         \
    }                                                                                              \
    SCATTERED_TRANSFERS(bits, width)                                                               \
    LANE_HELPER bool load##bits(Access access, Spread spread, u##width *values, Mask group) {      \
        char *halves[2];                                                                           \
        Chunk##width chunks[LANES / PER_CHUNK(width)];                                             \
        if (!reach(access, spread, (bits) / 8, halves)) {                                          \
            pass_addresses(access);                                                                \
            if (!gather##bits(access.call, access.place, &access.call->sites[access.site], group)) \
                return false;                                                                      \
            EVERY_CHUNK (lane, width)                                                              \
                chunks[lane / PER_CHUNK(width)] = CHUNK(width, access.call->values, lane);         \
        } else if (spread.pattern == CONSECUTIVE) {                                                \
            EVERY_CHUNK (lane, width)                                                              \
                chunks[lane / PER_CHUNK(width)] =                                                  \
                    __builtin_convertvector(*packed##bits(halves, lane), Chunk##width);            \
        } else {                                                                                   \
            EVERY_CHUNK (lane, width)                                                              \
                chunks[lane / PER_CHUNK(width)] =                                                  \
                    (Chunk##width){0} + (u##width) * (u##bits *)halves[lane / HALF_LANES];         \
        }                                                                                          \
        EVERY_CHUNK (lane, width)                                                                  \
            CHUNK(width, values, lane) = chunks[lane / PER_CHUNK(width)];                          \
        return true;                                                                               \
    }                                                                                              \
    LANE_HELPER bool store##bits(Access access, Spread spread, const u##width *values,             \
                                 Mask group) {                                                     \
        char *halves[2];                                                                           \
        bool is_dense =                                                                            \
            reach(access, spread, (bits) / 8, halves) && spread.pattern == CONSECUTIVE;            \
        if (LIKELY(is_dense && group == ALL_LANES)) {                                              \
            EVERY_CHUNK (lane, width)                                                              \
                *packed##bits(halves, lane) =                                                      \
                    __builtin_convertvector(CHUNK(width, values, lane), Packed##bits);             \
        } else if (is_dense && (bits) == (width)) {                                                \
            EVERY_CHUNK (lane, width)                                                              \
                store_active(packed##bits(halves, lane), (Ints)CHUNK(width, values, lane),         \
                             (Ints)active##width(group, lane));                                    \
        } else {                                                                                   \
            fetch##width(access.call->values, values);                                             \
            pass_addresses(access);                                                                \
            return scatter##bits(access.call, access.place, &access.call->sites[access.site],      \
                                 group);                                                           \
        }                                                                                          \
        return true;                                                                               \
    }
typedef uint8_t u8;
TRANSFERS(8, 32)
TRANSFERS(16, 32)
TRANSFERS(32, 32)
TRANSFERS(64, 64)

// Adds `lanes` to those that wait. Returns the earlier of `place` and `limit`.
OUT_OF_LINE u32 wait_at(NativeCall *call, u32 place, Mask lanes, u32 limit) {
    WaitingLanes *waiting = call->waiting, moving = {place, lanes};
    u32 count = call->waiting_count, at = count;
    while (at > 0 && waiting[at - 1].place < place)
        at--;
    if (at > 0 && waiting[at - 1].place == place) {
        waiting[at - 1].lanes |= lanes;
    } else {
        for (call->waiting_count = count + 1; at <= count; at++) {
            WaitingLanes displaced = waiting[at];
            waiting[at] = moving;
            moving = displaced;
        }
    }
    return place < limit ? place : limit;
}

// False if the scheduler has lanes that are as far behind.
LANE_HELPER bool choose_group(NativeCall *call, u32 *place, Mask *group, u32 *limit,
                              u32 outer_limit) {
    if (*limit == outer_limit)
        return false;
    WaitingLanes first = call->waiting[--call->waiting_count];
    u32 next = call->waiting_count ? call->waiting[call->waiting_count - 1].place : outer_limit;
    *limit = next < outer_limit ? next : outer_limit;
    if (first.place == *place)
        first.lanes |= *group;
    else
        *limit = wait_at(call, *place, *group, *limit);
    *place = first.place;
    *group = first.lanes;
    return true;
}

// These two go around the code for one warp, and the second makes a NativeFunction of it. Lanes
// that get to `limit` go to `regroup`, which chooses those that are furthest behind.
#define WARP_FUNCTION(one_warp)                                                                    \
    LANE_HELPER u32 one_warp(char *registers, u32 place, Mask group, u32 outer_limit,              \
                             NativeCall *call) {                                                   \
        u32 limit = outer_limit;                                                                   \
        Mask skipping = 0;                                                                         \
    dispatch:

#define END_OF_WARP_FUNCTION(one_warp, name)                                                       \
    regroup:                                                                                       \
    if (!choose_group(call, &place, &group, &limit, outer_limit))                                  \
        return place;                                                                              \
    goto dispatch;                                                                                 \
    }                                                                                              \
    static u32 name(u32 place, Mask group, u32 limit, NativeCall *call) {                          \
        for (u32 number = call->number;; call->number = ++number) {                                \
            u32 stop = one_warp(call->files[number], place, group, limit, call);                   \
            if (stop != call->common || number >= call->last || call->waiting_count)               \
                return stop;                                                                       \
        }                                                                                          \
    }
