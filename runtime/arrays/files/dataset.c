#include "runtime/arrays/files/dataset.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/arrays/scalars.h"
#include "runtime/base/running.h"

enum { COPY_BYTES = 1 << 20 };

bool file_failure(Error *err) {
    return error_set(err, ERROR_USAGE, "%s", g_strerror(errno));
}

bool spool_failure(Error *err) {
    return error_set(err, ERROR_USAGE, "there is no room to decode it in %s", g_get_tmp_dir());
}

static bool measure(Dataset *dataset, Error *err) {
    struct stat status;
    if (fstat(fileno(dataset->file), &status) != 0)
        return file_failure(err);
    dataset->file_bytes = (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) || error_set(err, ERROR_USAGE, "it is not a regular file");
}

bool dataset_open(Dataset *dataset, const char *path, Error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A pipe would wait for its writer.
    *dataset = (Dataset){.file = fd < 0 ? NULL : fdopen(fd, "rb")};
    return dataset->file ? measure(dataset, err) : file_failure(err);
}

void dataset_close(Dataset *dataset) {
    g_clear_pointer(&dataset->file, fclose);
}

FILE *dataset_spool(Error *err) {
    g_autofree char *path = NULL;
    g_autoptr(GError) cause = NULL;
    int fd = g_file_open_tmp("icuda-XXXXXX", &path, &cause);
    if (fd < 0) {
        error_set(err, ERROR_USAGE, "%s", cause->message);
        return NULL;
    }
    unlink(path);
    return fdopen(fd, "w+b");
}

bool dataset_adopt(Dataset *dataset, FILE *spool, Error *err) {
    dataset_close(dataset);
    dataset->file = spool;
    dataset->offset = 0;
    dataset->is_stream = false;
    return fflush(spool) != 0 || ferror(spool) ? spool_failure(err) : measure(dataset, err);
}

bool dataset_check_stream(const Dataset *dataset, Error *err) {
    return !ferror(dataset->file) ||
           error_set(err, ERROR_USAGE,
                     "it is damaged: the array's bytes do not unpack, or fail their checksum");
}

bool dataset_read_stream(const Dataset *dataset, void *to, size_t size, Error *err) {
    bool is_whole = fread(to, 1, size, dataset->file) == size;
    return dataset_check_stream(dataset, err) &&
           (is_whole || error_set(err, ERROR_USAGE, "it is cut short"));
}

bool dataset_spool_stream(Dataset *dataset, Error *err) {
    FILE *spool = dataset_spool(err);
    g_autofree char *buffer = g_malloc(COPY_BYTES);
    bool ok = spool != NULL;
    for (uint64_t at = dataset->offset; ok && at < dataset->file_bytes; at += COPY_BYTES) {
        size_t size = MIN(dataset->file_bytes - at, COPY_BYTES);
        ok = running_may_continue(err) && dataset_read_stream(dataset, buffer, size, err) &&
             (fwrite(buffer, size, 1, spool) || spool_failure(err));
    }
    ok = ok && dataset_adopt(dataset, g_steal_pointer(&spool), err);
    g_clear_pointer(&spool, fclose);
    return ok;
}

uint64_t dataset_pack(Dataset *dataset, bool column_major) {
    uint64_t bytes = scalar_size(dataset->scalar);
    for (int step = 0; step < dataset->rank; step++) {
        int axis = column_major ? step : dataset->rank - 1 - step;
        dataset->stride_bytes[axis] = bytes;
        if (__builtin_mul_overflow(bytes, dataset->extents[axis], &bytes))
            return UINT64_MAX;
    }
    return bytes;
}

void dataset_add_parts_axis(Dataset *dataset) {
    for (int axis = 0; axis < dataset->rank; axis++)
        dataset->stride_bytes[axis] *= 2;
    dataset->extents[dataset->rank] = 2;
    dataset->stride_bytes[dataset->rank++] = scalar_size(dataset->scalar);
}

