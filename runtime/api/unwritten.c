#include "runtime/api/unwritten.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/check/spots.h"
#include "runtime/check/warnings.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { RANK = ALLOCATION_MAX_RANK };

// Searching

enum { BOXES_TO_JOIN = 4 }; // So many runs in each row still become whole columns.

typedef struct {
    uint64_t begin[RANK], end[RANK];
} Box;

typedef struct {
    Unwritten *found;
    const GArray *gaps;
    // By level, from the axis with the shortest stride to that with the longest.
    int axes[RANK];
    uint64_t counts[RANK], spans[RANK]; // Of the elements at one place of the axis.
} Search;

// NULL if there is none.
static const Stretch *first_gap_past(const GArray *gaps, uint64_t address) {
    guint low = written_first_gap_past(gaps, address);
    return low < gaps->len ? &g_array_index(gaps, Stretch, low) : NULL;
}

bool unwritten_holds(const GArray *gaps, uint64_t address) {
    const Stretch *gap = gaps ? first_gap_past(gaps, address) : NULL;
    return gap && gap->begin <= address;
}

// False unless the two make one box.
static bool join(Box *into, const Box *box) {
    int differing = 0, axis = 0;
    for (int i = 0; i < RANK; i++) {
        if (into->begin[i] != box->begin[i] || into->end[i] != box->end[i]) {
            differing++;
            axis = i;
        }
    }
    if (differing != 1 ||
        (into->end[axis] != box->begin[axis] && into->begin[axis] != box->end[axis]))
        return false;
    into->begin[axis] = MIN(into->begin[axis], box->begin[axis]);
    into->end[axis] = MAX(into->end[axis], box->end[axis]);
    return true;
}

static void add(Unwritten *found, Stretch bytes, const Box *box, uint64_t count) {
    if (!found->count) {
        found->stretches = g_array_new(false, false, sizeof bytes);
        found->boxes = g_array_new(false, false, sizeof *box);
    }
    found->count += count;
    g_array_append_val(found->stretches, bytes);
    for (guint back = 1; back <= MIN(found->boxes->len, BOXES_TO_JOIN); back++)
        if (join(&g_array_index(found->boxes, Box, found->boxes->len - back), box))
            return;
    g_array_append_vals(found->boxes, box, 1);
}

// Places count from the lowest address, which is `low`. It steps from gap to gap, and looks inside
// only those places that a gap covers in part.
static void search_axis(const Search *search, int level, uint64_t low, Box box) {
    int axis = search->axes[level];
    int64_t stride = search->found->lattice.stride_bytes[axis];
    uint64_t length = search->found->lattice.extents[axis];
    uint64_t step = MAX((uint64_t)ABS(stride), 1), span = search->spans[level];
    for (uint64_t place = 0, end; place < length; place = end) {
        uint64_t at = low + place * step;
        const Stretch *gap = first_gap_past(search->gaps, at);
        if (!gap)
            return;
        if (gap->begin >= at + span) {
            end = (gap->begin - span - low) / step + 1;
            continue;
        }
        bool is_covered = gap->begin <= at && at + span <= gap->end;
        end = is_covered ? MIN((gap->end - span - low) / step + 1, length) : place + 1;
        box.begin[axis] = stride < 0 ? length - end : place;
        box.end[axis] = box.begin[axis] + end - place;
        if (is_covered)
            add(search->found, (Stretch){at, low + (end - 1) * step + span}, &box,
                (end - place) * search->counts[level]);
        else if (level > 0)
            search_axis(search, level - 1, at, box);
    }
}

static int by_stride(const void *left, const void *right, void *strides) {
    return compare_numbers(ABS(((int64_t *)strides)[*(const int *)left]),
                           ABS(((int64_t *)strides)[*(const int *)right]));
}

