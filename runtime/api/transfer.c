#include "runtime/api/transfer.h"

#include <inttypes.h>

#include "runtime/api/copy_timing.h"
#include "runtime/api/host_probe.h"
#include "runtime/api/unwritten.h"
#include "runtime/base/running.h"
#include "runtime/base/variables.h"
#include "runtime/check/reachable.h"
#include "runtime/check/unawaited.h"
#include "runtime/check/written.h"
#include "runtime/launch/in_flight.h"
#include "runtime/launch/module.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/text.h"

static const Allocation *allocation_of(Region region) {
    return memory_find((uint64_t)region.start);
}

static bool is_device_only(const Allocation *allocation) {
    return allocation && !allocation_is_host_visible(allocation);
}

static bool is_empty(struct cudaExtent extent) {
    return !extent.width || !extent.height || !extent.depth;
}

// From a region's first byte to just past its last. Saturates.
static uint64_t span_bytes(Region region, struct cudaExtent extent) {
    uint64_t rows, slices, span;
    if (__builtin_mul_overflow(extent.height - 1, region.pitch, &rows) ||
        __builtin_mul_overflow(extent.depth - 1, region.slice_pitch, &slices) ||
        __builtin_add_overflow(rows, slices, &span) ||
        __builtin_add_overflow(span, extent.width, &span))
        return UINT64_MAX;
    return span;
}

static void report_overrun(const Transfer *transfer, const char *verb, const char *label,
                           uint64_t size, uint64_t offset, uint64_t span) {
    uint64_t excess = span - (size - offset);
    error_set(call_error(), ERROR_INVALID_ACCESS,
              "%s %s %" PRIu64 " byte%s from offset %" PRIu64 " of %s, %" PRIu64
              " past the end of its %" PRIu64,
              transfer->call, verb, span, text_plural(span), offset, label, excess, size);
    if (!offset && (span == size * sizeof(float) || span == size * sizeof(double)))
        error_add_line(call_error(),
                       "  Was it allocated with a count of elements? Sizes are in bytes.");
}

// On the host, only a top-level variable has bounds that are known.
static bool check_bounds(const Transfer *transfer, const char *verb, uint64_t address,
                         uint64_t span, const Allocation *allocation) {
    Variable holder = allocation ? (Variable){0} : variables_holding(address);
    if (!allocation && !holder.name)
        return true;
    uint64_t size = allocation ? allocation->size : holder.size;
    uint64_t offset = address - (allocation ? allocation->address : holder.address);
    if (span <= size - offset)
        return true;
    g_autofree char *label =
        allocation ? allocation_label(allocation) : g_strconcat("the host's ", holder.name, NULL);
    report_overrun(transfer, verb, label, size, offset, span);
    return false;
}

static void report_stray(const Transfer *transfer, const char *verb, uint64_t address) {
    const Allocation *freed = memory_find_freed(address);
    const Allocation *near = freed ? freed : memory_nearest(address);
    g_autofree char *label = near ? allocation_label(near) : NULL;
    if (freed)
        error_set(call_error(), ERROR_INVALID_ACCESS, "%s %s %s, which was freed%s%s",
                  transfer->call, verb, label, freed->freed_where[0] ? " at " : "",
                  freed->freed_where);
    else
        error_set(call_error(), ERROR_INVALID_ACCESS, "%s %s outside any device allocation%s%s",
                  transfer->call, verb, near ? "; the nearest is " : "", near ? label : "");
}

static cudaError_t check_region(const Transfer *transfer, const char *verb, Region region,
                                const Allocation *allocation) {
    uint64_t address = (uint64_t)region.start, span = span_bytes(region, transfer->extent);
    if (transfer->extent.height > 1 && region.pitch < transfer->extent.width) {
        error_set(call_error(), ERROR_CUDA, "rows of %zu bytes do not fit in a pitch of %zu",
                  transfer->extent.width, region.pitch);
        return cudaErrorInvalidPitchValue;
    }
    if (!address)
        error_set(call_error(), ERROR_CUDA, "it %s through a null pointer", verb);
    else if (!allocation && slots_contain(address))
        report_stray(transfer, verb, address);
    else if (check_bounds(transfer, verb, address, span, allocation))
        return cudaSuccess;
    return cudaErrorInvalidValue;
}

