#include "runtime/arrays/files/upload.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/cores.h"
#include "runtime/arrays/files/convert.h"
#include "runtime/arrays/scalars.h"
#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/shared/numbers.h"

enum { CHUNK_BYTES = 2 << 20, MOST_THREADS = 8 };

// An item is what the file has for one element of the array.
typedef struct {
    const Dataset *dataset;
    const Wanted *wanted;
    const Device *device;
    int ordinal;
    uint64_t address, count, chunk_count; // The counts are of elements.
    uint64_t item_bytes;
    bool is_verbatim;    // An item's bytes are the element's.
    const char *numbers; // The mapped file's; NULL if its items come in the array's order.
    GMutex lock;         // For `next`, and for a stream, whose chunks are read in turn.
    uint64_t next;
    atomic_bool has_failed;
} Upload;

typedef struct {
    Upload *upload;
    char *elements, *items; // One buffer, if the file is verbatim.
    uint64_t start, count;  // Of its latest chunk.
    cudaError_t status;
    Error error;
} Reader;

// The axis that is `step`th from the one that runs fastest in the array's memory.
static int axis_at(const Wanted *wanted, int step) {
    return wanted->column_major ? step : wanted->rank - 1 - step;
}

static void find_index(const Upload *upload, uint64_t position, uint64_t *index) {
    const Wanted *wanted = upload->wanted;
    const uint64_t *extents = upload->dataset->extents;
    for (int step = 0; step < wanted->rank; position /= extents[axis_at(wanted, step++)])
        index[axis_at(wanted, step)] = position % extents[axis_at(wanted, step)];
}

static bool is_in_order(const Upload *upload) {
    const Dataset *dataset = upload->dataset;
    const Wanted *wanted = upload->wanted;
    uint64_t lanes = dataset->extents[wanted->rank], stride = upload->item_bytes;
    if (lanes > 1 && dataset->stride_bytes[wanted->rank] != stride / lanes)
        return false;
    for (int step = 0; step < wanted->rank; step++) {
        int axis = axis_at(wanted, step);
        if (dataset->extents[axis] > 1 && dataset->stride_bytes[axis] != stride)
            return false;
        stride *= dataset->extents[axis];
    }
    return true;
}

