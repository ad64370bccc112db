#include "kernel/jupyter/interrupt.h"

#include <glib.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef enum { STATE_IDLE, STATE_RUNNING, STATE_RAISED, STATE_FINAL } State;

struct Interrupt {
    GMutex lock; // Keeps the descriptor in step with the state.
    _Atomic State state;
    int fd;
};

Interrupt *interrupt_new(void) {
    Interrupt *interrupt = g_new0(Interrupt, 1);
    g_mutex_init(&interrupt->lock);
    interrupt->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return interrupt;
}

void interrupt_free(Interrupt *interrupt) {
    close(interrupt->fd);
    g_mutex_clear(&interrupt->lock);
    g_free(interrupt);
}

void interrupt_begin_request(Interrupt *interrupt) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&interrupt->lock);
    if (interrupt->state == STATE_IDLE)
        interrupt->state = STATE_RUNNING;
}

void interrupt_end_request(Interrupt *interrupt) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&interrupt->lock);
    if (interrupt->state == STATE_RAISED)
        eventfd_read(interrupt->fd, &(eventfd_t){0});
    if (interrupt->state != STATE_FINAL)
        interrupt->state = STATE_IDLE;
}

void interrupt_raise(Interrupt *interrupt) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&interrupt->lock);
    if (interrupt->state != STATE_RUNNING)
        return;
    interrupt->state = STATE_RAISED;
    eventfd_write(interrupt->fd, 1);
}

void interrupt_raise_final(Interrupt *interrupt) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&interrupt->lock);
    interrupt->state = STATE_FINAL;
    eventfd_write(interrupt->fd, 1);
}

int interrupt_fd(const Interrupt *interrupt) {
    return interrupt->fd;
}

bool interrupt_is_raised(const Interrupt *interrupt) {
    return interrupt->state >= STATE_RAISED;
}

bool interrupt_is_final(const Interrupt *interrupt) {
    return interrupt->state == STATE_FINAL;
}
