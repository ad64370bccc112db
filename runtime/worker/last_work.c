#include "runtime/worker/last_work.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

#include "runtime/api/api.h"
#include "runtime/launch/in_flight.h"
#include "runtime/launch/kernel_fault.h"
#include "runtime/worker/conversation.h"
#include "runtime/worker/host_libraries.h"

// A kernel that ends within this long of an interrupt costs no host variable.
enum { STUCK_AFTER_US = 300000 };

static sem_t interrupts;

static bool is_stuck(void) {
    const Device *device = device_if_open();
    uint64_t running = device && !device->recover ? in_flight_running() : 0;
    if (!running)
        return false;
    g_usleep(STUCK_AFTER_US);
    return running_interrupted() && in_flight_running() == running && !api_device_is_lost();
}

static void *watch(void *unused) {
    (void)unused;
    while (sem_wait(&interrupts) != 0 || !running_interrupted() || !is_stuck())
        continue;
    Error err = {0};
    kernel_fault_describe_stop(&err);
    conversation_abandon(&err);
}

void last_work_watch(void) {
    sem_init(&interrupts, 0, 0);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch, NULL) == 0)
        pthread_detach(watcher);
}

void last_work_note_interrupt(void) {
    sem_post(&interrupts);
}

static void *settle(void *unused) {
    if (ftrylockfile(stdout) == 0) {
        host_libraries_flush();
        funlockfile(stdout);
    }
    api_finish_work();
    return unused;
}

void last_work_abandon(Error *err) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LAST_WORK_PATIENCE_S;
    pthread_t settler;
    if (pthread_create(&settler, NULL, settle, NULL) == 0 &&
        pthread_timedjoin_np(settler, NULL, &deadline) == ETIMEDOUT)
        error_add_line(err, "  Any work that was still on the device was stopped halfway.");
    conversation_abandon(err);
}