Unwritten unwritten_among(const Lattice *lattice, const GArray *gaps) {
    Unwritten found = {.lattice = *lattice};
    Search search = {.found = &found, .gaps = gaps};
    Box whole = {0};
    for (int axis = 0; axis < RANK; axis++) {
        search.axes[axis] = axis;
        whole.end[axis] = axis < lattice->rank ? lattice->extents[axis] : 1;
        found.lattice.extents[axis] = whole.end[axis];
    }
    qsort_r(search.axes, RANK, sizeof *search.axes, by_stride, found.lattice.stride_bytes);
    uint64_t low = lattice->base, count = 1, span = lattice->element_bytes;
    for (int level = 0; level < RANK; level++) {
        int axis = search.axes[level];
        uint64_t reach = (whole.end[axis] - 1) * (uint64_t)ABS(lattice->stride_bytes[axis]);
        search.counts[level] = count;
        search.spans[level] = span;
        count *= whole.end[axis];
        span += reach;
        low -= lattice->stride_bytes[axis] < 0 ? reach : 0;
    }
    if (gaps && count && lattice->element_bytes)
        search_axis(&search, RANK - 1, low, whole);
    return found;
}

Unwritten unwritten_find(const Lattice *lattice) {
    g_autoptr(GArray) gaps =
        warnings_are_on() && written_has_any_gaps()
            ? written_list_gaps(memory_find(lattice->base), (Stretch){0, UINT64_MAX})
            : NULL;
    return unwritten_among(lattice, gaps);
}

void unwritten_clear(Unwritten *unwritten) {
    g_clear_pointer(&unwritten->stretches, g_array_unref);
    g_clear_pointer(&unwritten->boxes, g_array_unref);
}

// Words

enum { BOXES_SHOWN = 3 };

static void append_box(GString *text, const Box *box, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        g_string_append_printf(text, "%s%" PRIu64, axis ? ", " : "[", box->begin[axis]);
        if (box->end[axis] > box->begin[axis] + 1)
            g_string_append_printf(text, ":%" PRIu64, box->end[axis]);
    }
    g_string_append(text, rank ? "]" : "");
}

// With a `unit`, it is "bytes [3:10] of c" in place of "c[3:10]".
static char *describe(const Unwritten *unwritten, const char *label, const char *unit) {
    GString *text = g_string_new(unit);
    guint count = unwritten->boxes->len, shown = MIN(count, BOXES_SHOWN);
    for (guint i = 0; i < shown; i++) {
        g_string_append(text, i == 0 ? "" : i == count - 1 ? " and " : ", ");
        g_string_append(text, unit ? "" : label);
        append_box(text, &g_array_index(unwritten->boxes, Box, i), unwritten->lattice.rank);
    }
    if (count > shown)
        g_string_append_printf(text, " and %u more stretch%s", count - shown,
                               count - shown > 1 ? "es" : "");
    if (unit)
        g_string_append_printf(text, " of %s", label);
    g_string_append_printf(text, " %s never written", count > 1 || unit ? "were" : "was");
    return g_string_free(text, false);
}

char *unwritten_describe(const Unwritten *unwritten, const char *label) {
    // An index can follow `m[:, 2]`, but not `c + 4`.
    bool takes_index = !unwritten->lattice.rank || strcspn(label, " +-*&") >= strcspn(label, "[");
    return describe(unwritten, label, takes_index ? NULL : "elements ");
}

static const char *suggest_cause(const Unwritten *unwritten) {
    uint64_t count = 1;
    bool are_last = true;
    for (int axis = 0; axis < RANK; axis++)
        count *= unwritten->lattice.extents[axis];
    ARRAY_EACH (const Box, box, unwritten->boxes) {
        bool is_last = false;
        for (int axis = 0; axis < RANK; axis++)
            is_last |= box->begin[axis] > 0 && box->end[axis] == unwritten->lattice.extents[axis];
        are_last &= is_last;
    }
    if (unwritten->count == count)
        return "cudaMalloc leaves memory unset. Was the kernel launched, and with this array?";
    if (are_last)
        return "Is a grid rounded down, or a size given in elements, not bytes? To cover n takes "
               "(n + threads - 1) / threads blocks.";
    return "Check the kernel's index and bounds. If it skips these on purpose, clear the array "
           "first with cudaMemset.";
}

void unwritten_warn(const Unwritten *unwritten, const char *headline, Site site) {
    if (!warnings_is_due(ERROR_UNINITIALIZED_READ, site))
        return;
    g_autofree char *place = running_describe(site);
    warnings_give(ERROR_UNINITIALIZED_READ, site, place, headline, suggest_cause(unwritten));
}

// Copies

enum {
    GUESSED_BYTES = 4,
    SMALL_HOLE_BYTES = 64,
    PLAIN_PADDING_BYTES = 16, // Members with no alignas leave less than this between them.
    ONE_STRUCT_BYTES = 1024,
};

