#include "runtime/worker/measure/backup.h"

#include <errno.h>
#include <stdio.h>

#include "runtime/api/api.h"
#include "runtime/arrays/access.h"
#include "runtime/base/variables.h"
#include "runtime/device/device.h"
#include "runtime/launch/module.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"

enum { CHUNK_BYTES = 16 << 20 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

// An entry is a variable's record, or an allocation's {"address", "size", "serial"}.
static bool is_variable(const json_t *entry) {
    return json_object_get(entry, "name") != NULL;
}

static bool still_exists(const json_t *entry) {
    int64_t address = json_get_int(entry, "address");
    if (is_variable(entry))
        return json_get_int(variables_find(json_get_string(entry, "name")), "address") == address;
    const Allocation *allocation = memory_find((uint64_t)address);
    return allocation && (int64_t)allocation->serial == json_get_int(entry, "serial");
}

static bool fail_on_file(const char *path, Error *err) {
    return error_set(err, ERROR_USAGE, "the copy of the arrays in %s failed: %s", path,
                     g_strerror(errno));
}

static bool copy(void *to, const void *from, size_t bytes, Error *err) {
    const Device *device = device_if_open();
    cudaError_t status = device->copy(to, from, bytes, NULL);
    return access_check(status ? status : device->stream_synchronize(NULL), "copying an array",
                        err);
}

static bool transfer(FILE *file, const char *path, const json_t *entry, bool saves, Error *err) {
    char *start = (char *)(uintptr_t)json_get_int(entry, "address");
    size_t size = (size_t)json_get_int(entry, "size");
    if (!saves && !still_exists(entry))
        return fseeko(file, (off_t)size, SEEK_CUR) == 0 || fail_on_file(path, err);
    g_autofree char *chunk = is_variable(entry) ? NULL : g_malloc(MIN(size, CHUNK_BYTES));
    for (size_t at = 0; at < size; at += CHUNK_BYTES) {
        size_t bytes = MIN(size - at, CHUNK_BYTES);
        char *host = chunk ? chunk : start + at;
        if (chunk && saves && !copy(chunk, start + at, bytes, err))
            return false;
        if ((saves ? fwrite(host, 1, bytes, file) : fread(host, 1, bytes, file)) != bytes)
            return fail_on_file(path, err);
        if (chunk && !saves && !copy(start + at, chunk, bytes, err))
            return false;
    }
    if (chunk && !saves)
        module_note_write(memory_find((uintptr_t)start), true);
    return true;
}

static bool transfer_all(const json_t *backup, bool saves, Error *err) {
    const char *path = json_get_string(backup, "file");
    g_autoptr(FILE) file = fopen(path, saves ? "wbe" : "rbe");
    if (!file)
        return fail_on_file(path, err);
    api_finish_work();
    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(backup, "entries"), i, entry)
        if (!transfer(file, path, entry, saves, err))
            return false;
    return !saves || fflush(file) == 0 || fail_on_file(path, err);
}

json_t *backup_save(const char *path, const json_t *variables, Error *err) {
    json_t *entries = json_deep_copy(variables);
    g_autoptr(GPtrArray) live = memory_list();
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (allocation->kind != ALLOCATION_INTERNAL)
            json_array_append_new(entries, json_pack("{s:I, s:I, s:I}", "address",
                                                     (json_int_t)allocation->address, "size",
                                                     (json_int_t)allocation->size, "serial",
                                                     (json_int_t)allocation->serial));
    }
    json_auto_t *backup = json_pack("{s:o, s:o}", "file", json_text(path), "entries", entries);
    return transfer_all(backup, true, err) ? json_incref(backup) : NULL;
}

bool backup_restore(const json_t *backup, Error *err) {
    return transfer_all(backup, false, err);
}
