// interrupt.h: the wish to stop a request or the whole kernel, as a descriptor that the main thread
// can poll. Safe from any thread.
#pragma once
#include <stdbool.h>

typedef struct Interrupt Interrupt;

Interrupt *interrupt_new(void);
void interrupt_free(Interrupt *interrupt);

void interrupt_begin_request(Interrupt *interrupt);
void interrupt_end_request(Interrupt *interrupt);

// Lasts until the request ends. Between requests it does nothing.
void interrupt_raise(Interrupt *interrupt);
// Lasts for good: the kernel is to shut down.
void interrupt_raise_final(Interrupt *interrupt);

int interrupt_fd(const Interrupt *interrupt); // Readable while either is raised.
bool interrupt_is_raised(const Interrupt *interrupt);
bool interrupt_is_final(const Interrupt *interrupt);
