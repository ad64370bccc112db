// Advice on one line's accesses to one array.
#include <inttypes.h>
#include <stdlib.h>

#include "kernel/display/profile/advice.h"
#include "kernel/display/profile/padding.h"

#define WASTEFUL_RATIO 1.9 // Of the cost to the ideal.
#define COLLIDING_SHARE 0.25
enum { NEAR_STRIDE_BYTES = 16, HOPELESS_RATIO = 8 };

// The distance from most lanes' addresses to the next lane's in their row of the block.
typedef struct {
    bool is_regular;
    uint64_t bytes;
} Stride;

static Stride stride_of(const WarpRequest *request, uint64_t row_threads) {
    int64_t steps[REQUEST_LANES];
    int count = 0, most = 0, last = -1;
    for (int lane = 0; lane < REQUEST_LANES; lane++) {
        if (!(request->lanes >> lane & 1))
            continue;
        if (last >= 0 && (uint64_t)last / row_threads == (uint64_t)lane / row_threads)
            steps[count++] = (int64_t)(request->addresses[lane] - request->addresses[last]);
        last = lane;
    }
    Stride stride = {0};
    for (int i = 0; i < count; i++) {
        int same = 0;
        for (int other = 0; other < count; other++)
            same += steps[other] == steps[i];
        if (same > most)
            stride.bytes = (uint64_t)llabs(steps[i]);
        most = MAX(most, same);
    }
    stride.is_regular = 2 * most >= count;
    return stride;
}

static GString *begin_text(const ProfileAccess *access) {
    static const char *const deeds[] = {
        [DEED_READS] = "reading ", [DEED_WRITES] = "writing ", [DEED_UPDATES] = "updating "};
    GString *text = g_string_new(access->text ? access->text : measures_array(access));
    if (!strchr(text->str, '['))
        g_string_prepend(text, deeds[access->deed]);
    return text;
}

static GString *word_excess(const ProfileAccess *access) {
    GString *text = begin_text(access);
    g_string_append_printf(
        text, " %s %s %ss where %s would do", access->space == MEMORY_SHARED ? "takes" : "touches",
        measures_figure(access->cost / access->requests).text, measures_unit(access),
        measures_figure(access->ideal / access->requests).text);
    return text;
}

// Global memory

// One in the other direction that is in order now, and would not be if the indices were swapped.
static const ProfileAccess *find_counterpart(const KernelProfile *kernel,
                                             const ProfileAccess *access) {
    LIST_EACH (ProfileAccess, other, kernel->accesses)
        if (other->space == MEMORY_GLOBAL && other->deed != access->deed &&
            other->requests == access->requests && other->cost < other->ideal * WASTEFUL_RATIO &&
            other->bytes == access->bytes)
            return other;
    return NULL;
}

static void word_stride(GString *text, const KernelProfile *kernel, const ProfileAccess *access,
                        uint64_t elements) {
    g_string_append_printf(text,
                           "; threadIdx.x should run along the %s index. Neighbouring threads are "
                           "%" PRIu64 " elements apart.",
                           access->array.column_major ? "first" : "last", elements);
    const ProfileAccess *other = find_counterpart(kernel, access);
    if (elements * access->array.element_bytes <= NEAR_STRIDE_BYTES)
        g_string_append(text, " If a thread uses those between as well, it can move them as one "
                              "vector, such as a float4.");
    else if (other && kernel->block[1] > 1)
        g_string_append_printf(text,
                               " If that only moves the stride to %s, pass the data through a "
                               "__shared__ tile.",
                               other->text ? other->text : measures_array(other));
}

static GString *word_sectors(const KernelProfile *kernel, const ProfileAccess *access) {
    WarpRequest worst = measures_worst(access);
    Stride stride = stride_of(&worst, MAX(kernel->block[0], 1));
    uint64_t element = MAX(access->array.element_bytes, worst.width);
    bool is_member = access->text && strstr(access->text, "].");
    GString *text = word_excess(access);
    if (!stride.is_regular)
        g_string_append(text, ", as its addresses are scattered; sort or group the work so that "
                              "neighbouring threads use neighbouring elements.");
    else if (stride.bytes <= worst.width && kernel->block[0] < REQUEST_LANES)
        g_string_append_printf(text,
                               ", as a row of the block is only %" PRIu64 " wide, and a warp spans "
                               "several; make blockDim.x 32.",
                               kernel->block[0]);
    else if (stride.bytes <= worst.width)
        g_string_append(text, ", as the warp's elements lie in short runs; let neighbouring "
                              "threads use neighbouring elements.");
    else if (is_member || stride.bytes <= element)
        g_string_append_printf(text,
                               ", as it takes %u bytes of every %" PRIu64 "; keep each member in "
                               "an array of its own.",
                               worst.width, stride.bytes);
    else
        word_stride(text, kernel, access, stride.bytes / MAX(element, 1));
    return text;
}

// Shared memory

