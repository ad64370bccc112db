#include "runtime/worker/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/running.h"
#include "runtime/check/reachable.h"
#include "runtime/device/device.h"
#include "runtime/shared/nvidia_libraries.h"
#include "runtime/worker/graph_calls.h"
#include "runtime/worker/host_libraries.h"
#include "runtime/worker/libraries/cpu_libraries.h"
#include "runtime/worker/stand_ins.h"

// The functions of CUDA and of NVIDIA's libraries that the worker does not serve, on a device that
// those libraries cannot drive. The CPU's libraries serve some. Each of the rest fails the cell, by
// name, when it is called.

static const char *const nvidia_files[] = {"/libcu", "/libnv", "/libnccl", "/libnpp"};

static bool needs_gpu(const char *symbol) {
    const NvidiaLibrary *library = nvidia_library_of(symbol);
    return library && library->needs_gpu;
}

// It returns only on a thread that is not the cell's. No library takes this status for success.
static int refuse(const StandIn *stand_in, const uint64_t *arguments G_GNUC_UNUSED) {
    const char *symbol = stand_in ? stand_in->symbol : NULL;
    g_autofree char *name = nvidia_function_name(symbol ? symbol : "this call");
    Error err = {0};
    const NvidiaLibrary *library = symbol ? nvidia_library_of(symbol) : NULL;
    error_set(&err, ERROR_UNSUPPORTED, "%s needs a GPU: the %s device does not have %s%s", name,
              device_if_open()->kind,
              !library || cpu_libraries_have(library) ? "this part of " : "",
              library ? library->title : "NVIDIA's libraries");
    g_clear_pointer(&name, g_free);
    running_add_place(&err, 0);
    running_fail(&err);
    error_clear(&err);
    return cudaErrorNotSupported;
}

static int refuse_unnamed(void) {
    return refuse(NULL, NULL);
}

static void *replacement_for(const char *symbol) {
    void *served = graph_calls_find(symbol);
    if (served || (served = cpu_libraries_find(symbol)))
        return served;
    void *named = stand_in_new(&(StandIn){.serve = refuse, .symbol = g_intern_string(symbol)});
    return named ? named : (void *)(uintptr_t)refuse_unnamed;
}

// One that the worker serves, or that a library of the user's defines, is left alone.
static bool is_missing_or_nvidias(const void *function) {
    Dl_info found;
    if (!function || !dladdr(function, &found))
        return true;
    const char *file = strrchr(found.dli_fname, '/');
    for (size_t i = 0; file && i < G_N_ELEMENTS(nvidia_files); i++)
        if (g_str_has_prefix(file, nvidia_files[i]))
            return true;
    return false;
}

static bool is_part_of_driver(const char *file) {
    return g_str_has_prefix(file, "libcuda.so") || g_str_has_prefix(file, "libnvidia-");
}

// Whether a cell's library may have to load without `name`, a symbol or a library's file.
static bool unsupported_may_lack(const char *name) {
    if (!is_part_of_driver(name) &&
        (!needs_gpu(name) || !is_missing_or_nvidias(dlsym(RTLD_DEFAULT, name))))
        return false;
    const Device *device = device_get(NULL);
    return device && !device->runs_nvidia_libraries;
}

// Points the library's uses of such functions at ours. `handle` is from dlopen.
static void unsupported_apply(const Image *image, void *handle) {
    GHashTableIter imports;
    g_hash_table_iter_init(&imports, image->imports);
    for (void *symbol, *import; g_hash_table_iter_next(&imports, &symbol, &import);)
        if (unsupported_may_lack(symbol) && is_missing_or_nvidias(dlsym(handle, symbol)))
            image_redirect(import, replacement_for(symbol));
}

// Libraries

#define UNDEFINED_SYMBOL "undefined symbol: "

// Each takes two or three mappings, and at Linux's default of 65,530 of those even malloc fails.
enum { LIBRARY_LIMIT = 15000, ANNOUNCED_LIBRARIES = 200 };

// Signal handlers search these, and so does each allocation: they lie together, and only grow.
typedef struct {
    uintptr_t begin, end;
    Library *library;
} Code;

static struct {
    Code codes[LIBRARY_LIMIT];
    atomic_uint code_count;
    GHashTable *by_path;
    unsigned loaded_count;
} libraries;

