#include "runtime/api/transfer.h"

#include <inttypes.h>

#include "runtime/api/host_probe.h"
#include "runtime/base/text.h"
#include "runtime/launch/registry.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/memory/slots.h"

static const Allocation *allocation_of(Region region) {
    return memory_find((uint64_t)region.start);
}

static bool is_device_only(const Allocation *allocation) {
    return allocation && allocation->kind != ALLOCATION_PINNED &&
           allocation->kind != ALLOCATION_MANAGED;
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

static void report_overrun(const Transfer *transfer, const char *verb, const Allocation *allocation,
                           uint64_t offset, uint64_t span) {
    g_autofree char *label = allocation_label(allocation);
    uint64_t excess = span - (allocation->size - offset);
    error_set(call_error(), ERROR_INVALID_ACCESS,
              "%s %s %" PRIu64 " byte%s from offset %" PRIu64 " of %s, %" PRIu64
              " past the end of its %" PRIu64,
              transfer->call, verb, span, text_plural(span), offset, label, excess,
              allocation->size);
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
    else if (allocation && span > allocation->size - (address - allocation->address))
        report_overrun(transfer, verb, allocation, address - allocation->address, span);
    else
        return cudaSuccess;
    return cudaErrorInvalidValue;
}

// The addresses decide the direction, as they do in CUDA, which also refuses a plain reversal.
static cudaError_t check_direction(enum cudaMemcpyKind kind, const Allocation *to,
                                   const Allocation *from) {
    if ((unsigned)kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    bool upward = kind == cudaMemcpyHostToDevice;
    if ((upward || kind == cudaMemcpyDeviceToHost) && is_device_only(upward ? from : to) &&
        !(upward ? to : from)) {
        error_set(call_error(), ERROR_CUDA,
                  "the direction is %s, but the %s is host memory and the %s is on the device; "
                  "the destination comes first",
                  upward ? "cudaMemcpyHostToDevice" : "cudaMemcpyDeviceToHost",
                  upward ? "destination" : "source", upward ? "source" : "destination");
        return cudaErrorInvalidValue;
    }
    return cudaSuccess;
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
        return call_device()->copy(to, from, extent.width, transfer->stream);
    return call_device()->copy_2d(to, transfer->to.pitch, from, transfer->from.pitch, extent.width,
                                  extent.height, transfer->stream);
}

static cudaError_t fill_slice(const Transfer *transfer, size_t slice, int byte) {
    void *to = slice_start(transfer->to, slice);
    struct cudaExtent extent = transfer->extent;
    if (extent.height == 1)
        return call_device()->fill(to, byte, extent.width, transfer->stream);
    return call_device()->fill_2d(to, transfer->to.pitch, byte, extent.width, extent.height,
                                  transfer->stream);
}

// Work that the host cannot see is left queued, but a variable is waited for, so that modules can
// tell whether their copy of it is current.
static cudaError_t finish(const Transfer *transfer, const Allocation *to, bool host_sees_it) {
    bool waits = !transfer->async && (host_sees_it || to->kind == ALLOCATION_VARIABLE);
    cudaError_t status = waits ? call_device()->stream_synchronize(NULL) : cudaSuccess;
    registry_note_write(to, waits);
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
        status = check_direction(transfer->kind, to, from);
    if (!status)
        status = check_host_side(transfer, false);
    if (!status)
        status = check_host_side(transfer, true);
    for (size_t slice = 0; !status && slice < transfer->extent.depth; slice++)
        status = copy_slice(transfer, slice);
    return status ? status : finish(transfer, to, !is_device_only(to) || !is_device_only(from));
}

cudaError_t transfer_fill(const Transfer *transfer, int byte) {
    const Allocation *to = allocation_of(transfer->to);
    if (is_empty(transfer->extent))
        return cudaSuccess;
    cudaError_t status = check_region(transfer, "writes", transfer->to, to);
    for (size_t slice = 0; !status && slice < transfer->extent.depth; slice++)
        status = fill_slice(transfer, slice, byte & 0xff);
    return status ? status : finish(transfer, to, !is_device_only(to));
}
