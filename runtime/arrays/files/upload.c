#include "runtime/arrays/files/upload.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/scalars.h"
#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/shared/numbers.h"

enum { CHUNK_BYTES = 2 << 20, MOST_THREADS = 8 };

typedef struct {
    const Dataset *dataset;
    const Wanted *wanted;
    const Device *device;
    int ordinal;
    uint64_t address, bytes, chunk_bytes;
    const char *numbers; // The mapped file's; NULL if its bytes are the array's as they stand.
    atomic_uint_fast64_t next_byte;
    atomic_bool has_failed;
} Upload;

typedef struct {
    Upload *upload;
    char *buffer;
    GThread *thread;
    uint64_t start; // Of its latest chunk.
    cudaError_t status;
    Error error;
} Reader;

// The axis that is `step`th from the one that runs fastest in the array's memory.
static int axis_at(const Wanted *wanted, int step) {
    return wanted->column_major ? step : wanted->rank - 1 - step;
}

static bool is_verbatim(const Dataset *dataset, const Wanted *wanted) {
    Element element = wanted->element;
    uint64_t lanes = dataset->extents[wanted->rank], stride = element.size;
    if (dataset->scalar != element.scalar || dataset->is_swapped ||
        lanes != (uint64_t)element.lanes ||
        (lanes > 1 && dataset->stride_bytes[wanted->rank] != element.size / lanes))
        return false;
    for (int step = 0; step < wanted->rank; step++) {
        int axis = axis_at(wanted, step);
        if (dataset->extents[axis] > 1 && dataset->stride_bytes[axis] != stride)
            return false;
        stride *= dataset->extents[axis];
    }
    return true;
}

static bool read_verbatim(const Dataset *dataset, uint64_t start, size_t size, char *to,
                          Error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fileno(dataset->file), to + done, size - done,
                            (off_t)(dataset->offset + start + done));
        if (got == 0)
            return error_set(err, ERROR_USAGE, "it was cut short while it was being read");
        if (got < 0 && errno != EINTR)
            return file_failure(err);
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static bool refuse_value(const Upload *upload, const uint64_t *index, long double value,
                         Error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    scalar_append(text, upload->dataset->scalar, value);
    g_string_append(text, ", at ");
    for (int axis = 0; axis < upload->wanted->rank; axis++)
        g_string_append_printf(text, "[%" PRIu64 "]", index[axis]);
    return error_set(err, ERROR_USAGE, "the value %s, does not fit %s", text->str,
                     upload->wanted->element.type);
}

static bool convert_element(const Upload *upload, const uint64_t *index, char *to, Error *err) {
    const Dataset *dataset = upload->dataset;
    int rank = upload->wanted->rank;
    IcudaScalar scalar = upload->wanted->element.scalar;
    size_t from_size = scalar_size(dataset->scalar), to_size = scalar_size(scalar);
    const char *from = upload->numbers;
    for (int axis = 0; axis < rank; axis++)
        from += index[axis] * dataset->stride_bytes[axis];
    for (uint64_t lane = 0; lane < dataset->extents[rank]; lane++, to += to_size) {
        char number[SCALAR_MAX_BYTES];
        for (size_t byte = 0; byte < from_size; byte++)
            number[byte] = from[dataset->is_swapped ? from_size - 1 - byte : byte];
        if (scalar == dataset->scalar)
            memcpy(to, number, to_size);
        else if (!scalar_store(scalar, scalar_read(dataset->scalar, number), to))
            return refuse_value(upload, index, scalar_read(dataset->scalar, number), err);
        from += dataset->stride_bytes[rank];
    }
    return true;
}

static bool read_converted(const Upload *upload, uint64_t start, size_t size, char *to,
                           Error *err) {
    const Wanted *wanted = upload->wanted;
    const uint64_t *extents = upload->dataset->extents;
    uint64_t index[ALLOCATION_MAX_RANK] = {0}, position = start / wanted->element.size;
    for (int step = 0; step < wanted->rank; position /= extents[axis_at(wanted, step++)])
        index[axis_at(wanted, step)] = position % extents[axis_at(wanted, step)];
    memset(to, 0, size); // The imaginary parts of real numbers.
    for (size_t at = 0; at < size; at += wanted->element.size) {
        if (!convert_element(upload, index, to + at, err))
            return false;
        for (int step = 0; step < wanted->rank; step++) {
            int axis = axis_at(wanted, step);
            if (++index[axis] < extents[axis])
                break;
            index[axis] = 0;
        }
    }
    return true;
}