// Memory that the ledger lacks may be a library's, or the host's and registered.
static bool is_plain_host(Region region, const Allocation *allocation) {
    uint64_t address = (uint64_t)region.start;
    return !allocation && reachable_is_host(address) &&
           !reachable_find(address, &(ReachableRange){0});
}

static char *describe_side(Region region, const Allocation *allocation) {
    if (allocation) {
        g_autofree char *label = allocation_label(allocation);
        return g_strdup_printf("device memory (%s)", label);
    }
    Variable holder = variables_holding((uint64_t)region.start);
    return holder.name ? g_strdup_printf("host memory (%s)", holder.name) : g_strdup("host memory");
}

static bool belies(Region region, const Allocation *allocation, bool said_to_be_device) {
    return said_to_be_device ? is_plain_host(region, allocation) : is_device_only(allocation);
}

// CUDA leaves a wrong direction undefined. In practice it refuses a plain reversal and otherwise
// goes by the addresses, and so does this with checks off.
static cudaError_t check_direction(const Transfer *transfer, const Allocation *to,
                                   const Allocation *from) {
    static const struct {
        const char *name;
        bool from_device, to_device;
    } directions[] = {
        [cudaMemcpyHostToHost] = {"cudaMemcpyHostToHost", false, false},
        [cudaMemcpyHostToDevice] = {"cudaMemcpyHostToDevice", false, true},
        [cudaMemcpyDeviceToHost] = {"cudaMemcpyDeviceToHost", true, false},
        [cudaMemcpyDeviceToDevice] = {"cudaMemcpyDeviceToDevice", true, true},
    };
    enum cudaMemcpyKind kind = transfer->kind;
    if ((unsigned)kind >= cudaMemcpyDefault)
        return kind == cudaMemcpyDefault ? cudaSuccess : cudaErrorInvalidMemcpyDirection;
    bool bad_to = belies(transfer->to, to, directions[kind].to_device);
    bool bad_from = belies(transfer->from, from, directions[kind].from_device);
    bool is_reversed =
        bad_to && bad_from && directions[kind].to_device != directions[kind].from_device;
    if (!is_reversed && (!(bad_to || bad_from) || this_cell.check == CHECK_OFF))
        return cudaSuccess;
    g_autofree char *what =
        bad_to ? describe_side(transfer->to, to) : describe_side(transfer->from, from);
    error_set(call_error(), ERROR_INVALID_ACCESS, "%s is given %s, but its %s is %s",
              transfer->call, directions[kind].name, bad_to ? "destination" : "source", what);
    if (is_reversed) {
        g_autofree char *source = describe_side(transfer->from, from);
        g_autofree char *start = g_steal_pointer(&call_error()->message);
        error_set(call_error(), ERROR_INVALID_ACCESS,
                  "%s and its source is %s; the destination comes first", start, source);
    }
    return cudaErrorInvalidValue;
}

static cudaError_t check_fills_device(const Transfer *transfer, const Allocation *to) {
    if (!is_plain_host(transfer->to, to))
        return cudaSuccess;
    g_autofree char *what = describe_side(transfer->to, to);
    error_set(call_error(), ERROR_INVALID_ACCESS, "%s needs device memory, but is given %s",
              transfer->call, what);
    return cudaErrorInvalidValue;
}

static void *slice_start(Region region, size_t slice) {
    return (void *)((uint64_t)region.start + slice * region.slice_pitch);
}

// Only a side that the direction calls the host's: an unknown address could be a library's device
// memory.
static cudaError_t check_host_side(const Transfer *transfer, bool writes) {
    Region region = writes ? transfer->to : transfer->from;
    struct cudaExtent extent = transfer->extent;
    enum cudaMemcpyKind one_way = writes ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
    if ((transfer->kind != one_way && transfer->kind != cudaMemcpyHostToHost) ||
        allocation_of(region))
        return cudaSuccess;
    for (size_t row = 0; row < extent.height * extent.depth; row++) {
        const char *start =
            (char *)slice_start(region, row / extent.height) + row % extent.height * region.pitch;
        size_t reached = host_probe(start, extent.width, writes);
        if (reached == extent.width)
            continue;
        error_set(call_error(), ERROR_INVALID_ACCESS,
                  "%s %s %zu byte%s of host memory at %p, but only %zu can be %s there",
                  transfer->call, writes ? "writes" : "reads", extent.width,
                  text_plural(extent.width), (const void *)start, reached,
                  writes ? "written" : "read");
        return cudaErrorInvalidValue;
    }
    return cudaSuccess;
}

