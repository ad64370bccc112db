#include "runtime/worker/substitutes.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/time.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "runtime/api/host_probe.h"
#include "runtime/check/check_clock.h"
#include "runtime/check/unawaited.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/guard.h"

// A cell's clocks, which leave out the time spent on checking its launches. Its timed waits take
// their deadlines by the same clocks. Other libraries in the worker keep the real ones.

extern const Substitute clocks_substitutes[];

#define NS_PER_S INT64_C(1000000000)
// What std::future's timed waits call, by the system clock and by the steady one.
#define FUTEX_WAIT(name)                                                                           \
    "_ZNSt28__atomic_futex_unsigned_base" name                                                     \
    "EPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE"
#define SYSTEM_FUTEX_WAIT FUTEX_WAIT("19_M_futex_wait_until")
#define STEADY_FUTEX_WAIT FUTEX_WAIT("26_M_futex_wait_until_steady")

// Readings

static int64_t read_ns(clockid_t clock) {
    struct timespec now = {0};
    check_clock_read(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static clock_t cell_clock(void) {
    return read_ns(CLOCK_PROCESS_CPUTIME_ID) / (NS_PER_S / CLOCKS_PER_SEC);
}

static time_t cell_time(time_t *copy) {
    time_t now = read_ns(CLOCK_REALTIME) / NS_PER_S;
    if (copy)
        *copy = now;
    return now;
}

static int cell_gettimeofday(struct timeval *time, void *zone) {
    struct timeval real;
    int result = zone ? gettimeofday(&real, zone) : 0;
    int64_t ns = read_ns(CLOCK_REALTIME);
    if (time)
        *time = (struct timeval){ns / NS_PER_S, ns % NS_PER_S / 1000};
    return result;
}

static int cell_timespec_get(struct timespec *time, int base) {
    return base == TIME_UTC && check_clock_read(CLOCK_REALTIME, time) == 0 ? base : 0;
}

static double cell_wall_seconds(void) {
    return (double)read_ns(CLOCK_MONOTONIC) / NS_PER_S;
}

// A time_point is returned as its count of nanoseconds.
static int64_t cell_steady_now(void) {
    return read_ns(CLOCK_MONOTONIC);
}

static int64_t cell_system_now(void) {
    return read_ns(CLOCK_REALTIME);
}

// Waits

static int cell_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                               const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(clock, *deadline);
    return pthread_cond_clockwait(condition, mutex, clock, &real);
}

// The condition may have the monotonic clock, which is behind by just as much.
static int cell_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                               const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(CLOCK_REALTIME, *deadline);
    return pthread_cond_timedwait(condition, mutex, &real);
}

static int cell_cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(CLOCK_REALTIME, *deadline);
    return cnd_timedwait(condition, mutex, &real);
}

static int cell_mtx_timedlock(mtx_t *mutex, const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(CLOCK_REALTIME, *deadline);
    return mtx_timedlock(mutex, &real);
}

static int cell_timedjoin(pthread_t thread, void **result, const struct timespec *deadline) {
    if (!deadline)
        return pthread_join(thread, result);
    struct timespec real = check_clock_real_deadline(CLOCK_REALTIME, *deadline);
    return pthread_timedjoin_np(thread, result, &real);
}

static int cell_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(clock, *deadline);
    return pthread_mutex_clocklock(mutex, clock, &real);
}

static int cell_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
    return cell_mutex_clocklock(mutex, CLOCK_REALTIME, deadline);
}

static int cell_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                            const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(clock, *deadline);
    return pthread_rwlock_clockrdlock(lock, clock, &real);
}

static int cell_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline) {
    return cell_clockrdlock(lock, CLOCK_REALTIME, deadline);
}

static int cell_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                            const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(clock, *deadline);
    return pthread_rwlock_clockwrlock(lock, clock, &real);
}

static int cell_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline) {
    return cell_clockwrlock(lock, CLOCK_REALTIME, deadline);
}

static int cell_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline) {
    struct timespec real = check_clock_real_deadline(clock, *deadline);
    return sem_clockwait(semaphore, clock, &real);
}

static int cell_sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    return cell_sem_clockwait(semaphore, CLOCK_REALTIME, deadline);
}

