#include "runtime/worker/program.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/module.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/host_libraries.h"
#include "runtime/worker/substitutes.h"

enum { STATUS_MASK = 0xff };

typedef int Main(int argc, char **argv, char **environment);
typedef void Constructor(int argc, char **argv, char **environment);

typedef struct {
    void (*function)(void *argument);
    void *argument;
} ExitHandler;

static struct {
    const Library *library;
    const RunSpec *run;
    ProgramFinisher *finish;
    GAsyncQueue *exit_handlers; // Newest first.
    size_t finalisers_left;
} program;

// Of the threads that come here with one flag, only the first goes on.
static void admit_one(atomic_flag *taken) {
    if (atomic_flag_test_and_set(taken))
        for (;;)
            pause();
}

static _Noreturn void conclude(Error *err) {
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    guard_suspend();
    admit_one(&taken);
    Error earlier = {0};
    if (!guard_check_threads(&earlier))
        error_move(err, &earlier);
    program.finish(err);
    conversation_conclude(err);
}

static _Noreturn void end_with(int status, bool has_returned) {
    if (conversation_is_forked())
        _exit(status);
    Error err = {0};
    if (status & STATUS_MASK) {
        error_set(&err, ERROR_EXIT_STATUS, "the program %s status %d",
                  has_returned ? "returned from main with" : "called exit with", status);
        err.status = status & STATUS_MASK;
        guard_add_place(&err, NULL);
    }
    conclude(&err);
}

// The C library's own list would also shut down NVIDIA's libraries, before the device has finished.
static int add_exit_handler(void (*function)(void *), void *argument, void *owner) {
    (void)owner;
    ExitHandler handler = {function, argument};
    g_async_queue_push_front(program.exit_handlers, g_memdup2(&handler, sizeof handler));
    return 0;
}

static void destroy_thread_locals(void) {
    void (*destroy)(void);
    *(void **)&destroy = dlsym(RTLD_DEFAULT, "__call_tls_dtors");
    if (destroy)
        destroy();
}

// A handler may call exit, which goes on with the rest.
static void run_exit_handlers(void) {
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    static _Thread_local bool is_exiting;
    if (!is_exiting)
        admit_one(&taken);
    is_exiting = true;
    destroy_thread_locals();
    for (ExitHandler *next; (next = g_async_queue_try_pop(program.exit_handlers)); g_free(next))
        next->function(next->argument);
    while (program.finalisers_left > 0)
        program.library->image.finalisers.functions[--program.finalisers_left]();
    host_libraries_flush();
    fflush(NULL);
}

static void program_exit(int status) {
    run_exit_handlers();
    end_with(status, false);
}

static void program_exit_at_once(int status) {
    end_with(status, false);
}

static bool goes_at_reset(const Allocation *allocation) {
    return allocation->device == device_if_open()->current() &&
           !allocation_is_variable(allocation) &&
           (allocation->kind == ALLOCATION_PLAIN || allocation_is_host_visible(allocation));
}

// The context stays, since the timing table and the loaded kernels live in it.
static cudaError_t program_reset_device(void) {
    cudaError_t status = cudaDeviceReset();
    if (status)
        return status;
    const Device *device = device_if_open();
    stream_table_end_all(device->current());
    if (device->clear_heap && device->count() == 1)
        device->clear_heap();
    Error err = {0};
    g_autoptr(GPtrArray) live = memory_list();
    for (guint i = 0; i < live->len && !status; i++) {
        const Allocation *allocation = live->pdata[i];
        if (goes_at_reset(allocation))
            status = memory_free(allocation->address, SITE_OF_CALLER(), &err);
    }
    const RunSpec *run = program.run;
    if (!status && run->module.ptx && !module_open(&run->module, run->origin, &err))
        status = cudaErrorUnknown;
    if (err.kind)
        running_fail(&err);
    error_clear(&err);
    return status;
}

// A program that has started itself through `icuda run` is known to its parent as that command.
static bool is_restarted(void) {
    return g_getenv(PROGRAM_RESTARTED_VARIABLE) && !conversation_is_forked();
}

static pid_t program_getpid(void) {
    return is_restarted() ? getppid() : getpid();
}

static pid_t program_getppid(void) {
    return is_restarted() ? atoi(g_getenv(PROGRAM_RESTARTED_VARIABLE)) : getppid();
}

static const Substitute substitutes[] = {
    {"getpid", (AnyFunction *)program_getpid},
    {"getppid", (AnyFunction *)program_getppid},
    {"exit", (AnyFunction *)program_exit},
    {"_exit", (AnyFunction *)program_exit_at_once},
    {"_Exit", (AnyFunction *)program_exit_at_once},
    {"quick_exit", (AnyFunction *)program_exit_at_once},
    {"__cxa_atexit", (AnyFunction *)add_exit_handler},
    {"cudaDeviceReset", (AnyFunction *)program_reset_device},
    {"cudaThreadExit", (AnyFunction *)program_reset_device},
    {NULL, NULL},
};

static char **make_argv(const RunSpec *run) {
    char **argv = g_new0(char *, run->arguments.count + 1);
    for (size_t i = 0; i < run->arguments.count; i++)
        argv[i] = g_strcompress(run->arguments.at[i]);
    return argv;
}

static void start(void *argv) {
    const Image *image = &program.library->image;
    int argc = (int)g_strv_length(argv);
    for (size_t i = 0; i < image->initialisers.count; i++)
        ((Constructor *)image->initialisers.functions[i])(argc, argv, environ);
    int status = ((Main *)image->main)(argc, argv, environ);
    run_exit_handlers();
    end_with(status, true);
}

// The program is owed the whole stack that it would have alone.
static void make_up_for_used_stack(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return;
    limit.rlim_cur = MIN(limit.rlim_cur + 2 * GUARD_GAP_BYTES, limit.rlim_max);
    setrlimit(RLIMIT_STACK, &limit);
}

void program_run(const Library *library, const RunSpec *run, ProgramFinisher *finish) {
    program.library = library;
    program.run = run;
    program.finish = finish;
    program.exit_handlers = g_async_queue_new();
    program.finalisers_left = library->image.finalisers.count;
    substitutes_apply_table(library, substitutes);
    make_up_for_used_stack();
    pointer_names_start(run->pointer_names);
    report_speak_of_program();

    Error err = {0};
    if (library->image.main)
        guard_run(library, NULL, start, make_argv(run), &err);
    else
        error_set(&err, ERROR_COMPILE, "the program has no main");
    conclude(&err);
}