static cudaError_t copy_slice(const Transfer *transfer, size_t slice) {
    void *to = slice_start(transfer->to, slice), *from = slice_start(transfer->from, slice);
    struct cudaExtent extent = transfer->extent;
    if (extent.height == 1)
        return USING(transfer->stream,
                     call_device()->copy(to, from, extent.width, transfer->stream));
    return USING(transfer->stream,
                 call_device()->copy_2d(to, transfer->to.pitch, from, transfer->from.pitch,
                                        extent.width, extent.height, transfer->stream));
}

// Managed memory, and what the ledger lacks, is where the direction says that it is.
static bool is_device_side(const Transfer *transfer, const Allocation *allocation,
                           enum cudaMemcpyKind one_way) {
    if (allocation &&
        (allocation->kind != ALLOCATION_MANAGED || transfer->kind == cudaMemcpyDefault))
        return allocation->kind != ALLOCATION_PINNED;
    return transfer->kind == one_way || transfer->kind == cudaMemcpyDeviceToDevice;
}

static bool is_on_other_device(const Allocation *to, const Allocation *from) {
    int target = is_device_only(to) ? to->device : -1;
    int source = is_device_only(from) ? from->device : -1;
    int current = call_device()->current();
    return MAX(target, source) >= 0 && target != current && source != current;
}

// Only a timeline asks, since the look-up is slow.
static bool is_pageable(const Transfer *transfer, const Allocation *to, const Allocation *from) {
    return this_cell.is_profiled && transfer->async &&
           (is_plain_host(transfer->to, to) || is_plain_host(transfer->from, from));
}

static cudaError_t copy_timed(const Transfer *transfer, const Allocation *to,
                              const Allocation *from) {
    struct cudaExtent extent = transfer->extent;
    TimedCopy copy = {.from_device = is_device_side(transfer, from, cudaMemcpyDeviceToHost),
                      .to_device = is_device_side(transfer, to, cudaMemcpyHostToDevice),
                      .is_elsewhere = is_on_other_device(to, from),
                      .is_pageable = is_pageable(transfer, to, from),
                      .is_blocking =
                          !transfer->async && !(is_device_only(to) && is_device_only(from)),
                      .bytes = extent.width * extent.height * extent.depth,
                      .stream = transfer->stream};
    cudaError_t status = cudaSuccess;
    copy_timing_begin(&copy);
    for (size_t slice = 0; !status && slice < extent.depth; slice++)
        status = copy_slice(transfer, slice);
    copy_timing_end(&copy, status);
    if (!copy.is_blocking)
        in_flight_note_copy();
    return status;
}

static cudaError_t fill_slice(const Transfer *transfer, size_t slice, int byte) {
    void *to = slice_start(transfer->to, slice);
    struct cudaExtent extent = transfer->extent;
    if (extent.height == 1)
        return USING(transfer->stream,
                     call_device()->fill(to, byte, extent.width, transfer->stream));
    return USING(transfer->stream,
                 call_device()->fill_2d(to, transfer->to.pitch, byte, extent.width, extent.height,
                                        transfer->stream));
}

static cudaError_t fill_timed(const Transfer *transfer, int byte) {
    struct cudaExtent extent = transfer->extent;
    OpenSpan *span = timeline_open_span(
        (TimelineSpan){SPAN_FILL, .bytes = extent.width * extent.height * extent.depth},
        transfer->stream);
    cudaError_t status = cudaSuccess;
    for (size_t slice = 0; !status && slice < extent.depth; slice++)
        status = fill_slice(transfer, slice, byte);
    timeline_close_span(span, status);
    return status;
}

static void note_written(const Transfer *transfer, const Allocation *to) {
    for (size_t slice = 0; slice < transfer->extent.depth; slice++) {
        uint64_t start = (uint64_t)slice_start(transfer->to, slice);
        written_note_rows(to, (Stretch){start, start + transfer->extent.width}, transfer->to.pitch,
                          transfer->extent.height);
    }
}

