#include "runtime/arrays/compare/host_walk.h"

#include <math.h>

#include "runtime/arrays/batch.h"
#include "runtime/arrays/cores.h"
#include "runtime/base/running.h"
#include "runtime/shared/float_bits.h"
#include "runtime/shared/numbers.h"

// The rules never give it a NaN, and a call of libm's would keep their loops from being vectorised.
ALWAYS_INLINE double larger(double a, double b) {
    return a > b ? a : b;
}
#define fmax larger

#define ICUDA_COMPARE_FUNCTION ALWAYS_INLINE
#include "runtime/include/device/icuda/compare_rules.h"

enum {
    // The shares do not depend on the cores, so neither does the rounding of their sums.
    MOST_SHARES = 64,
    SHARE_ELEMENTS = 1 << 16,
    LONG_AXIS = 32,
};

static IcudaScalar scalar_of(IcudaReading reading, unsigned size) {
    static const IcudaScalar by_size[][9] = {
        [ICUDA_READ_BOOL] = {[1] = ICUDA_BOOL},
        [ICUDA_READ_UNSIGNED] = {[1] = ICUDA_U8, [2] = ICUDA_U16, [4] = ICUDA_U32, [8] = ICUDA_U64},
        [ICUDA_READ_SIGNED] = {[1] = ICUDA_I8, [2] = ICUDA_I16, [4] = ICUDA_I32, [8] = ICUDA_I64},
        [ICUDA_READ_F16] = {[2] = ICUDA_F16},
        [ICUDA_READ_BF16] = {[2] = ICUDA_BF16},
        [ICUDA_READ_F32] = {[4] = ICUDA_F32},
        [ICUDA_READ_F64] = {[8] = ICUDA_F64},
        [ICUDA_READ_E4M3] = {[1] = ICUDA_E4M3},
        [ICUDA_READ_E5M2] = {[1] = ICUDA_E5M2},
        [ICUDA_READ_E8M0] = {[1] = ICUDA_E8M0},
    };
    return by_size[reading][size];
}

ALWAYS_INLINE unsigned long long icuda_compare_load(unsigned long long at, unsigned size) {
    unsigned long long bits = 0;
    memcpy(&bits, (const void *)(uintptr_t)at, size);
    return bits;
}

ALWAYS_INLINE double icuda_compare_real(unsigned long long bits, IcudaReading reading) {
    if (reading == ICUDA_READ_F32)
        return f32_value((uint32_t)bits);
    unsigned size = reading == ICUDA_READ_F64 ? 8 : reading <= ICUDA_READ_BF16 ? 2 : 1;
    return (double)scalar_read(scalar_of(reading, size), &bits);
}

void host_walk_merge(IcudaTally *into, const IcudaTally *part) {
    icuda_compare_merge(into, part);
}

typedef struct {
    const IcudaCompareJob *job;
    const IcudaRun *runs;
    int axis; // Along which a strip runs.
    uint64_t strip_count, share_count;
    uint64_t *map;
    IcudaTally tallies[MOST_SHARES];
} Walk;

// Elements that follow each other along one axis, and their verdicts.
typedef struct {
    uint64_t starts[2], index[ICUDA_COMPARE_RANK], position; // Of the first.
    const IcudaCompareAxis *along;
    size_t count;
    double errors[BATCH_COUNT];
    int differs[BATCH_COUNT], has_nan[BATCH_COUNT];
} Strip;

static void place_strip(const Walk *walk, uint64_t nth, Strip *strip) {
    const IcudaCompareJob *job = walk->job;
    strip->along = &job->axes[walk->axis];
    strip->position = 0;
    strip->starts[0] = job->bases[0];
    strip->starts[1] = job->bases[1];
    memset(strip->index, 0, sizeof strip->index);
    for (int axis = 0; axis < job->rank; axis++) {
        const IcudaCompareAxis *along = &job->axes[axis];
        uint64_t step = axis == walk->axis ? BATCH_COUNT : 1,
                 places = divide_up(along->extent, step);
        uint64_t index = strip->index[axis] = nth % places * step;
        nth /= places;
        strip->position += index * along->weight;
        for (int side = 0; side < 2; side++)
            strip->starts[side] += index * (uint64_t)along->stride_bytes[side];
    }
    strip->count =
        job->rank ? MIN(strip->along->extent - strip->index[walk->axis], BATCH_COUNT) : 1;
    memset(strip->errors, 0, strip->count * sizeof *strip->errors);
    memset(strip->differs, 0, strip->count * sizeof *strip->differs);
    memset(strip->has_nan, 0, strip->count * sizeof *strip->has_nan);
}