static void *load_resolved(const char *file, Error *err) {
    for (;;) {
        void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
        if (handle)
            return handle;
        const char *reason = dlerror();
        const char *undefined = strstr(reason, UNDEFINED_SYMBOL);
        if (!undefined) {
            size_t skipped = g_str_has_prefix(reason, file) ? strlen(file) + strlen(": ") : 0;
            error_set(err, ERROR_USAGE, "cannot load the compiled cell: %s", reason + skipped);
            return NULL;
        }
        undefined += strlen(UNDEFINED_SYMBOL);
        g_autofree char *symbol = g_strndup(undefined, strcspn(undefined, ","));
        if (!host_libraries_supply(symbol, err))
            return NULL;
    }
}

static Library *enlist(Library *library) {
    libraries.codes[libraries.code_count] =
        (Code){library->image.code_begin, library->image.code_end, library};
    libraries.code_count++;
    g_hash_table_insert(libraries.by_path, library->path, library);
    return library;
}

// Loads `file`, which is `path` or a copy of it.
static Library *load(const char *path, const char *file, Error *err) {
    void *handle = load_resolved(file, err);
    if (!handle)
        return NULL;
    libraries.loaded_count++;
    struct link_map *map = NULL;
    Library library = {.steps = dlsym(handle, "icuda_steps")};
    library.handle = handle;
    library.objects = dlsym(handle, "icuda_objects");
    *(void **)&library.enter = dlsym(handle, "icuda_enter");
    if (!library.steps || !library.enter || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0) {
        error_set(err, ERROR_USAGE, "the compiled cell exports nothing to run; see %%flags");
        return NULL;
    }
    if (!image_read(&library.image, file, map->l_addr, err))
        return NULL;
    reachable_note_library(library.image.mapped_bytes);
    unsupported_apply(&library.image, handle);
    host_libraries_adapt(&library.image, handle);
    library.path = g_strdup(path);
    return enlist(g_memdup2(&library, sizeof library));
}

static Library *load_copy(const char *path, const char *bytes, size_t size, Error *err) {
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *copy = g_strconcat(path, ".", unique, NULL);
    g_autoptr(GError) cause = NULL;
    Library *library = NULL;
    if (g_file_set_contents_full(copy, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, &cause))
        library = load(path, copy, err);
    else
        error_set(err, ERROR_USAGE, "cannot copy the compiled cell: %s", cause->message);
    unlink(copy);
    return library;
}

// %save is a new cell too, so the user must hear of the limit before it is reached.
static bool check_room(Error *err) {
    unsigned room = LIBRARY_LIMIT - libraries.loaded_count;
    if (room == 0)
        return error_set(err, ERROR_USAGE,
                         "a notebook can run %d different cells, and this would be one more; those "
                         "still run, and %%reset starts afresh",
                         LIBRARY_LIMIT);
    if (room <= ANNOUNCED_LIBRARIES)
        fprintf(stderr,
                "This notebook has room for %u more different cells. Keep what you need with "
                "%%save, then %%reset.\n",
                room - 1);
    return true;
}

// The cache's file serves every device, so what this device lacks is struck from a copy.
static Library *load_for_device(const char *path, bool is_apart, bool constructs, Error *err) {
    if (!check_room(err))
        return NULL;
    if (!libraries.by_path)
        libraries.by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(path, &bytes, &size, NULL)) {
        error_set(err, ERROR_USAGE,
                  "cannot load the compiled cell: it cannot be read; run it again");
        return NULL;
    }
    bool is_changed = image_weaken(bytes, size, unsupported_may_lack);
    if (!constructs)
        image_withhold_initialisers(bytes, size);
    Library *library = is_changed || is_apart || !constructs ? load_copy(path, bytes, size, err)
                                                             : load(path, path, err);
    if (library)
        library->is_constructed = constructs;
    return library;
}

Library *library_open(const char *path, bool constructs, Error *err) {
    Library *library = libraries.by_path ? g_hash_table_lookup(libraries.by_path, path) : NULL;
    return library ? library : load_for_device(path, false, constructs, err);
}

// The loader gives one file one set of data, so this needs another file.
Library *library_open_again(const char *path, bool constructs, Error *err) {
    return load_for_device(path, true, constructs, err);
}

Import *library_import(const Library *library, const char *symbol) {
    return g_hash_table_lookup(library->image.imports, symbol);
}

Library *library_at(uintptr_t address) {
    for (unsigned i = libraries.code_count; i-- > 0;)
        if (address >= libraries.codes[i].begin && address < libraries.codes[i].end)
            return libraries.codes[i].library;
    return NULL;
}

void library_set_all_runnable(bool runnable) {
    for (unsigned i = libraries.code_count; i-- > 0;)
        mprotect((void *)libraries.codes[i].begin,
                 libraries.codes[i].end - libraries.codes[i].begin,
                 PROT_READ | (runnable ? PROT_EXEC : 0));
}