static bool read_items(Reader *reader) {
    const Upload *upload = reader->upload;
    uint64_t offset = upload->dataset->offset + reader->start * upload->item_bytes;
    for (size_t done = 0, size = reader->count * upload->item_bytes; done < size;) {
        ssize_t got = pread(fileno(upload->dataset->file), reader->items + done, size - done,
                            (off_t)(offset + done));
        if (got == 0)
            return error_set(&reader->error, ERROR_USAGE,
                             "it was cut short while it was being read");
        if (got < 0 && errno != EINTR)
            return file_failure(&reader->error);
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static void gather_items(const Reader *reader) {
    const Upload *upload = reader->upload;
    const Dataset *dataset = upload->dataset;
    int rank = upload->wanted->rank;
    uint64_t index[ALLOCATION_MAX_RANK] = {0}, size = scalar_size(dataset->scalar);
    find_index(upload, reader->start, index);
    for (char *to = reader->items, *end = to + reader->count * upload->item_bytes; to < end;) {
        const char *from = upload->numbers;
        for (int axis = 0; axis < rank; axis++)
            from += index[axis] * dataset->stride_bytes[axis];
        for (uint64_t lane = 0; lane < dataset->extents[rank]; lane++, to += size)
            memcpy(to, from + lane * dataset->stride_bytes[rank], size);
        for (int step = 0; step < rank; step++) {
            int axis = axis_at(upload->wanted, step);
            if (++index[axis] < dataset->extents[axis])
                break;
            index[axis] = 0;
        }
    }
}

// Takes the next chunk and fills the reader's items. False if none is left, or on a failure.
static bool fetch_chunk(Reader *reader) {
    Upload *upload = reader->upload;
    g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&upload->lock);
    reader->start = upload->next;
    reader->count = MIN(upload->chunk_count, upload->count - reader->start);
    upload->next += reader->count;
    if (reader->count == 0 || upload->has_failed || !running_may_continue(&reader->error))
        return false;
    if (upload->dataset->is_stream)
        return dataset_read_stream(upload->dataset, reader->items,
                                   reader->count * upload->item_bytes, &reader->error);
    g_clear_pointer(&turn, g_mutex_locker_free);
    if (!upload->numbers)
        return read_items(reader);
    gather_items(reader);
    return true;
}

static bool refuse_value(const Upload *upload, uint64_t position, const char *number, Error *err) {
    IcudaScalar scalar = upload->dataset->scalar;
    uint64_t index[ALLOCATION_MAX_RANK] = {0};
    find_index(upload, position, index);
    g_autoptr(GString) text = g_string_new(NULL);
    scalar_append(text, scalar, scalar_read(scalar, number));
    g_string_append(text, ", at ");
    for (int axis = 0; axis < upload->wanted->rank; axis++)
        g_string_append_printf(text, "[%" PRIu64 "]", index[axis]);
    return error_set(err, ERROR_USAGE, "the value %s, does not fit %s", text->str,
                     upload->wanted->element.type);
}

static bool convert_chunk(Reader *reader) {
    const Upload *upload = reader->upload;
    const Dataset *dataset = upload->dataset;
    Element element = upload->wanted->element;
    uint64_t lanes = dataset->extents[upload->wanted->rank], count = reader->count * lanes;
    if (dataset->is_swapped)
        convert_byte_order(dataset->scalar, reader->items, count);
    if (lanes < (uint64_t)element.lanes)
        memset(reader->elements, 0, reader->count * element.size); // The imaginary parts.
    size_t done = convert_numbers(dataset->scalar, reader->items, count, element.scalar,
                                  reader->elements, element.size / lanes);
    return done == count ||
           refuse_value(upload, reader->start + done / lanes,
                        reader->items + done * scalar_size(dataset->scalar), &reader->error);
}

static void run_reader(void *readers, size_t index) {
    Reader *reader = (Reader *)readers + index;
    Upload *upload = reader->upload;
    uint64_t size = upload->wanted->element.size;
    g_autofree char *own_items =
        upload->is_verbatim ? NULL : g_malloc(upload->chunk_count * upload->item_bytes);
    reader->items = upload->is_verbatim ? reader->elements : own_items;
    reader->status = upload->device->select(upload->ordinal);
    while (reader->status == cudaSuccess && fetch_chunk(reader) &&
           (upload->is_verbatim || convert_chunk(reader)))
        reader->status = device_copy_now((void *)(upload->address + reader->start * size),
                                         reader->elements, reader->count * size, NULL);
    if (reader->status || reader->error.kind)
        upload->has_failed = true;
}

// Reports the earliest failure, so that the message does not depend on the threads' timing.
static bool collect_failure(Reader *readers, size_t count, Error *err) {
    Reader *first = NULL;
    for (Reader *reader = readers; reader < readers + count; reader++)
        if ((reader->status || reader->error.kind) && (!first || reader->start < first->start))
            first = reader;
    bool ok = !first || (access_check(first->status, "copying a file to the device", err) &&
                         error_move(err, &first->error));
    for (size_t i = 0; i < count; i++)
        error_clear(&readers[i].error);
    return ok;
}

static bool move_chunks(Upload *upload, Error *err) {
    uint64_t chunks = divide_up(upload->count, upload->chunk_count), pinned = 0;
    size_t count = MIN(g_get_num_processors(), MOST_THREADS);
    count = CLAMP(chunks, 1, count);
    g_assert(count > 0);
    size_t chunk_bytes = upload->chunk_count * upload->wanted->element.size;
    size_t buffer_bytes = count * chunk_bytes;
    // Pinning takes longer than it saves on a small file.
    bool is_pinned = chunks > MOST_THREADS &&
                     upload->device->pinned_allocate(buffer_bytes, 0, &pinned) == cudaSuccess;
    g_autofree char *pageable = is_pinned ? NULL : g_malloc(buffer_bytes);
    char *buffers = is_pinned ? (char *)(uintptr_t)pinned : pageable;
    Reader readers[MOST_THREADS] = {0};
    for (size_t i = 0; i < count; i++)
        readers[i] = (Reader){.upload = upload, .elements = buffers + i * chunk_bytes};
    g_mutex_init(&upload->lock);
    cores_run(run_reader, readers, count, count);
    g_mutex_clear(&upload->lock);
    if (is_pinned)
        upload->device->pinned_free(pinned);
    return collect_failure(readers, count, err);
}

bool upload_dataset(Dataset *dataset, const Wanted *wanted, uint64_t address, Error *err) {
    Element element = wanted->element;
    uint64_t lanes = dataset->extents[wanted->rank];
    Upload upload = {.dataset = dataset,
                     .wanted = wanted,
                     .device = device_get(err),
                     .address = address,
                     .count = 1,
                     .is_verbatim = dataset->scalar == element.scalar && !dataset->is_swapped &&
                                    lanes == (uint64_t)element.lanes};
    for (int axis = 0; axis < wanted->rank; axis++)
        upload.count *= dataset->extents[axis];
    if (!upload.device || upload.count == 0)
        return upload.device != NULL;
    upload.ordinal = upload.device->current();
    upload.item_bytes = upload.is_verbatim ? element.size : lanes * scalar_size(dataset->scalar);
    upload.chunk_count = CLAMP(CHUNK_BYTES / MAX(element.size, upload.item_bytes), 1, upload.count);
    if (is_in_order(&upload))
        return move_chunks(&upload, err);

    if (dataset->is_stream && !dataset_spool_stream(dataset, err))
        return false;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fileno(dataset->file), false, &cause);
    if (!map || g_mapped_file_get_length(map) < dataset->file_bytes)
        return error_set(err, ERROR_USAGE, "%s", map ? "it has just been cut" : cause->message);
    upload.numbers = g_mapped_file_get_contents(map) + dataset->offset;
    return move_chunks(&upload, err);
}
