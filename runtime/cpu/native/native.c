#include "runtime/cpu/native/native.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include "runtime/base/uplink.h"
#include "runtime/cpu/native/translation.h"

// Patience is summed over the cores. It is about half of what a short kernel takes to compile.
enum { PATIENCE_US = 150000, POLL_US = 20000 };

typedef struct {
    Upgrade upgrade;
    const Program *program;
    NativeCode code;
} Native;

static bool is_tier(const char *name) {
    return g_strcmp0(g_getenv("ICUDA_CPU_TIER"), name) == 0;
}

static bool load(Native *native, const char *path, size_t site_count, Error *err) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    NativeFunction **entries = library ? dlsym(library, NATIVE_ENTRIES) : NULL;
    if (!entries)
        return error_set(err, ERROR_COMPILE, "%s", dlerror());
    native->code = (NativeCode){entries, site_count};
    native->upgrade.code = &native->code;
    return true;
}

// The kernel process never waits for the build, since it has the cell's output to pass on. So it is
// asked until it has the library. `stop` may be NULL.
static bool build(Native *native, const atomic_bool *stop, Error *err) {
    size_t site_count = 0;
    g_autofree char *text = translation_write(native->program, &site_count);
    for (gulong waited_us = 0, pause_us; text && !(stop && *stop); waited_us += pause_us) {
        g_auto(Answer) answer = {0};
        if (!uplink_ask(&(Ask){ASK_NATIVE, .build.text = text}, &answer, err))
            return false;
        if (answer.built.library)
            return load(native, answer.built.library, site_count, err);
        g_usleep(pause_us = POLL_US + waited_us / 16);
    }
    return true;
}

// After a failure the interpreter simply goes on.
static void build_unasked(void *native, void *unused) {
    (void)unused;
    Error ignored = {0};
    build(native, NULL, &ignored);
    error_clear(&ignored);
}

// One build at a time leaves the other cores to the launch. The thread takes no signals.
static void *start_builder(void *unused) {
    (void)unused;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThreadPool *pool = g_thread_pool_new(build_unasked, NULL, 1, TRUE, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool;
}

static void request(Upgrade *upgrade) {
    static GOnce once = G_ONCE_INIT;
    GThreadPool *builder = g_once(&once, start_builder, NULL);
    if (builder)
        g_thread_pool_push(builder, upgrade, NULL);
}

Upgrade *native_prepare(const Program *program) {
    if (is_tier("interpreter"))
        return NULL;
    Native *native = g_new0(Native, 1);
    native->program = program;
    native->upgrade.patience_us = is_tier("native") ? 0 : PATIENCE_US;
    native->upgrade.request = is_tier("native") ? NULL : request;
    return &native->upgrade;
}

bool native_await(Upgrade *upgrade, const atomic_bool *stop, Error *err) {
    static GMutex lock;
    if (!upgrade || upgrade->request)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return upgrade->code || build((Native *)upgrade, stop, err);
}
