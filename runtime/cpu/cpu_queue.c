#include "runtime/cpu/cpu_queue.h"

#include <pthread.h>
#include <signal.h>

#include "runtime/base/running.h"
#include "runtime/cpu/cpu_fault.h"
#include "runtime/cpu/cpu_operations.h"

enum {
    MOST_QUEUED = 4096,
    SPIN_US = 50, // Going to sleep and waking takes longer than a small kernel.
    POLL_US = 5000,
    INTERRUPT_GRACE_US = 20000, // Work that is about to finish is not cut off halfway.
    IDLE_THREAD_US = 2000000,
};

// Queues are used again but never freed, and their counts only grow, so a Mark needs no reference.
struct Queue {
    int ordinal;
    unsigned flags;
    uint64_t id;
    bool has_thread;
    GQueue waiting;
    _Atomic uint64_t submitted, finished;
    uint64_t wake_at; // The earliest count that somebody sleeps for; 0 for none.
    GCond has_work, has_progressed;
    GList busy_link;
};

typedef struct {
    GDestroyNotify release;
    void *memory;
} Release;

static void close_own_queues(void *pointer);

static struct {
    GMutex lock;
    GHashTable *created; // The queues that are streams of the program's.
    Queue *legacy[DEVICE_MAX_COUNT];
    GQueue busy, closed, releases;
    unsigned running;
    uint64_t last_id;
} all_queues;
static GPrivate per_thread = G_PRIVATE_INIT(close_own_queues);
static _Thread_local bool is_queue_thread;

// Waiting

static bool is_passed(Mark mark) {
    return !mark.queue || mark.queue->finished >= mark.count;
}

static Mark end_of(Queue *queue) {
    return (Mark){queue, queue->submitted};
}

// Lets go of the lock meanwhile.
static void spin_until(const _Atomic uint64_t *count, uint64_t wanted) {
    g_mutex_unlock(&all_queues.lock);
    gint64 deadline = g_get_monotonic_time() + SPIN_US;
    while (*count < wanted && g_get_monotonic_time() < deadline)
        g_thread_yield();
    g_mutex_lock(&all_queues.lock);
}

static void wait_for(Mark mark) {
    Queue *queue = mark.queue;
    gint64 give_up_at = G_MAXINT64;
    if (!is_passed(mark))
        spin_until(&queue->finished, mark.count);
    while (!is_passed(mark)) {
        gint64 now = g_get_monotonic_time();
        if (!is_queue_thread && running_interrupted())
            give_up_at = MIN(give_up_at, now + INTERRUPT_GRACE_US);
        if (now >= give_up_at && !cpu_fault_is_set())
            cpu_fault_interrupt();
        queue->wake_at = queue->wake_at ? MIN(queue->wake_at, mark.count) : mark.count;
        g_cond_wait_until(&queue->has_progressed, &all_queues.lock, now + POLL_US);
    }
}

// Takes `marks`, which may be NULL.
static void wait_for_all(GArray *marks) {
    for (guint i = 0; marks && i < marks->len; i++)
        wait_for(g_array_index(marks, Mark, i));
    if (marks)
        g_array_unref(marks);
}

static void add_mark(GArray **marks, Mark mark) {
    if (!*marks)
        *marks = g_array_new(false, false, sizeof mark);
    g_array_append_val(*marks, mark);
}

// The legacy default stream and a device's other blocking streams wait for each other.
static bool follows(const Queue *queue, const Queue *other) {
    const Queue *common = all_queues.legacy[queue->ordinal];
    return queue == other ||
           (queue->ordinal == other->ordinal && (queue == common || other == common) &&
            !((queue->flags | other->flags) & cudaStreamNonBlocking));
}

// What new work on `queue` must wait for, among other queues unless `with_own`. NULL for nothing.
static GArray *marks_before(const Queue *queue, bool with_own) {
    GArray *marks = NULL;
    for (GList *link = all_queues.busy.head; link; link = link->next)
        if (follows(queue, link->data) && (with_own || link->data != queue))
            add_mark(&marks, end_of(link->data));
    return marks;
}

static bool is_ready(const Queue *queue) {
    for (GList *link = all_queues.busy.head; link; link = link->next)
        if (follows(queue, link->data))
            return false;
    return true;
}

// Running

static void release_memory(void) {
    for (Release *next; !all_queues.running && (next = g_queue_pop_head(&all_queues.releases));
         g_free(next))
        next->release(next->memory);
}

void cpu_queue_release_later(GDestroyNotify release, void *memory) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    g_queue_push_tail(&all_queues.releases,
                      g_memdup2(&(Release){release, memory}, sizeof(Release)));
    release_memory();
}

static void run_next(Queue *queue) {
    g_autofree Work *work = g_queue_pop_head_link(&queue->waiting)->data;
    wait_for_all(work->earlier);
    wait_for(work->after);
    if (work->run && (!cpu_fault_is_set() || work->survives_fault)) {
        all_queues.running++;
        g_mutex_unlock(&all_queues.lock);
        work->run(work);
        g_mutex_lock(&all_queues.lock);
        all_queues.running--;
        release_memory();
    }
    if (++queue->finished == queue->submitted)
        g_queue_unlink(&all_queues.busy, &queue->busy_link);
    if (queue->wake_at && queue->finished >= queue->wake_at) {
        queue->wake_at = 0;
        g_cond_broadcast(&queue->has_progressed);
    }
}

static bool await_work(Queue *queue) {
    if (!queue->waiting.length)
        spin_until(&queue->submitted, queue->finished + 1);
    while (!queue->waiting.length && g_cond_wait_until(&queue->has_work, &all_queues.lock,
                                                       g_get_monotonic_time() + IDLE_THREAD_US))
        continue;
    return queue->waiting.length > 0;
}

