// unawaited.h: warns when host code uses managed or pinned memory that queued work writes, with no
// wait between. Safe from any thread.
//
// The pages are protected until a call that may wait, so the warning does not depend on timing. On
// a GPU it is for pinned memory only.
#pragma once
#include <driver_types.h>

#include "runtime/base/running.h"
#include "runtime/check/written.h"

// Every runtime call starts with this, and counts as a wait unless it ends with one of the next
// three.
void unawaited_begin_call(void);
// The call has waited for nothing, and its work does not write memory that the host can see.
void unawaited_note_no_wait(void);
// `stored` is as in a Check. `kernel` stands for the kernel's code.
void unawaited_note_launch(const void *kernel, const GArray *stored, cudaStream_t stream,
                           Site site);
// An asynchronous copy to `bytes` of a pinned or managed allocation. `call` is static.
void unawaited_note_copy(const char *call, Stretch bytes, cudaStream_t stream, Site site);
// For a wait outside a runtime call. It must come before such memory is freed.
void unawaited_note_wait(void);

// `describe` gives a site's line, or NULL if it is not the user's. Nothing is protected until then.
void unawaited_install(char *(*describe)(Site site));
// Whether any page is protected. A system call that is given one fails, so touch it first.
bool unawaited_protects(void);
// For the handler of a forbidden access to `address`, with the return addresses of the code that
// made it. True if the access is to be tried again.
bool unawaited_catch(uint64_t address, void *const *frames, int count);