// Its declaration could not be read.
static bool has_unknown_rows(const ProfileAccess *access) {
    return access->array.rank == 1 && access->text && strstr(access->text, "][");
}

static void word_padding(GString *text, const ProfileAccess *access, Padding padding) {
    const NamedArray *array = &access->array;
    const char *name = measures_array(access);
    if (array->rank > 1) {
        g_string_append_printf(text, "pad %s to ", name);
        for (int i = 0; i < array->rank; i++)
            g_string_append_printf(text, "[%" PRIu64 "]",
                                   array->shape[i] + (i + 1 == array->rank ? padding.added : 0));
    } else if (has_unknown_rows(access)) {
        g_string_append_printf(text, "make each row of %s longer by %" PRIu64, name, padding.added);
    } else {
        g_string_append_printf(text, "enlarge %s and keep element i at %s[i + i / %" PRIu64, name,
                               name, padding.row);
        g_string_append_printf(text, padding.added > 1 ? " * %" PRIu64 "]" : "]", padding.added);
    }
    g_string_append_printf(text, ", and it takes %s.",
                           measures_figure(padding.cost / access->requests).text);
}

// NULL for the few conflicts that chance gives to addresses from data.
static GString *word_wavefronts(const KernelProfile *kernel, const ProfileAccess *access) {
    const NamedArray *array = &access->array;
    WarpRequest worst = measures_worst(access);
    Stride stride = stride_of(&worst, MAX(kernel->block[0], 1));
    uint64_t element = MAX(array->element_bytes, 1);
    uint64_t step = stride.is_regular ? stride.bytes : 0;
    uint64_t row = array->rank > 1            ? array->shape[array->rank - 1]
                   : has_unknown_rows(access) ? step / element
                                              : MAX(step, WAVEFRONT_BYTES) / element;
    Padding padding = row > 1 ? padding_find(kernel, access, row) : (Padding){0};
    if (!padding.added && !stride.is_regular && access->cost < HOPELESS_RATIO * access->ideal)
        return NULL;
    GString *text = g_string_append(word_excess(access), ", a bank conflict; ");
    if (padding.added)
        word_padding(text, access, padding);
    if (!padding.added || array->rank == 1)
        g_string_append_printf(text, "%s let neighbouring threads use neighbouring elements.",
                               padding.added ? " Or" : "no padding was found to help, so");
    return text;
}

// The rest

static GString *word_collisions(const ProfileAccess *access) {
    GString *text = begin_text(access);
    g_string_append_printf(
        text,
        " is an atomic in which %.0f%% of lanes wait for another with the same address; combine "
        "their values first, with __shfl_down_sync%s, and let one thread update it.",
        100 * access->collisions / access->lanes,
        access->space == MEMORY_GLOBAL ? " or in __shared__ memory" : "");
    return text;
}

// printf's arguments are only written there.
static bool reads_local(const KernelProfile *kernel) {
    LIST_EACH (ProfileAccess, access, kernel->accesses)
        if (access->space == MEMORY_LOCAL && access->deed == DEED_READS)
            return true;
    return false;
}

static GString *word_local(const ProfileAccess *access) {
    GString *text = g_string_new(access->text ? access->text : "an array on this line");
    return g_string_append(text, " is in local memory, which is as slow as global; an array stays "
                                 "in registers only if each index is a constant once loops are "
                                 "unrolled.");
}

static void add(GArray *all, Advice advice, GString *text) {
    advice.text = text ? g_string_free(text, false) : NULL;
    if (text)
        g_array_append_val(all, advice);
}

void advice_on_memory(const KernelProfile *kernel, GArray *all) {
    double least = measures_totals(kernel).cost * ADVICE_LEAST_SHARE;
    // An unrolled loop may spread one mistake over many lines.
    LIST_EACH (ProfileAccess, access, kernel->accesses) {
        double of_array = 0, saving = measures_access_cost(access) - access->ideal;
        LIST_EACH (ProfileAccess, other, kernel->accesses)
            if (other->space == access->space &&
                g_str_equal(other->array.label, access->array.label))
                of_array += measures_access_cost(other) - other->ideal;
        bool is_wasteful = access->cost >= access->ideal * WASTEFUL_RATIO;
        Advice advice = {NULL, kernel, access->place, access, saving, NULL};
        if (of_array < least || saving <= 0)
            continue;
        if (access->space == MEMORY_LOCAL) {
            advice.kind = "local";
            add(all, advice, reads_local(kernel) ? word_local(access) : NULL);
        } else if (access->collisions >= access->lanes * COLLIDING_SHARE) {
            advice.kind = "atomics";
            add(all, advice, word_collisions(access));
        } else if (is_wasteful && access->space == MEMORY_SHARED) {
            advice.kind = "banks";
            add(all, advice, word_wavefronts(kernel, access));
        } else if (is_wasteful && saving > access->requests) {
            advice.kind = "coalescing";
            add(all, advice, word_sectors(kernel, access));
        }
    }
}
