// GLib's mutexes are bare futexes, and its pools and queues rest on them, so ThreadSanitizer must
// be told of the order that they make. The linker puts each __wrap_NAME in NAME's place.
#include <glib.h>
#include <sanitizer/tsan_interface.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

WRAP(g_mutex_lock);
void __wrap_g_mutex_lock(GMutex *mutex) {
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(g_mutex_unlock);
void __wrap_g_mutex_unlock(GMutex *mutex) {
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(g_cond_wait);
void __wrap_g_cond_wait(GCond *cond, GMutex *mutex) {
    __tsan_release(mutex);
    __real_g_cond_wait(cond, mutex);
    __tsan_acquire(mutex);
}

WRAP(g_cond_wait_until);
gboolean __wrap_g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_us) {
    __tsan_release(mutex);
    gboolean was_signalled = __real_g_cond_wait_until(cond, mutex, end_us);
    __tsan_acquire(mutex);
    return was_signalled;
}

WRAP(g_once_init_enter);
gboolean __wrap_g_once_init_enter(volatile void *location) {
    gboolean is_first = __real_g_once_init_enter(location);
    __tsan_acquire((void *)location);
    return is_first;
}

WRAP(g_once_init_leave);
void __wrap_g_once_init_leave(volatile void *location, gsize value) {
    __tsan_release((void *)location);
    __real_g_once_init_leave(location, value);
}

static void run_task(void *task, void *function) {
    __tsan_acquire(task);
    ((GFunc)(uintptr_t)function)(task, NULL);
}

// None of our pools has data of its own.
WRAP(g_thread_pool_new);
GThreadPool *__wrap_g_thread_pool_new(GFunc function, void *data, int most, gboolean is_exclusive,
                                      GError **cause) {
    g_assert_null(data);
    return __real_g_thread_pool_new(run_task, (void *)(uintptr_t)function, most, is_exclusive,
                                    cause);
}

WRAP(g_thread_pool_push);
gboolean __wrap_g_thread_pool_push(GThreadPool *pool, void *task, GError **cause) {
    __tsan_release(task);
    return __real_g_thread_pool_push(pool, task, cause);
}
// NOLINTEND(bugprone-reserved-identifier)
