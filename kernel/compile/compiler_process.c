#include "kernel/compile/compiler_process.h"

#include <malloc.h>
#include <unistd.h>

#include "kernel/compile/device_tools.h"
#include "kernel/system/process.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"

enum { GRACE_SECONDS = 2, KEPT_HEAP_BYTES = 64 << 20, LARGEST_ON_HEAP_BYTES = 16 << 20 };

static void start_grace_period(int signal_number G_GNUC_UNUSED) {
    alarm(GRACE_SECONDS);
}

static bool write_output(const char *folder, const char *name, const GString *bytes) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, bytes->str, (gssize)bytes->len, G_FILE_SET_CONTENTS_NONE,
                                    0600, NULL);
}

static bool run_tool(DeviceJob *job) {
    bool is_nvrtc = g_str_equal(json_get_string(job->request, "tool"), "nvrtc");
    return is_nvrtc ? device_tools_compile(job) : device_tools_assemble(job);
}

static bool run_in_folder(DeviceJob *job, const char *folder) {
    g_autofree char *path = g_build_filename(folder, "source", NULL), *source = NULL;
    if (!g_file_get_contents(path, &source, NULL, NULL))
        return false;
    job->source = source;
    return run_tool(job) && write_output(folder, "ptx", job->ptx) &&
           write_output(folder, "cubin", job->cubin);
}

static json_t *answer_request(const json_t *request) {
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    size_t i;
    json_t *option;
    json_array_foreach (json_object_get(request, "options"), i, option) {
        g_ptr_array_add(options, g_strdup(json_string_value(option)));
    }
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GString) ptx = g_string_new(NULL);
    g_autoptr(GString) cubin = g_string_new(NULL);
    DeviceJob job = {request,      json_get_string(request, "source"), options, log, ptx, cubin,
                     json_object()};
    const char *folder = json_get_string(request, "folder");
    bool ok = *folder ? run_in_folder(&job, folder) : run_tool(&job);
    return json_pack("{s:b, s:o, s:o}", "ok", ok, "log", json_text(log->str), "lowered",
                     job.lowered);
}

int compiler_process_main(void) {
    struct sigaction action = {.sa_handler = start_grace_period, .sa_flags = SA_RESTART};
    sigaction(COMPILER_ABANDON_SIGNAL, &action, NULL);
    // Line tables name the working folder, and a cached build must not depend on it.
    if (chdir("/") != 0)
        return 1;
    // Handing memory back after each build, only to fault it in again, costs a tenth of the time.
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP_BYTES);
    g_setenv("CUDA_CACHE_DISABLE", "1", true);
    for (;;) {
        json_auto_t *request = channel_receive(PROCESS_CHANNEL_FD, NULL);
        if (!request)
            return 0;
        json_auto_t *answer = answer_request(request);
        if (!channel_send(PROCESS_CHANNEL_FD, answer, -1))
            return 0;
        alarm(0);
    }
}