typedef bool FutexWait(void *self, unsigned *word, unsigned value, bool has_deadline,
                       int64_t seconds, int64_t nanoseconds);

static FutexWait *find_futex_wait(const char *symbol) {
    return (FutexWait *)(uintptr_t)dlsym(RTLD_DEFAULT, symbol);
}

static bool cell_system_futex_wait(void *self, unsigned *word, unsigned value, bool has_deadline,
                                   int64_t seconds, int64_t nanoseconds) {
    struct timespec real =
        check_clock_real_deadline(CLOCK_REALTIME, (struct timespec){seconds, nanoseconds});
    return find_futex_wait(SYSTEM_FUTEX_WAIT)(self, word, value, has_deadline, real.tv_sec,
                                              real.tv_nsec);
}

static bool cell_steady_futex_wait(void *self, unsigned *word, unsigned value, bool has_deadline,
                                   int64_t seconds, int64_t nanoseconds) {
    struct timespec real =
        check_clock_real_deadline(CLOCK_MONOTONIC, (struct timespec){seconds, nanoseconds});
    return find_futex_wait(STEADY_FUTEX_WAIT)(self, word, value, has_deadline, real.tv_sec,
                                              real.tv_nsec);
}

const Substitute clocks_substitutes[] = {
    {"clock", (AnyFunction *)cell_clock},
    {"time", (AnyFunction *)cell_time},
    {"gettimeofday", (AnyFunction *)cell_gettimeofday},
    {"clock_gettime", (AnyFunction *)check_clock_read},
    {"timespec_get", (AnyFunction *)cell_timespec_get},
    {"omp_get_wtime", (AnyFunction *)cell_wall_seconds},
    {"MPI_Wtime", (AnyFunction *)cell_wall_seconds},
    {"_ZNSt6chrono3_V212steady_clock3nowEv", (AnyFunction *)cell_steady_now},
    {"_ZNSt6chrono3_V212system_clock3nowEv", (AnyFunction *)cell_system_now},
    {"pthread_cond_clockwait", (AnyFunction *)cell_cond_clockwait},
    {"pthread_cond_timedwait", (AnyFunction *)cell_cond_timedwait},
    {"cnd_timedwait", (AnyFunction *)cell_cnd_timedwait},
    {"mtx_timedlock", (AnyFunction *)cell_mtx_timedlock},
    {"pthread_timedjoin_np", (AnyFunction *)cell_timedjoin},
    {"pthread_mutex_clocklock", (AnyFunction *)cell_mutex_clocklock},
    {"pthread_mutex_timedlock", (AnyFunction *)cell_mutex_timedlock},
    {"pthread_rwlock_clockrdlock", (AnyFunction *)cell_clockrdlock},
    {"pthread_rwlock_timedrdlock", (AnyFunction *)cell_timedrdlock},
    {"pthread_rwlock_clockwrlock", (AnyFunction *)cell_clockwrlock},
    {"pthread_rwlock_timedwrlock", (AnyFunction *)cell_timedwrlock},
    {"sem_clockwait", (AnyFunction *)cell_sem_clockwait},
    {"sem_timedwait", (AnyFunction *)cell_sem_timedwait},
    {SYSTEM_FUTEX_WAIT, (AnyFunction *)cell_system_futex_wait},
    {STEADY_FUTEX_WAIT, (AnyFunction *)cell_steady_futex_wait},
    {NULL, NULL},
};

// Files

#define OSTREAM_WRITE "_ZNSo5writeEPKcl"

void substitutes_touch(const void *bytes, size_t size) {
    if (unawaited_protects())
        host_probe(bytes, size, false);
}

static ssize_t cell_read(int fd, void *bytes, size_t size) {
    substitutes_touch(bytes, size);
    return read(fd, bytes, size);
}

static ssize_t cell_write(int fd, const void *bytes, size_t size) {
    substitutes_touch(bytes, size);
    return write(fd, bytes, size);
}

static size_t cell_fread(void *items, size_t size, size_t count, FILE *file) {
    substitutes_touch(items, size * count);
    return fread(items, size, count, file);
}

static size_t cell_fwrite(const void *items, size_t size, size_t count, FILE *file) {
    substitutes_touch(items, size * count);
    return fwrite(items, size, count, file);
}

