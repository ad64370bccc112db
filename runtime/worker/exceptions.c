// Reports an exception that a cell did not catch, at the line that threw it. By the time it is
// caught that frame has gone, so the worker stands in front of the C++ library's throw.
#include <dlfcn.h>
#include <signal.h>

#include "runtime/shared/text.h"
#include "runtime/worker/guard.h"

// std::type_info, as the Itanium C++ ABI lays it out.
typedef struct {
    const void *vtable;
    const char *name; // After a '*' if the type is local to its library.
} TypeInfo;

typedef void Throw(void *exception, void *type, void (*destroy)(void *));

static _Thread_local Trace last_throw;

// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __cxa_throw(void *exception, void *type, void (*destroy)(void *)) {
    static void *next;
    if (g_once_init_enter(&next))
        g_once_init_leave(&next, dlsym(RTLD_NEXT, "__cxa_throw"));
    if (guard_is_active())
        trace_take(&last_throw);
    Throw *library_throw;
    *(void **)&library_throw = next;
    library_throw(exception, type, destroy);
}

static char *current_exception_type(void) {
    const TypeInfo *(*ask)(void);
    *(void **)&ask = dlsym(RTLD_DEFAULT, "__cxa_current_exception_type");
    const TypeInfo *type = ask ? ask() : NULL;
    return type ? text_demangle_type(type->name + (type->name[0] == '*')) : g_strdup("unknown");
}

void icuda_uncaught(const char *what) {
    g_autofree char *type = current_exception_type();
    Error err = {0};
    error_set(&err, ERROR_HOST_CRASH, "uncaught exception of type %s%s%s", type, what ? ": " : "",
              what ? what : "");
    err.status = -SIGABRT; // As std::terminate ends a program.
    guard_add_place(&err, &last_throw);
    last_throw.count = 0;
    // Suspended, it is kept for the end of the step; a jump would never finish the catch.
    Guard *guard = guard_suspend();
    running_fail(&err);
    guard_resume(guard);
}