// NULL if there is none.
static GArray *list_copied_gaps(const Allocation *allocation, const CopySource *source) {
    bool is_dense = source->pitch == source->width;
    uint64_t rows = is_dense ? 1 : source->rows;
    uint64_t width = is_dense ? source->width * source->rows : source->width;
    GArray *gaps = NULL;
    for (uint64_t row = 0, end = 0; row < rows * source->slices; row++) {
        uint64_t at = source->start + row / rows * source->slice_pitch + row % rows * source->pitch;
        g_autoptr(GArray) more = written_list_gaps(allocation, (Stretch){MAX(at, end), at + width});
        end = MAX(end, at + width); // Slices may overlap.
        if (more)
            gaps = gaps ? g_array_append_vals(gaps, more->data, more->len) : g_array_ref(more);
    }
    return gaps;
}

// A struct never starts with padding.
static bool is_small_hole(const Stretch *gap, const CopySource *source) {
    return gap->begin > source->start && gap->end - gap->begin < SMALL_HOLE_BYTES;
}

// For memory that may hold structs of any size. Small holes are their padding if they recur, or if
// the copy may be of a single one.
static void drop_padding(GArray *gaps, const CopySource *source) {
    guint holes = 0, kept = 0;
    bool may_be_one = source->width * source->rows * source->slices <= ONE_STRUCT_BYTES;
    ARRAY_EACH (const Stretch, gap, gaps)
        holes += is_small_hole(gap, source);
    ARRAY_EACH (const Stretch, gap, gaps)
        if (!is_small_hole(gap, source) ||
            (holes == 1 && !(may_be_one && gap->end - gap->begin < PLAIN_PADDING_BYTES)))
            g_array_index(gaps, Stretch, kept++) = *gap;
    g_array_set_size(gaps, kept);
}

static uint64_t guess_element_bytes(const Allocation *allocation, const GArray *gaps) {
    uint64_t bits = allocation->size;
    ARRAY_EACH (const Stretch, gap, gaps)
        bits |= gap->begin | gap->end;
    return bits % GUESSED_BYTES ? 1 : GUESSED_BYTES;
}

// It has rows if the allocation or the copy has, and those of cudaMallocPitch lack their padding.
static Lattice lattice_of(const Allocation *allocation, const CopySource *source, uint64_t bytes) {
    Lattice lattice = {allocation->address, bytes, 1, {allocation->size / bytes}, {(int64_t)bytes}};
    uint64_t pitch = allocation->pitch ? allocation->pitch : source->pitch;
    if (!allocation->pitch && (source->rows == 1 || pitch % bytes))
        return lattice;
    lattice.rank = 2;
    lattice.extents[0] = divide_up(allocation->size, pitch);
    lattice.extents[1] = (allocation->pitch ? allocation->layout.shape[1] : pitch) / bytes;
    lattice.stride_bytes[0] = (int64_t)pitch;
    lattice.stride_bytes[1] = (int64_t)bytes;
    return lattice;
}

void unwritten_examine_copy(const Allocation *allocation, const CopySource *source) {
    if (!warnings_is_due(ERROR_UNINITIALIZED_READ, source->site) || !written_has_gaps(allocation))
        return;
    g_autoptr(GArray) gaps = list_copied_gaps(allocation, source);
    if (!gaps)
        return;
    NamedArray array = spots_in_allocation(allocation, 0, PTX_NO_TYPE, 1).array;
    if (array.element_bytes == 1)
        drop_padding(gaps, source);
    uint64_t bytes = *array.type ? array.element_bytes : guess_element_bytes(allocation, gaps);
    Lattice lattice = lattice_of(allocation, source, bytes);
    g_auto(Unwritten) found = unwritten_among(&lattice, gaps);
    if (!found.count)
        return;
    g_autofree char *what = !*array.type && bytes == 1 ? describe(&found, array.label, "bytes ")
                                                       : unwritten_describe(&found, array.label);
    g_autofree char *headline =
        g_strdup_printf("%s%s, but %s copies %s to the host", what,
                        !*array.type && bytes > 1 ? " (counting 4 bytes to an element)" : "",
                        source->call, found.count > 1 ? "those elements" : "it");
    unwritten_warn(&found, headline, source->site);
}
