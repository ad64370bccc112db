#include "runtime/arrays/files/replay.h"

#include <sys/stat.h>

#include "runtime/arrays/files/array_file.h"
#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/upload.h"
#include "runtime/base/uplink.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"

static json_t *stamp_of(const char *file) {
    struct stat status;
    if (stat(file, &status) != 0)
        return json_null();
    return json_pack("[I, I, I]", (json_int_t)status.st_size, (json_int_t)status.st_mtim.tv_sec,
                     (json_int_t)status.st_mtim.tv_nsec);
}

void replay_note(const char *name, const char *path, const char *file, const Wanted *wanted,
                 const Dataset *dataset) {
    json_t *given = json_array(), *shape = json_array();
    for (int axis = 0; axis < wanted->rank; axis++) {
        json_array_append_new(given, json_integer(wanted->extents[axis]));
        json_array_append_new(shape, json_integer((json_int_t)dataset->extents[axis]));
    }
    g_autofree char *absolute = g_canonicalize_filename(file, NULL);
    const Element *element = &wanted->element;
    json_t *note = json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:i, s:i, s:b, s:b}", "type", "file_loaded",
        "name", json_text(name), "path", json_text(path), "file", json_text(absolute), "stamp",
        stamp_of(file), "given", given, "shape", shape, "element", json_text(element->type), "size",
        (json_int_t)element->size, "scalar", element->scalar, "lanes", element->lanes, "is_complex",
        wanted->is_complex, "column_major", wanted->column_major);
    Error ignored = {0}; // The load itself has worked.
    json_decref(uplink_call(note, &ignored));
    error_clear(&ignored);
}

static Wanted wanted_by(const json_t *load) {
    const json_t *given = json_object_get(load, "given");
    Wanted wanted = {.element = {json_get_string(load, "element"),
                                 (uint64_t)json_get_int(load, "size"),
                                 (IcudaScalar)json_get_int(load, "scalar"),
                                 (int)json_get_int(load, "lanes"), NULL},
                     .is_complex = json_get_bool(load, "is_complex"),
                     .column_major = json_get_bool(load, "column_major"),
                     .rank = (int)json_array_size(given)};
    for (int axis = 0; axis < wanted.rank; axis++)
        wanted.extents[axis] = json_integer_value(json_array_get(given, (size_t)axis));
    return wanted;
}

static bool store(const Dataset *dataset, const Wanted *wanted, const char *to, Error *err) {
    uint64_t bytes = wanted->element.size, address = 0;
    for (int axis = 0; axis < wanted->rank; axis++)
        bytes *= dataset->extents[axis];
    if (memory_allocate(&(MemoryRequest){.kind = ALLOCATION_INTERNAL, .size = bytes}, &address,
                        err))
        return false;
    View view =
        view_dense(address, (Element){"unsigned char", 1, ICUDA_U8, 1, NULL}, 1, &bytes, false);
    bool ok =
        upload_dataset(dataset, wanted, address, err) && array_file_save(&view, false, to, err);
    Error ignored = {0}; // A device that cannot free is about to lose its worker.
    memory_free(address, 0, &ignored);
    error_clear(&ignored);
    return ok;
}

json_t *replay_load(const json_t *request, Error *err) {
    const json_t *load = json_object_get(request, "load");
    const char *file = json_get_string(load, "file");
    json_auto_t *stamp = stamp_of(file);
    if (json_is_null(stamp) || !json_equal(stamp, json_object_get(load, "stamp"))) {
        error_set(err, ERROR_USAGE,
                  "%%export needs %s, which has changed or gone since %s was loaded from it",
                  json_get_string(load, "path"), json_get_string(load, "name"));
        return NULL;
    }
    Wanted wanted = wanted_by(load);
    const FileFormat *format = formats_find(file, wanted.element, err);
    Dataset dataset = {0};
    bool ok = format && dataset_open(&dataset, file, err) &&
              format->read(format, &dataset, &wanted, err) &&
              store(&dataset, &wanted, json_get_string(request, "to"), err);
    dataset_close(&dataset);
    return ok ? json_object() : NULL;
}