// Judging

ALWAYS_INLINE void judge_pair(Strip *strip, size_t i, const IcudaRun *run, IcudaNumber a,
                              IcudaNumber b) {
    IcudaVerdict verdict = {strip->errors[i], strip->differs[i], strip->has_nan[i]};
    icuda_compare_numbers(run, a, b, &verdict);
    strip->errors[i] = verdict.error;
    strip->differs[i] = verdict.differs;
    strip->has_nan[i] = verdict.has_nan;
}

// Several sums side by side need not wait for each other.
VECTORISED static void measure(const double *numbers, size_t count, int side, IcudaTally *tally) {
    enum { LANES = 16 };
    double largest[LANES] = {0}, positive[LANES] = {0}, negative[LANES] = {0};
    unsigned long long finite[LANES] = {0};
    for (size_t done = 0; done < count; done += LANES) {
        for (size_t lane = 0; lane < MIN(count - done, LANES); lane++) {
            IcudaSizes sizes = {{largest[lane]}, positive[lane], negative[lane], finite[lane]};
            icuda_compare_measure(&sizes, 0, (IcudaNumber){.value = numbers[done + lane]});
            largest[lane] = sizes.largest[0];
            positive[lane] = sizes.positive;
            negative[lane] = sizes.negative;
            finite[lane] = sizes.count;
        }
    }
    for (size_t lane = 0; lane < MIN(count, LANES); lane++) {
        tally->sizes.largest[side] = larger(tally->sizes.largest[side], largest[lane]);
        tally->sizes.positive += positive[lane];
        tally->sizes.negative += negative[lane];
        tally->sizes.count += finite[lane];
    }
}

static bool has_rounded_integer(const IcudaRunSide *side, const double *numbers, size_t count) {
    if (side->reading >= ICUDA_READ_F16 || side->size < sizeof(uint64_t))
        return false;
    BatchFigures figures = batch_summarise(numbers, count);
    return larger(-figures.min, figures.max) >= 0x1p53;
}

// Judges the `nth` number of `run` in each element.
VECTORISED static void judge_numbers(Strip *strip, IcudaRun run, uint64_t nth, IcudaTally *tally) {
    double numbers[2][BATCH_COUNT];
    const long long *strides = strip->along->stride_bytes;
    size_t count = strip->count;
    bool are_exact = true;
    for (int side = 0; side < 2; side++) {
        const IcudaRunSide *kind = &run.sides[side];
        batch_read(scalar_of(kind->reading, kind->size),
                   (const char *)(strip->starts[side] + kind->offset + nth * kind->step_bytes),
                   strides[side], count, numbers[side]);
        if (kind->reading >= ICUDA_READ_F16)
            measure(numbers[side], count, side, tally);
        are_exact &= !has_rounded_integer(kind, numbers[side], count);
    }
    for (size_t i = 0; are_exact && i < count; i++)
        judge_pair(strip, i, &run, (IcudaNumber){.value = numbers[0][i]},
                   (IcudaNumber){.value = numbers[1][i]});
    for (size_t i = 0; !are_exact && i < count; i++)
        judge_pair(strip, i, &run,
                   icuda_compare_read(&run.sides[0], strip->starts[0] + i * strides[0], nth),
                   icuda_compare_read(&run.sides[1], strip->starts[1] + i * strides[1], nth));
}

// Counting

