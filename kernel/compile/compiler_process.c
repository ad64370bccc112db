#include "kernel/compile/compiler_process.h"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel/compile/device_tools.h"
#include "kernel/system/process.h"
#include "runtime/shared/channel.h"
#include "runtime/shared/json.h"

enum { GRACE_SECONDS = 2, KEPT_HEAP_BYTES = 64 << 20, LARGEST_ON_HEAP_BYTES = 16 << 20 };
enum { MOST_PRECOMPILED = 16 }; // Past this, a child leaves no more.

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

// In a child

static GHashTable *list_names(const char *folder) {
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_hash_table_add(names, g_strdup(name));
    return names;
}

static void remove_all_but(const char *folder, GHashTable *kept) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_hash_table_contains(kept, name))
            unlink(path);
    }
}

// The child starts as warm as this process is, and its precompiled headers serve here too. The next
// request ends it, and any header that it was writing goes.
static json_t *answer_in_child(const json_t *request) {
    const char *folder = json_get_string(request, "precompiled_folder");
    g_autoptr(GHashTable) precompiled = list_names(folder);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return answer_request(request);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(!channel_send(ends[1], answer_request(request), -1));
    }
    close(ends[1]);
    json_t *answer = child < 0 ? answer_request(request)
                     : process_await(ends[0], PROCESS_CHANNEL_FD, -1)
                         ? channel_receive(ends[0], NULL)
                         : NULL;
    close(ends[0]);
    if (child > 0 && kill(child, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (!answer || g_hash_table_size(precompiled) >= MOST_PRECOMPILED)
        remove_all_but(folder, precompiled);
    return answer ? answer
                  : json_pack("{s:b, s:s}", "ok", false, "log",
                              "error: the device compiler crashed or was killed\n");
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
        json_auto_t *answer = json_object_size(request) == 0    ? json_object()
                              : json_get_bool(request, "forks") ? answer_in_child(request)
                                                                : answer_request(request);
        if (!channel_send(PROCESS_CHANNEL_FD, answer, -1))
            return 0;
        alarm(0);
    }
}