// A captured copy comes after work that has yet to be launched.
static void warn_of_unwritten(const Transfer *transfer, const Allocation *to,
                              const Allocation *from) {
    if (!written_has_any_gaps() || !from || is_device_side(transfer, to, cudaMemcpyHostToDevice) ||
        (transfer->async && stream_table_is_captured(transfer->stream)))
        return;
    Region region = transfer->from;
    struct cudaExtent extent = transfer->extent;
    unwritten_examine_copy(from, &(CopySource){transfer->call, transfer->site,
                                               (uint64_t)region.start, extent.width, extent.height,
                                               region.pitch, extent.depth, region.slice_pitch});
}

// A copy between two kinds of host memory, or with pageable memory, may wait even so.
static void note_unawaited(const Transfer *transfer, const Allocation *to, const Allocation *from) {
    struct cudaExtent extent = transfer->extent;
    uint64_t start = (uint64_t)transfer->to.start, span = span_bytes(transfer->to, extent);
    if (!transfer->async || !to || !from)
        return;
    if (is_device_only(to))
        unawaited_note_no_wait();
    else if (is_device_only(from) && span == extent.width * extent.height * extent.depth)
        unawaited_note_copy(transfer->call, (Stretch){start, start + span}, transfer->stream,
                            transfer->site);
}

// Work that the host cannot see is left queued, but a variable is waited for, so that modules can
// tell whether their copy of it is current.
static cudaError_t finish(const Transfer *transfer, const Allocation *to, bool host_sees_it) {
    bool waits = !transfer->async && (host_sees_it || to->kind == ALLOCATION_VARIABLE);
    cudaError_t status = waits ? call_device()->stream_synchronize(transfer->stream) : cudaSuccess;
    module_note_write(to, waits);
    note_written(transfer, to);
    return status;
}

cudaError_t transfer_copy(const Transfer *transfer) {
    const Allocation *to = allocation_of(transfer->to), *from = allocation_of(transfer->from);
    if (is_empty(transfer->extent))
        return cudaSuccess;
    cudaError_t status = check_region(transfer, "writes", transfer->to, to);
    if (!status)
        status = check_region(transfer, "reads", transfer->from, from);
    if (!status)
        status = check_direction(transfer, to, from);
    if (!status)
        status = check_host_side(transfer, false);
    if (!status)
        status = check_host_side(transfer, true);
    if (!status)
        status = copy_timed(transfer, to, from);
    if (!status)
        status = finish(transfer, to, !is_device_only(to) || !is_device_only(from));
    if (status)
        return status;
    warn_of_unwritten(transfer, to, from);
    note_unawaited(transfer, to, from);
    return cudaSuccess;
}

static bool reads_pageable(const Transfer *transfer) {
    return is_plain_host(transfer->from, allocation_of(transfer->from));
}

static cudaError_t wait_unless_captured(cudaStream_t stream) {
    return stream_table_is_captured(stream) ? cudaSuccess
                                            : call_device()->stream_synchronize(stream);
}

cudaError_t transfer_copy_reading_now(const Transfer *transfer) {
    cudaError_t status = transfer_copy(transfer);
    return status || reads_pageable(transfer) ? status : wait_unless_captured(transfer->stream);
}

cudaError_t transfer_copy_reading_in_order(const Transfer *transfer) {
    cudaError_t status =
        reads_pageable(transfer) ? wait_unless_captured(transfer->stream) : cudaSuccess;
    return status ? status : transfer_copy(transfer);
}

void transfer_note_unseen(const void *to) {
    const Allocation *allocation = memory_find((uint64_t)to);
    module_note_write(allocation, false);
    if (allocation)
        written_note(allocation, (Stretch){(uint64_t)to, allocation->address + allocation->size});
}

cudaError_t transfer_fill(const Transfer *transfer, int byte) {
    const Allocation *to = allocation_of(transfer->to);
    if (is_empty(transfer->extent))
        return cudaSuccess;
    cudaError_t status = check_region(transfer, "writes", transfer->to, to);
    if (!status)
        status = check_fills_device(transfer, to);
    if (!status)
        status = fill_timed(transfer, byte & 0xff);
    return status ? status : finish(transfer, to, !is_device_only(to));
}