static bool refuse_shape(const Dataset *dataset, const Wanted *wanted, Error *err) {
    g_autoptr(GString) has = g_string_new(dataset->rank > dataset->is_complex ? "" : "[1]");
    g_autoptr(GString) needs = g_string_new(wanted->element.type);
    for (int axis = 0; axis < dataset->rank - dataset->is_complex; axis++)
        g_string_append_printf(has, "[%" PRIu64 "]", dataset->extents[axis]);
    for (int axis = 0; axis < wanted->rank; axis++)
        if (wanted->extents[axis] < 0)
            g_string_append(needs, "[]");
        else
            g_string_append_printf(needs, "[%" PRId64 "]", wanted->extents[axis]);
    return error_set(err, ERROR_USAGE, "it holds %s %svalues, which do not make a %s", has->str,
                     dataset->is_complex ? "complex " : "", needs->str);
}

bool dataset_split(Dataset *dataset, const Wanted *wanted, int axes, Error *err) {
    uint64_t count = dataset->extents[0], given = 1;
    int missing = 0;
    for (int axis = 0; axis < axes; axis++)
        if (wanted->extents[axis] < 0)
            missing++;
        else
            given *= (uint64_t)wanted->extents[axis];
    if (missing > 1)
        return error_set(err, ERROR_USAGE,
                         "it does not record its shape: give all but one of the first %d sizes",
                         axes);
    uint64_t rest = missing && given ? count / given : 1;
    if (rest * given != count)
        return refuse_shape(dataset, wanted, err);
    memmove(dataset->extents + axes, dataset->extents + 1,
            (size_t)(dataset->rank - 1) * sizeof(uint64_t));
    for (int axis = 0; axis < axes; axis++)
        dataset->extents[axis] = wanted->extents[axis] < 0 ? rest : (uint64_t)wanted->extents[axis];
    dataset->rank += axes - 1;
    return true;
}

static void remove_axis(Dataset *dataset, int axis) {
    for (dataset->rank--; axis < dataset->rank; axis++) {
        dataset->extents[axis] = dataset->extents[axis + 1];
        dataset->stride_bytes[axis] = dataset->stride_bytes[axis + 1];
    }
}

// Takes the lanes out of the last axis. Gives how many the file has, or 0 if they are not there.
static uint64_t take_lanes(Dataset *dataset, const Wanted *wanted, uint64_t *stride_bytes) {
    uint64_t lanes = (uint64_t)wanted->element.lanes;
    int last = dataset->rank - 1;
    bool is_real = dataset->is_table ? dataset->extents[last] == 1 : last < wanted->rank;
    if (!dataset->is_complex && (lanes == 1 || (wanted->is_complex && is_real)))
        return 1;
    if (last < 0 ||
        (dataset->is_table ? dataset->extents[last] % lanes != 0 : dataset->extents[last] != lanes))
        return 0;
    *stride_bytes = dataset->stride_bytes[last];
    dataset->extents[last] /= lanes;
    dataset->stride_bytes[last] *= lanes;
    dataset->rank -= !dataset->is_table;
    return lanes;
}

// Axes of one place come and go freely, so that a column or a row makes a vector.
static bool match_axes(Dataset *dataset, const Wanted *wanted) {
    for (int axis = dataset->rank - 1; axis >= 0 && dataset->rank > wanted->rank; axis--)
        if (dataset->extents[axis] == 1)
            remove_axis(dataset, axis);
    while (dataset->rank < wanted->rank)
        dataset->extents[dataset->rank++] = 1;
    for (int axis = 0; axis < wanted->rank; axis++)
        if (wanted->extents[axis] >= 0 && (uint64_t)wanted->extents[axis] != dataset->extents[axis])
            return false;
    return dataset->rank == wanted->rank;
}

bool dataset_fit(Dataset *dataset, const Wanted *wanted, Error *err) {
    if (dataset->is_table && wanted->rank > 2) {
        if (!dataset_split(dataset, wanted, wanted->rank - 1, err))
            return false;
        dataset_pack(dataset, false);
    }
    Dataset found = *dataset;
    uint64_t lane_stride = 0, lanes = take_lanes(dataset, wanted, &lane_stride);
    if (!lanes || !match_axes(dataset, wanted))
        return refuse_shape(&found, wanted, err);
    dataset->extents[dataset->rank] = lanes;
    dataset->stride_bytes[dataset->rank++] = lane_stride;
    return true;
}
