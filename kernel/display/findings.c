#include "kernel/display/findings.h"

#include <inttypes.h>

#include "kernel/display/hazards.h"
#include "runtime/shared/text.h"

// Arrays

static int64_t divide_down(int64_t value, uint64_t divisor) {
    return value / (int64_t)divisor - (value % (int64_t)divisor < 0);
}

// Only the slowest axis is let out of its range.
static void append_indices(GString *text, const NamedArray *array, int64_t element) {
    int64_t indices[ALLOCATION_MAX_RANK] = {0};
    for (int step = 0; step < array->rank; step++) {
        int axis = array->column_major ? step : array->rank - 1 - step;
        uint64_t extent = MAX(array->shape[axis], 1);
        int64_t rest = step + 1 < array->rank ? divide_down(element, extent) : 0;
        indices[axis] = (int64_t)((uint64_t)element - (uint64_t)rest * extent);
        element = rest;
    }
    for (int axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "[%" PRId64 "]", indices[axis]);
}

static char *name_element(const NamedArray *array, int64_t offset) {
    int64_t element = divide_down(offset, MAX(array->element_bytes, 1));
    if (!*array->name)
        return g_strdup_printf("element %" PRId64 " of %s", element, array->label);
    GString *text = g_string_new(array->name);
    if (element || !array->is_scalar)
        append_indices(text, array, element);
    return g_string_free(text, false);
}

static void append_declaration(GString *text, const NamedArray *array) {
    if (!*array->name) {
        uint64_t count = array->bytes / array->element_bytes;
        g_string_append_printf(text, "its %" PRIu64 " element%s", count, text_plural(count));
        return;
    }
    g_string_append_printf(text, "%s%s%s%s", array->qualifier, array->type, *array->type ? " " : "",
                           array->name);
    for (int axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "[%" PRIu64 "]", array->shape[axis]);
}

static void append_hints(GString *text, const NamedArray *array, int64_t element) {
    enum { PLAUSIBLE_STEP_BACK = 1 << 20 };
    const char *name = *array->name ? array->name : "element ";
    if (element <= UINT32_MAX && element > UINT32_MAX - PLAUSIBLE_STEP_BACK)
        g_string_append_printf(text, " (%s[%d], with an unsigned index)", name, (int32_t)element);
    else if (array->rank > 1 && *array->name)
        g_string_append_printf(text, " (%s[%" PRId64 "] as a flat index)", name, element);
}

static char *name_overrun(const NamedArray *array, int64_t offset, uint64_t bytes) {
    int64_t count = (int64_t)(array->bytes / array->element_bytes);
    int64_t element = divide_down(offset, array->element_bytes);
    // A wide access that starts inside is blamed for the first element that is not.
    bool straddles = element >= 0 && element < count;
    int64_t blamed = straddles ? count : element;
    uint64_t beyond = blamed < 0 ? -(uint64_t)blamed : (uint64_t)(blamed - count) + 1;
    g_autofree char *name = name_element(array, straddles ? (int64_t)array->bytes : offset);
    GString *text = g_string_new(name);
    g_string_append_printf(text, ", %" PRIu64 " element%s %s of ", beyond, text_plural(beyond),
                           blamed < 0 ? "before the start" : "past the end");
    append_declaration(text, array);
    append_hints(text, array, blamed);
    if (straddles) {
        g_autofree char *start = name_element(array, offset);
        g_string_append_printf(text, ", in an access of %" PRIu64 " bytes from %s", bytes, start);
    }
    return g_string_free(text, false);
}

static char *name_within(const NamedArray *array, int64_t offset, uint64_t bytes,
                         uint64_t alignment) {
    if (offset < 0 || (uint64_t)offset + bytes > array->bytes)
        return name_overrun(array, offset, bytes);
    g_autofree char *element = name_element(array, offset);
    return g_strdup_printf("%s, which is misaligned: it is at byte %" PRId64
                           ", and this access needs an address that is a multiple of %" PRIu64,
                           element, offset, alignment);
}

// All that follows "reads" or "writes".
static char *name_spot(const Spot *spot) {
    g_autofree char *element =
        spot->kind <= SPOT_OTHER_DEVICE ? name_element(&spot->array, spot->offset) : NULL;
    uint64_t address = spot->address;
    bool is_misaligned = spot->alignment > 1 && address % spot->alignment;
    switch (spot->kind) {
    case SPOT_ELEMENT:
        break;
    case SPOT_OUTSIDE_OR_MISALIGNED:
        return name_within(&spot->array, spot->offset, spot->bytes, spot->alignment);
    case SPOT_FREED:
        return g_strdup_printf("%s, which was freed%s%s", element, *spot->freed_at ? " at " : "",
                               spot->freed_at);
    case SPOT_OTHER_DEVICE:
        return g_strdup_printf("%s, which is on device %d, from device %d without peer access",
                               element, spot->device, spot->from_device);
    case SPOT_UNNAMED:
        return g_strdup_printf("the memory at 0x%" PRIx64, address);
    case SPOT_HOST:
        return *spot->array.name ? g_strdup_printf("%s, which is in host memory", spot->array.name)
                                 : g_strdup_printf("host memory at 0x%" PRIx64, address);
    case SPOT_NULL:
        return g_strdup_printf("through a null pointer, at byte %" PRId64, (int64_t)address);
    case SPOT_WILD:
        return g_strdup_printf("at 0x%" PRIx64 ", which is %s", address,
                               is_misaligned
                                   ? "misaligned and in no array"
                                   : "in no array: the pointer is wild, or its memory was freed");
    case SPOT_BLOCK_MEMORY: {
        g_autofree char *fault =
            is_misaligned ? g_strdup_printf("misaligned for %" PRIu64 " bytes", spot->alignment)
                          : g_strdup("outside it");
        return g_strdup_printf("byte %" PRId64 " of the block's shared memory, which is %s",
                               (int64_t)address, fault);
    }
    case SPOT_MISALIGNED_LOCAL:
    case SPOT_MISALIGNED_CONSTANT:
        return g_strdup_printf("%" PRIu64 " bytes of %s memory at a misaligned address",
                               spot->bytes,
                               spot->kind == SPOT_MISALIGNED_LOCAL ? "local" : "constant");
    case SPOT_ABSENT_BLOCK:
        return g_strdup_printf("the shared memory of block %" PRIu64
                               " of its cluster, which has no such block",
                               address);
    }
    return g_steal_pointer(&element);
}

