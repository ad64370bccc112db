#include "runtime/worker/host_libraries.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <glob.h>
#include <gnu/lib-names.h>
#include <stdio.h>

#include "runtime/api/api.h"
#include "runtime/api/cudart_loader.h"
#include "runtime/api/driver_calls.h"
#include "runtime/check/operands.h"
#include "runtime/device/device.h"
#include "runtime/shared/nvidia_libraries.h"
#include "runtime/shared/text.h"
#include "runtime/worker/driver_work.h"
#include "runtime/worker/stand_ins.h"

#define CXX_LIBRARY "libstdc++.so.6"

enum { LIBRARY_INVALID_VALUE = 7 }; // cuBLAS's; to cuSOLVER it is an internal error.

static char *cudart_path;
static void **cout;
static void *(*flush_ostream)(void *stream);

// A compiler that is not the system's, as in a conda environment, may need a newer library.
static void *open_compilers_cxx_library(const char *host_compiler) {
    const char *argv[] = {host_compiler, "-print-file-name=" CXX_LIBRARY, NULL};
    g_autofree char *path = NULL;
    if (!host_compiler ||
        !g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, &path, NULL, NULL, NULL) ||
        !g_path_is_absolute(g_strstrip(path)))
        return NULL;
    return dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
}

static bool load_globally(const char *path, Error *err) {
    return dlopen(path, RTLD_LAZY | RTLD_GLOBAL) ||
           error_set(err, ERROR_USAGE, "cannot load a library: %s", dlerror());
}

bool host_libraries_start(const char *host_compiler, const char *cudart, Error *err) {
    cudart_path = g_strdup(cudart ? cudart : "");
    cudart_use(cudart_path);
    if (!open_compilers_cxx_library(host_compiler) && !load_globally(CXX_LIBRARY, err))
        return false;
    cout = dlsym(RTLD_DEFAULT, "_ZSt4cout");
    *(void **)&flush_ostream = dlsym(RTLD_DEFAULT, "_ZNSo5flushEv");
    return load_globally(LIBM_SO, err);
}

static void add_matches(glob_t *found, const char *folder, const char *name) {
    g_autofree char *pattern = g_strdup_printf("%s/lib%s.so.[0-9]*", folder, name);
    glob(pattern, found->gl_pathc ? GLOB_APPEND : 0, NULL, found);
}

// Those of libcudart's own installation, whose wheels may each have a folder; or else a name for
// the loader to look for.
static GPtrArray *files_of(const NvidiaLibrary *library) {
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    if (library->package && *cudart_path) {
        g_autofree char *folder = g_path_get_dirname(cudart_path);
        g_autofree char *above = g_canonicalize_filename("../..", folder);
        g_autofree char *wheels = g_build_filename(above, "??[!0-9]*", "lib", NULL); // Not cu13.
        add_matches(&found, folder, library->files);
        if (g_str_has_suffix(above, "/nvidia"))
            add_matches(&found, wheels, library->files);
    }
    for (size_t i = found.gl_pathc; i-- > 0;) // The highest version first.
        g_ptr_array_add(files, g_strdup(found.gl_pathv[i]));
    globfree(&found);
    if (files->len == 0)
        g_ptr_array_add(
            files, g_strdup_printf("lib%s.so%s", library->files, library->package ? "" : ".1"));
    return files;
}

static bool report_undefined(const char *symbol, Error *err) {
    g_autofree char *name = text_demangle(symbol);
    return error_set(err, ERROR_COMPILE, "%s is declared but never defined", name);
}

static bool report_missing(const NvidiaLibrary *library, const char *symbol, const char *reason,
                           Error *err) {
    g_autofree char *name = nvidia_function_name(symbol);
    error_set(err, ERROR_COMPILE, "%s is in %s, which cannot be loaded: %s", name, library->title,
              reason);
    g_autofree char *requirement =
        library->package ? nvidia_library_requirement(library, CUDART_VERSION / 1000) : NULL;
    if (requirement)
        error_add_line(err,
                       "  Add it to the CUDA toolkit. If that came from pip: pip install \"%s\"",
                       requirement);
    else
        error_add_line(err, "  It comes with NVIDIA's driver: install that again.");
    return false;
}

void *host_libraries_find(const char *symbol, Error *err) {
    const NvidiaLibrary *library = nvidia_library_of(symbol);
    g_autoptr(GPtrArray) files = files_of(library);
    g_autofree char *reason = NULL;
    for (guint i = 0; i < files->len; i++) {
        void *handle = dlopen(files->pdata[i], RTLD_LAZY);
        void *function = handle ? dlsym(handle, symbol) : NULL;
        if (function)
            return function;
        if (!handle && !reason)
            reason = g_strdup(dlerror());
    }
    if (reason)
        report_missing(library, symbol, reason, err);
    else
        report_undefined(symbol, err);
    return NULL;
}

bool host_libraries_supply(const char *symbol, Error *err) {
    const NvidiaLibrary *library = dlsym(RTLD_DEFAULT, symbol) ? NULL : nvidia_library_of(symbol);
    if (!library)
        return report_undefined(symbol, err);
    // The library's first call then finds the current device's primary context.
    if (library->needs_gpu && !api_enter_device(err))
        return false;
    void *function = host_libraries_find(symbol, err);
    Dl_info found;
    return function && dladdr(function, &found) && load_globally(found.dli_fname, err);
}

// A routine's first argument is its handle.
static cudaStream_t stream_of(const StandIn *stand_in, const uint64_t *arguments) {
    cudaStream_t stream = NULL;
    Dl_info library;
    if (!operands_need_stream(stand_in->data) || !dladdr(stand_in->original, &library))
        return NULL;
    void *handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    bool is_solvers = g_str_has_prefix(stand_in->symbol, "cusolver"); // It finds cuBLAS's too.
    void *get_stream =
        handle ? dlsym(handle, is_solvers ? "cusolverDnGetStream" : "cublasGetStream_v2") : NULL;
    if (get_stream)
        stand_in_call(get_stream, (uint64_t[STAND_IN_ARGUMENTS]){arguments[0], (uint64_t)&stream});
    return stream;
}

static int call_checked(const StandIn *stand_in, const uint64_t *arguments) {
    return operands_admit(stand_in->data, arguments, stream_of(stand_in, arguments))
               ? stand_in_call(stand_in->original, arguments)
               : LIBRARY_INVALID_VALUE;
}

static void *replacement_for(const char *symbol, void *handle) {
    void *original = dlsym(handle, symbol);
    if (!original && !(original = dlsym(RTLD_DEFAULT, symbol)))
        return NULL;
    const Routine *routine = routines_find(symbol);
    if (routine)
        return stand_in_new(&(StandIn){call_checked, g_intern_string(symbol), original, routine});
    void *served = driver_calls_find(symbol, original);
    return served ? served : driver_work_find(symbol, original);
}

void host_libraries_adapt(const Image *image, void *handle) {
    const Device *device = device_if_open();
    if (!device || !device->runs_nvidia_libraries)
        return;
    GHashTableIter imports;
    g_hash_table_iter_init(&imports, image->imports);
    for (void *symbol, *import; g_hash_table_iter_next(&imports, &symbol, &import);) {
        void *replacement = g_str_has_prefix(symbol, "cu") ? replacement_for(symbol, handle) : NULL;
        if (replacement)
            image_redirect(import, replacement);
    }
}

void host_libraries_flush(void) {
    // std::cout has no vtable until a cell includes <iostream>.
    if (cout && *cout && flush_ostream)
        flush_ostream(cout);
    fflush(stdout);
    fflush(stderr);
}