static bool move_chunk(Reader *reader) {
    const Upload *upload = reader->upload;
    uint64_t start = reader->start;
    size_t size = MIN(upload->chunk_bytes, upload->bytes - start);
    Error *err = &reader->error;
    if (!running_may_continue(err) ||
        !(upload->numbers ? read_converted(upload, start, size, reader->buffer, err)
                          : read_verbatim(upload->dataset, start, size, reader->buffer, err)))
        return false;
    reader->status = device_copy_now((void *)(upload->address + start), reader->buffer, size, NULL);
    return reader->status == cudaSuccess;
}

static void *run_reader(void *context) {
    Reader *reader = context;
    Upload *upload = reader->upload;
    reader->status = upload->device->select(upload->ordinal);
    bool ok = reader->status == cudaSuccess;
    while (ok && !upload->has_failed &&
           (reader->start = atomic_fetch_add(&upload->next_byte, upload->chunk_bytes)) <
               upload->bytes)
        ok = move_chunk(reader);
    if (!ok)
        upload->has_failed = true;
    return NULL;
}

// The calling thread is the first reader, and the only one that takes the cell's signals.
static void run_readers(Reader *readers, size_t count) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (size_t i = 1; i < count; i++)
        readers[i].thread = g_thread_try_new("load", run_reader, &readers[i], NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    run_reader(readers);
    for (size_t i = 1; i < count; i++)
        if (readers[i].thread)
            g_thread_join(readers[i].thread);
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
    uint64_t chunks = divide_up(upload->bytes, upload->chunk_bytes), pinned = 0;
    size_t count = MIN(g_get_num_processors(), MOST_THREADS);
    count = CLAMP(chunks, 1, count);
    g_assert(count > 0);
    size_t buffer_bytes = count * MIN(upload->chunk_bytes, upload->bytes);
    // Pinning takes longer than it saves on a small file.
    bool is_pinned = chunks > MOST_THREADS &&
                     upload->device->pinned_allocate(buffer_bytes, 0, &pinned) == cudaSuccess;
    g_autofree char *pageable = is_pinned ? NULL : g_malloc(buffer_bytes);
    char *buffers = is_pinned ? (char *)(uintptr_t)pinned : pageable;
    Reader readers[MOST_THREADS] = {0};
    for (size_t i = 0; i < count; i++)
        readers[i] = (Reader){.upload = upload, .buffer = buffers + i * upload->chunk_bytes};
    run_readers(readers, count);
    if (is_pinned)
        upload->device->pinned_free(pinned);
    return collect_failure(readers, count, err);
}

bool upload_dataset(const Dataset *dataset, const Wanted *wanted, uint64_t address, Error *err) {
    uint64_t size = wanted->element.size;
    Upload upload = {.dataset = dataset,
                     .wanted = wanted,
                     .device = device_get(err),
                     .address = address,
                     .bytes = size,
                     .chunk_bytes = MAX(CHUNK_BYTES / size, 1) * size};
    for (int axis = 0; axis < wanted->rank; axis++)
        upload.bytes *= dataset->extents[axis];
    if (!upload.device || upload.bytes == 0)
        return upload.device != NULL;
    upload.ordinal = upload.device->current();
    if (is_verbatim(dataset, wanted))
        return move_chunks(&upload, err);

    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fileno(dataset->file), false, &cause);
    if (!map || g_mapped_file_get_length(map) < dataset->file_bytes)
        return error_set(err, ERROR_USAGE, "%s", map ? "it has just been cut" : cause->message);
    upload.numbers = g_mapped_file_get_contents(map) + dataset->offset;
    return move_chunks(&upload, err);
}
