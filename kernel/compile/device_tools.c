#include "kernel/compile/device_tools.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdint.h>

#include "runtime/shared/json.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(Version)                                                                                     \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(AddNameExpression)                                                                           \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog) X(GetPTXSize) X(GetPTX) X(GetCUBINSize) X(GetCUBIN) X(GetLoweredName)

static struct {
#define DECLARE(name) __typeof__(nvrtc##name) *(name);
    NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
    int version; // 1208 for 12.8; 0 until loaded.
} nvrtc;

// Declared here because nvJitLink.h binds each name to the one release that it came with.
typedef struct Linker *Linker;
enum { LINKER_INPUT_PTX = 2, LINKER_INPUT_LIBRARY = 6 };
static struct {
    int (*Create)(Linker *, uint32_t count, const char **options);
    int (*Destroy)(Linker *);
    int (*AddData)(Linker, int kind, const void *data, size_t size, const char *name);
    int (*AddFile)(Linker, int kind, const char *path);
    int (*Complete)(Linker);
    int (*GetLinkedCubinSize)(Linker, size_t *);
    int (*GetLinkedCubin)(Linker, void *);
    int (*GetErrorLogSize)(Linker, size_t *);
    int (*GetErrorLog)(Linker, char *);
    bool is_loaded;
} linker;

typedef struct {
    const char *name;
    void *pointer;        // The address of a function pointer.
    const char *old_name; // For a release that lacks `name`, or NULL.
} Import;

static bool load_library(DeviceJob *job, const Import *imports, size_t count) {
    void *library = dlopen(json_get_string(job->request, "library"), RTLD_LAZY);
    void *function = library;
    for (size_t i = 0; function && i < count; i++) {
        function = dlsym(library, imports[i].name);
        if (!function && imports[i].old_name)
            function = dlsym(library, imports[i].old_name);
        memcpy(imports[i].pointer, &function, sizeof function);
    }
    if (!function)
        g_string_printf(job->log, "error: the CUDA toolkit cannot be used: %s\n", dlerror());
    return function;
}

