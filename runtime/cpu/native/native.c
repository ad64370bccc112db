#include "runtime/cpu/native/native.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/cpu/native/translation.h"

// Patience is summed over the cores. It is about half of what a short kernel takes to compile.
enum { PATIENCE_US = 150000, POLL_US = 20000, AWAIT_US = 1000 };

typedef struct {
    Upgrade upgrade;
    const Program *program;
    bool is_forced;
    NativeCode code;
    atomic_bool is_settled; // Its build has ended, and only then may `failure` be read.
    Error failure;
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
// asked until it has the library.
static bool build(Native *native, Error *err) {
    size_t site_count = 0;
    g_autofree char *text = translation_write(native->program, &site_count);
    for (gulong waited_us = 0, pause_us; text; waited_us += pause_us) {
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
static void settle(void *data, void *unused) {
    (void)unused;
    Native *native = data;
    build(native, &native->failure);
    native->is_settled = true;
}

// One build at a time leaves the other cores to the launch. The thread takes no signals.
static void *start_builder(void *unused) {
    (void)unused;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThreadPool *pool = g_thread_pool_new(settle, NULL, 1, TRUE, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool;
}

static void request(Upgrade *upgrade) {
    static GOnce once = G_ONCE_INIT;
    GThreadPool *builder = g_once(&once, start_builder, NULL);
    if (builder)
        g_thread_pool_push(builder, upgrade, NULL);
    else
        ((Native *)upgrade)->is_settled = true;
}

Upgrade *native_prepare(const Program *program) {
    if (is_tier("interpreter"))
        return NULL;
    Native *native = g_new0(Native, 1);
    native->program = program;
    native->is_forced = is_tier("native");
    native->upgrade.patience_us = PATIENCE_US;
    native->upgrade.request = request;
    return &native->upgrade;
}

Upgrade *native_for_launch(Upgrade *upgrade, const atomic_bool *stop, Error *err) {
    Native *native = (Native *)upgrade;
    if (!native || !(native->is_forced || this_cell.is_repeating))
        return upgrade;
    if (!native->is_forced && this_cell.repeats_are_interpreted)
        return NULL;
    upgrade_charge(upgrade, PATIENCE_US);
    for (; !native->is_settled && !*stop; g_usleep(AWAIT_US))
        this_cell.has_awaited_code = true;
    if (native->is_forced && native->is_settled && native->failure.kind)
        error_set(err, native->failure.kind, "%s", native->failure.message);
    return upgrade;
}