static void *cell_ostream_write(void *stream, const char *bytes, long size) {
    typedef void *Write(void *stream, const char *bytes, long size);
    static Write *_Atomic original;
    if (!original)
        original = (Write *)(uintptr_t)dlsym(RTLD_DEFAULT, OSTREAM_WRITE);
    substitutes_touch(bytes, (size_t)MAX(size, 0));
    return original(stream, bytes, size);
}

// Ends and sleeps

static void end_cell(int status, Error *err) {
    fflush(NULL);
    if (conversation_is_forked())
        _exit(status);
    guard_leave(err);
}

static void cell_exit(int status) {
    Error err = {0};
    if (status != 0 && !conversation_is_forked()) {
        error_set(&err, ERROR_EXIT_STATUS, "the cell called exit with status %d", status);
        err.status = status & UINT8_MAX;
        guard_add_place(&err, NULL);
    }
    end_cell(status, &err);
}

// The `return` has left no frame, so its line is not known.
void icuda_returned(int status) {
    Error err = {0};
    if (status != 0)
        error_set(&err, ERROR_EXIT_STATUS, "the cell returned status %d", status);
    err.status = status & UINT8_MAX;
    end_cell(status, &err);
}

// The compiler's own file name and line would mean nothing to the user.
static void cell_assert_fail(const char *expression, const char *file, unsigned line,
                             const char *function) {
    (void)file, (void)line, (void)function;
    if (conversation_is_forked())
        g_error("assertion failed: %s", expression);
    Error err = {0};
    error_set(&err, ERROR_HOST_CRASH, "assertion failed in host code: %s", expression);
    err.status = -SIGABRT;
    guard_add_place(&err, NULL);
    guard_leave(&err);
}

// An interrupt cuts a sleep short, and the cell must not go on as if it had slept.
static int after_sleep(int result) {
    if (running_interrupted() && guard_is_active()) {
        Fault interrupt = {.signal = WIRE_INTERRUPT_SIGNAL};
        trace_take(&interrupt.trace);
        guard_leave_for(&interrupt);
    }
    return result;
}

static unsigned cell_sleep(unsigned seconds) {
    return (unsigned)after_sleep((int)sleep(seconds));
}

static int cell_usleep(useconds_t microseconds) {
    return after_sleep(usleep(microseconds));
}

static int cell_nanosleep(const struct timespec *time, struct timespec *left) {
    return after_sleep(nanosleep(time, left));
}

static int cell_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                                struct timespec *left) {
    struct timespec real = flags & TIMER_ABSTIME ? check_clock_real_deadline(clock, *time) : *time;
    return after_sleep(clock_nanosleep(clock, flags, &real, left));
}

static int cell_pause(void) {
    return after_sleep(pause());
}

static const Substitute substitutes[] = {
    {"exit", (AnyFunction *)cell_exit},
    {"_exit", (AnyFunction *)cell_exit},
    {"_Exit", (AnyFunction *)cell_exit},
    {"quick_exit", (AnyFunction *)cell_exit},
    {"__assert_fail", (AnyFunction *)cell_assert_fail},
    {"sleep", (AnyFunction *)cell_sleep},
    {"usleep", (AnyFunction *)cell_usleep},
    {"nanosleep", (AnyFunction *)cell_nanosleep},
    {"clock_nanosleep", (AnyFunction *)cell_clock_nanosleep},
    {"pause", (AnyFunction *)cell_pause},
    {"read", (AnyFunction *)cell_read},
    {"write", (AnyFunction *)cell_write},
    {"fread", (AnyFunction *)cell_fread},
    {"fwrite", (AnyFunction *)cell_fwrite},
    {OSTREAM_WRITE, (AnyFunction *)cell_ostream_write},
    {NULL, NULL},
};

void substitutes_apply_table(const Library *library, const Substitute *table) {
    for (; table->symbol; table++) {
        Import *import = library_import(library, table->symbol);
        if (import && !import->own_data)
            image_redirect(import, (void *)(uintptr_t)table->function);
    }
}

void substitutes_apply(const Library *library) {
    substitutes_apply_table(library, clocks_substitutes);
    substitutes_apply_table(library, substitutes);
}