// NVRTC opens its builtins by bare name, which fails unless they are loaded or on the search path.
static void load_builtins(const char *nvrtc_path, int major, int minor) {
    g_autofree char *folder = g_path_get_dirname(nvrtc_path);
    g_autofree char *path = g_strdup_printf("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    dlopen(path, RTLD_LAZY);
}

static bool load_nvrtc(DeviceJob *job) {
#define IMPORT(name) {"nvrtc" #name, &nvrtc.name, NULL},
    static const Import imports[] = {NVRTC_FUNCTIONS(IMPORT)};
#undef IMPORT
    int major = 0, minor = 0;
    if (!load_library(job, imports, G_N_ELEMENTS(imports)))
        return false;
    nvrtc.Version(&major, &minor);
    nvrtc.version = major * 100 + minor;
    load_builtins(json_get_string(job->request, "library"), major, minor);
    return true;
}

static void add_options_of_this_release(DeviceJob *job) {
    enum { FIRST_WITH_PCH = 1208, FIRST_WITH_CACHE = 1209 };
    if (nvrtc.version >= FIRST_WITH_PCH && json_get_bool(job->request, "precompile")) {
        const char *folder = json_get_string(job->request, "precompiled_folder");
        g_ptr_array_add(job->options, g_strdup("--pch"));
        g_ptr_array_add(job->options, g_strconcat("--pch-dir=", folder, NULL));
        g_ptr_array_add(job->options, g_strdup("--pch-messages=false"));
    }
    // A hit in NVRTC's own cache skips ptxas, whose log has the kernels' resources.
    if (nvrtc.version >= FIRST_WITH_CACHE)
        g_ptr_array_add(job->options, g_strdup("--no-cache"));
}

static void copy_output(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                        nvrtcResult (*get)(nvrtcProgram, char *), GString *output) {
    size_t size = 0;
    if (get_size(program, &size) == NVRTC_SUCCESS && size > 0)
        get(program, g_string_set_size(output, size)->str);
}

static void copy_results(DeviceJob *job, nvrtcProgram program) {
    copy_output(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, job->cubin);
    copy_output(program, nvrtc.GetPTXSize, nvrtc.GetPTX, job->ptx);
    g_string_truncate(job->ptx, strlen(job->ptx->str));
    size_t i;
    json_t *name;
    json_array_foreach (json_object_get(job->request, "names"), i, name) {
        const char *symbol = NULL;
        if (nvrtc.GetLoweredName(program, json_string_value(name), &symbol) == NVRTC_SUCCESS)
            json_object_set_new(job->lowered, json_string_value(name), json_text(symbol));
    }
}

// A #line anywhere in the main file turns precompiled headers off, so the body is a file of its
// own.
static bool create_program(nvrtcProgram *program, const char *source) {
    const char *name = "icuda@body";
    const char *body = strstr(source, DEVICE_HEADER_STOP) + strlen(DEVICE_HEADER_STOP);
    g_autofree char *main_file =
        g_strdup_printf("%.*s#include \"%s\"\n", (int)(body - source), source, name);
    return nvrtc.CreateProgram(program, main_file, "icuda@unit", 1, &body, &name) == NVRTC_SUCCESS;
}

static bool compile_once(DeviceJob *job) {
    nvrtcProgram program = NULL;
    if (!create_program(&program, job->source))
        return false;
    size_t i;
    json_t *name;
    json_array_foreach (json_object_get(job->request, "names"), i, name) {
        nvrtc.AddNameExpression(program, json_string_value(name));
    }
    bool ok = nvrtc.CompileProgram(program, (int)job->options->len,
                                   (const char *const *)job->options->pdata) == NVRTC_SUCCESS;
    copy_output(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog, job->log);
    if (ok)
        copy_results(job, program);
    nvrtc.DestroyProgram(&program);
    return ok;
}

bool device_tools_compile(DeviceJob *job) {
    if (!nvrtc.version && !load_nvrtc(job))
        return false;
    add_options_of_this_release(job);
    g_ptr_array_add(job->options, g_strdup("-Xptxas=-v"));
    if (compile_once(job))
        return true;
    // When ptxas has both figures and errors to report, NVRTC passes on only the figures.
    g_ptr_array_remove_index(job->options, job->options->len - 1);
    if (strstr(job->log->str, "ptxas info"))
        compile_once(job);
    return false;
}

static bool load_linker(DeviceJob *job) {
#define IMPORT(name)                                                                               \
    { "nvJitLink" #name, &linker.name, "__nvJitLink" #name "_12_0" }
    static const Import imports[] = {
        IMPORT(Create),         IMPORT(Destroy),         IMPORT(AddData),
        IMPORT(AddFile),        IMPORT(Complete),        IMPORT(GetLinkedCubinSize),
        IMPORT(GetLinkedCubin), IMPORT(GetErrorLogSize), IMPORT(GetErrorLog),
    };
#undef IMPORT
    linker.is_loaded = load_library(job, imports, G_N_ELEMENTS(imports));
    return linker.is_loaded;
}

bool device_tools_assemble(DeviceJob *job) {
    const char *archive = json_get_string(job->request, "archive");
    Linker link = NULL;
    size_t size = 0;
    if (!linker.is_loaded && !load_linker(job))
        return false;
    bool ok =
        !linker.Create(&link, job->options->len, (const char **)job->options->pdata) &&
        !linker.AddData(link, LINKER_INPUT_PTX, job->source, strlen(job->source) + 1, "ptx") &&
        (!*archive || !linker.AddFile(link, LINKER_INPUT_LIBRARY, archive)) &&
        !linker.Complete(link) && !linker.GetLinkedCubinSize(link, &size) &&
        !linker.GetLinkedCubin(link, g_string_set_size(job->cubin, size)->str);
    if (!link)
        return false;
    if (!ok && !linker.GetErrorLogSize(link, &size) && size > 0)
        linker.GetErrorLog(link, g_string_set_size(job->log, size)->str);
    linker.Destroy(&link);
    return ok;
}