// Of the elements that differ, or of all. Errors are never negative, so their bits are in order.
ALWAYS_INLINE void keep_extreme(const Strip *strip, bool is_of_all, IcudaExtreme *kept) {
    uint64_t most = 0;
    for (size_t i = 0; i < strip->count; i++)
        most = MAX(most, choose64(is_of_all || strip->differs[i], f64_bits(strip->errors[i]), 0));
    if (most < f64_bits(kept->error) ||
        (most == f64_bits(kept->error) && kept->position <= strip->position))
        return;
    size_t at = 0;
    while (f64_bits(strip->errors[at]) != most || !(is_of_all || strip->differs[at]))
        at++;
    icuda_compare_keep(
        kept, (IcudaExtreme){f64_value(most), strip->position + at * strip->along->weight});
}

ALWAYS_INLINE unsigned count_marks(const int *marks, size_t count) {
    unsigned total = 0;
    for (size_t i = 0; i < count; i++)
        total += (unsigned)marks[i];
    return total;
}

ALWAYS_INLINE void add_to_map(const Walk *walk, const Strip *strip) {
    const IcudaCompareAxis *across = &walk->job->axes[!walk->axis], *along = strip->along;
    uint64_t start = strip->index[walk->axis], cell = start / along->cell_length;
    uint64_t *row =
        walk->map + strip->index[!walk->axis] / across->cell_length * across->cell_weight;
    for (size_t begin = 0, end; begin < strip->count; begin = end, cell++) {
        end = MIN((cell + 1) * along->cell_length - start, strip->count);
        unsigned differing = count_marks(strip->differs + begin, end - begin);
        if (differing)
            __atomic_fetch_add(row + cell * along->cell_weight, differing, __ATOMIC_RELAXED);
    }
}

VECTORISED static void add_verdicts(const Walk *walk, const Strip *strip, IcudaTally *tally) {
    keep_extreme(strip, true, &tally->largest);
    IcudaTally part = {.differing = count_marks(strip->differs, strip->count)};
    if (!part.differing)
        return;
    keep_extreme(strip, false, &tally->worst);
    part.nans = count_marks(strip->has_nan, strip->count);
    size_t first = 0, last = strip->count - 1;
    while (!strip->differs[first])
        first++;
    while (!strip->differs[last])
        last--;
    part.first = strip->position + first * strip->along->weight;
    for (int axis = 0; axis < ICUDA_COMPARE_RANK; axis++) {
        part.low[axis] = strip->index[axis] + (axis == walk->axis ? first : 0);
        part.high[axis] = strip->index[axis] + (axis == walk->axis ? last : 0);
    }
    icuda_compare_merge(tally, &part);
    if (walk->map)
        add_to_map(walk, strip);
}

static void walk_share(void *context, size_t share) {
    Walk *walk = context;
    IcudaTally tally = {0};
    Strip strip;
    uint64_t end = walk->strip_count * (share + 1) / walk->share_count;
    for (uint64_t at = walk->strip_count * share / walk->share_count;
         at < end && !running_interrupted(); at++) {
        place_strip(walk, at, &strip);
        for (const IcudaRun *run = walk->runs; run < walk->runs + walk->job->run_count; run++)
            for (uint64_t nth = 0; nth < run->count; nth++)
                judge_numbers(&strip, *run, nth, &tally);
        add_verdicts(walk, &strip, &tally);
    }
    walk->tallies[share] = tally;
}

bool host_walk(const IcudaCompareJob *job, const IcudaRun *runs, bool may_fault, IcudaTally *tally,
               uint64_t *map, Error *err) {
    Walk walk = {job, runs, .strip_count = 1};
    walk.map = map;
    for (int axis = 1; axis < job->rank && job->axes[walk.axis].extent < LONG_AXIS; axis++)
        walk.axis = job->axes[axis].extent > job->axes[walk.axis].extent ? axis : walk.axis;
    for (int axis = 0; axis < job->rank; axis++)
        walk.strip_count *= divide_up(job->axes[axis].extent, axis == walk.axis ? BATCH_COUNT : 1);
    walk.share_count = MIN(divide_up(job->count, SHARE_ELEMENTS), MOST_SHARES);
    cores_run(walk_share, &walk, walk.share_count, may_fault ? 1 : SIZE_MAX);
    for (uint64_t share = 0; share < walk.share_count; share++)
        icuda_compare_merge(tally, &walk.tallies[share]);
    return running_may_continue(err);
}
