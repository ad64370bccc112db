#include "runtime/arrays/cores.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>

enum { MOST_THREADS = 16 }; // More would only wait for memory.

typedef struct {
    void (*run)(void *context, size_t index);
    void *context;
    size_t count;
    _Atomic size_t next;
} Loop;

static void *take_turns(void *pointer) {
    Loop *loop = pointer;
    for (size_t index; (index = loop->next++) < loop->count;)
        loop->run(loop->context, index);
    return NULL;
}

void cores_run(void (*run)(void *context, size_t index), void *context, size_t count,
               size_t most_threads) {
    Loop loop = {run, context, count, 0};
    size_t threads = MIN(MIN(count, most_threads), MIN(g_get_num_processors(), MOST_THREADS));
    GThread *helpers[MOST_THREADS] = {0};
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (size_t i = 1; i < threads; i++)
        helpers[i] = g_thread_try_new("arrays", take_turns, &loop, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    take_turns(&loop);
    for (size_t i = 1; i < threads; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);
}