static void *serve(void *pointer) {
    Queue *queue = pointer;
    is_queue_thread = true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    while (await_work(queue))
        run_next(queue);
    queue->has_thread = false;
    return NULL;
}

// The thread takes no signal but those of its own crash, as a host function can have.
static bool start_thread(Queue *queue) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        sigdelset(&blocked, crashes[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    queue->has_thread = pthread_create(&thread, NULL, serve, queue) == 0;
    if (queue->has_thread)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return queue->has_thread;
}

// Streams

static Queue *queue_new(unsigned flags) {
    Queue *queue = g_queue_peek_head(&all_queues.closed);
    queue =
        queue && is_passed(end_of(queue)) ? g_queue_pop_head(&all_queues.closed) : g_new0(Queue, 1);
    queue->ordinal = cpu_current_device();
    queue->flags = flags;
    queue->id = ++all_queues.last_id;
    queue->busy_link.data = queue;
    return queue;
}

static void close_own_queues(void *pointer) {
    g_autofree Queue **queues = pointer;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    for (int ordinal = 0; ordinal < DEVICE_MAX_COUNT; ordinal++)
        if (queues[ordinal])
            g_queue_push_tail(&all_queues.closed, queues[ordinal]);
}

static Queue *default_queue(Queue **by_ordinal) {
    Queue **queue = &by_ordinal[cpu_current_device()];
    if (!*queue)
        *queue = queue_new(cudaStreamDefault);
    return *queue;
}

// A host function may not use the device, and could only deadlock if it waited.
static cudaError_t find(cudaStream_t stream, Queue **queue) {
    if (is_queue_thread)
        return cudaErrorNotPermitted;
    if (stream == cudaStreamPerThread && !g_private_get(&per_thread))
        g_private_set(&per_thread, g_new0(Queue *, DEVICE_MAX_COUNT));
    if (!stream || stream == cudaStreamLegacy)
        *queue = default_queue(all_queues.legacy);
    else if (stream == cudaStreamPerThread)
        *queue = default_queue(g_private_get(&per_thread));
    else
        *queue = all_queues.created ? g_hash_table_lookup(all_queues.created, stream) : NULL;
    return *queue ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cpu_queue_open(unsigned flags, cudaStream_t *stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    if (!all_queues.created)
        all_queues.created = g_hash_table_new(NULL, NULL);
    *stream = (cudaStream_t)queue_new(flags);
    g_hash_table_add(all_queues.created, *stream);
    return cudaSuccess;
}

cudaError_t cpu_queue_close(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    if (!all_queues.created || !g_hash_table_remove(all_queues.created, stream))
        return cudaErrorInvalidResourceHandle;
    g_queue_push_tail(&all_queues.closed, stream);
    return cudaSuccess;
}

cudaError_t cpu_queue_describe(cudaStream_t stream, StreamFacts *facts) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    Queue *queue;
    cudaError_t status = find(stream, &queue);
    if (!status)
        *facts = (StreamFacts){queue->ordinal, queue->flags, queue->id};
    return status;
}

static cudaError_t make_room(Queue *queue) {
    if (queue->waiting.length >= MOST_QUEUED) {
        wait_for((Mark){queue, queue->submitted - MOST_QUEUED / 2});
        cpu_fault_report();
    }
    cudaError_t status = cpu_fault_if_reported();
    if (status)
        return status;
    return queue->has_thread || start_thread(queue) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cpu_queue_submit(cudaStream_t stream, Work *work, Mark *mark) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    Queue *queue;
    cudaError_t status = find(stream, &queue);
    if (status || (status = make_room(queue))) {
        g_free(work);
        return status;
    }
    work->earlier = marks_before(queue, false);
    work->link = (GList){.data = work};
    g_queue_push_tail_link(&queue->waiting, &work->link);
    if (queue->submitted++ == queue->finished) {
        g_queue_push_tail_link(&all_queues.busy, &queue->busy_link);
        g_cond_signal(&queue->has_work);
    }
    if (mark)
        *mark = end_of(queue);
    return cudaSuccess;
}

cudaError_t cpu_queue_wait_for_stream(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    Queue *queue;
    cudaError_t status = find(stream, &queue);
    if (status)
        return status;
    wait_for_all(marks_before(queue, true));
    return cpu_fault_report();
}

static cudaError_t answer_query(bool is_done) {
    return is_done ? cpu_fault_report() : cudaErrorNotReady;
}

cudaError_t cpu_queue_query_stream(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    Queue *queue;
    cudaError_t status = find(stream, &queue);
    return status ? status : answer_query(is_ready(queue));
}

bool cpu_queue_is_ready(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    Queue *queue;
    return !cpu_fault_is_set() && find(stream, &queue) == cudaSuccess && is_ready(queue);
}

cudaError_t cpu_queue_wait_for_mark(Mark mark) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    if (is_queue_thread)
        return cudaErrorNotPermitted;
    wait_for(mark);
    return cpu_fault_report();
}

cudaError_t cpu_queue_query_mark(Mark mark) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    return answer_query(is_passed(mark));
}

cudaError_t cpu_queue_wait_for_device(int ordinal) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    if (is_queue_thread)
        return cudaErrorNotPermitted;
    GArray *marks = NULL;
    for (GList *link = all_queues.busy.head; link; link = link->next)
        if (((Queue *)link->data)->ordinal == ordinal)
            add_mark(&marks, end_of(link->data));
    wait_for_all(marks);
    return cpu_fault_report();
}

void cpu_queue_recover(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all_queues.lock);
    if (!cpu_fault_is_set())
        return;
    cpu_fault_report(); // So that nothing more is queued.
    while (all_queues.busy.head)
        wait_for(end_of(all_queues.busy.head->data));
    cpu_fault_clear();
}