// Reports

// The slip that most often leads to such an access, or NULL.
static const char *find_slip(const Finding *finding) {
    enum { FAR_ELEMENTS = 1 << 24 };
    const Spot *spot = &finding->spot;
    const NamedArray *array = &spot->array;
    if (spot->kind == SPOT_HOST)
        return "A kernel cannot reach ordinary host memory: pass it an array from cudaMalloc, "
               "filled with cudaMemcpy, or one from cudaMallocManaged.";
    if (spot->kind != SPOT_OUTSIDE_OR_MISALIGNED)
        return NULL;
    uint64_t count = array->bytes / array->element_bytes;
    int64_t element = divide_down(spot->offset, array->element_bytes);
    bool is_dynamic = g_str_has_prefix(array->qualifier, "extern");
    if (is_dynamic && !array->bytes)
        return "The launch gives it no size: write <<<grid, block, bytes>>>.";
    if (element >= INT32_MIN && element < (count > INT32_MAX ? 0 : -FAR_ELEMENTS))
        return "An int index wraps round past 2,147,483,647: work it out in size_t.";
    if ((is_dynamic || !*array->qualifier) && element == (int64_t)count &&
        finding->is_count_whole && count + finding->thread_count == array->bytes)
        return "It has as many bytes as the kernel uses elements: its size lacks a `* sizeof`.";
    return is_dynamic && element >= (int64_t)count
               ? "Its size is the launch's third argument, which counts bytes."
               : NULL;
}

static void add_fault(const FindingReport *report, const Finding *finding, const char *kernel,
                      Error *err) {
    g_autofree char *spot = finding->kind == FINDING_ACCESS ? name_spot(&finding->spot) : NULL;
    g_autofree char *deed =
        spot
            ? g_strdup_printf("%s %s", finding->first.deed == DEED_READS ? "reads" : "writes", spot)
        : finding->kind == FINDING_TRAP ? g_strdup("stops at a trap")
        : finding->text                 ? g_strdup_printf("fails assert(%s)", finding->text)
                                        : g_strdup("fails an assert");
    ErrorKind kind = spot                            ? ERROR_INVALID_ACCESS
                     : finding->kind == FINDING_TRAP ? ERROR_CUDA
                                                     : ERROR_DEVICE_ASSERT;
    const char *launched_at = err->kind ? NULL : report->launched_at;
    if (err->kind)
        error_add_line(err, "%s also %s", kernel, deed);
    else
        error_set(err, kind, "%s %s", kernel, deed);
    g_autofree char *count = g_strdup_printf(
        "%s%" PRIu64 " thread%s in all%s%s", finding->is_count_whole ? "" : "at least ",
        finding->thread_count, text_plural(finding->thread_count),
        launched_at ? "; launched at " : "", launched_at ? launched_at : "");
    g_autofree char *thread = text_thread(finding->first.thread, finding->first.block);
    if (*finding->first.place)
        error_add_line(err, "  %s", finding->first.place);
    error_add_line(err, "  %s; %s", thread, count);
    if (spot && finding == report->findings.at && find_slip(finding))
        error_add_line(err, "  %s", find_slip(finding));
}

static void add_finding(const FindingReport *report, const Finding *finding, const char *kernel,
                        Error *err) {
    if (finding->kind < FINDING_UNCHECKED_ACCESS) {
        add_fault(report, finding, kernel, err);
        return;
    }
    g_autofree char *spot = name_spot(&finding->spot);
    g_autofree char *words = finding->kind == FINDING_UNCHECKED_ACCESS
                                 ? g_strdup_printf("%s %s", finding->text, spot)
                                 : hazards_word(report, finding, kernel, spot);
    error_set(err,
              finding->kind == FINDING_UNCHECKED_ACCESS ? ERROR_INVALID_ACCESS
                                                        : finding_error(finding->kind),
              "%s", words);
}

char *findings_word_warning(const FindingReport *report) {
    Error err = {0};
    findings_word(report, &err);
    g_autofree char *words = err.message;
    bool is_calm = !err.kind || report->findings.at->kind == FINDING_WARP_RACE;
    return g_strdup_printf("%s: %s\n", is_calm ? "Warning" : error_name(err.kind),
                           words ? words : "");
}

void findings_word(const FindingReport *report, Error *err) {
    g_autofree char *kernel = text_symbol_title(report->kernel ? report->kernel : "");
    error_clear(err);
    LIST_EACH (Finding, finding, report->findings)
        add_finding(report, finding, kernel, err);
    if (report->omitted)
        error_add_line(err, "  There are faults on %u more line%s.", report->omitted,
                       text_plural(report->omitted));
}
