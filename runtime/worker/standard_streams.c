#include "runtime/worker/standard_streams.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/uplink.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/guard.h"
#include "runtime/worker/substitutes.h"

static struct {
    // The lock of `stream` covers the rest.
    FILE *stream; // NULL in the foreground.
    GString *unread;
    int file; // What freopen has put in the user's place.
} input = {.file = -1};

// To jump from here would leave the stream locked, so the cell is stopped as it gets the result.
static ssize_t stop_on_return(void) {
    this_cell.is_interrupted = true;
    if (guard_is_active())
        guard_set_trap(true);
    errno = EIO; // Not EINTR, which callers try again.
    return -1;
}

// False on an interrupt. At the end of input it adds nothing.
static bool ask_for_line(void) {
    Error err = {0};
    g_auto(Answer) answer = {0};
    uplink_ask(&(Ask){.kind = ASK_INPUT}, &answer, &err);
    const json_t *line = answer.input;
    if (line) {
        g_string_append_len(input.unread, json_string_value(line),
                            (gssize)json_string_length(line));
        g_string_append_c(input.unread, '\n');
    }
    bool is_interrupted = err.kind == ERROR_INTERRUPT;
    error_clear(&err);
    return !is_interrupted;
}

static ssize_t read_input(void *unused, char *bytes, size_t size) {
    (void)unused;
    if (input.file >= 0)
        return read(input.file, bytes, size);
    if (size > 0 && input.unread->len == 0 && !ask_for_line())
        return stop_on_return();
    size = MIN(size, input.unread->len);
    memcpy(bytes, input.unread->str, size);
    g_string_erase(input.unread, 0, (gssize)size);
    return (ssize_t)size;
}

static int seek_input(void *unused, off64_t *offset, int whence) {
    (void)unused;
    if (input.file >= 0)
        return (*offset = lseek(input.file, *offset, whence)) < 0 ? -1 : 0;
    errno = ESPIPE;
    return -1;
}

void standard_streams_install(bool is_foreground) {
    if (is_foreground) {
        fcntl(WIRE_STDERR_FD, F_SETFD, FD_CLOEXEC);
        return;
    }
    setvbuf(stdout, NULL, _IONBF, 0); // A notebook shows text as it is printed.
    input.unread = g_string_new(NULL);
    stdin = input.stream =
        fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_input, .seek = seek_input});
}

// Takes `next`, or -1 for the user.
static void switch_to(int next) {
    flockfile(input.stream);
    __fpurge(input.stream);
    clearerr(input.stream);
    g_string_truncate(input.unread, 0);
    if (input.file >= 0)
        close(input.file);
    input.file = next;
    funlockfile(input.stream);
}

// std::cin.clear(). The state is in a virtual base, whose offset the Itanium ABI puts in the
// vtable.
static void clear_cin(void) {
    enum { BASE_OFFSET_SLOT = -3 };
    ptrdiff_t **cin = dlsym(RTLD_DEFAULT, "_ZSt3cin");
    void (*clear)(void *ios, int state);
    *(void **)&clear =
        dlsym(RTLD_DEFAULT, "_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate");
    if (cin && *cin && clear)
        clear((char *)cin + (*cin)[BASE_OFFSET_SLOT], 0);
}

void standard_streams_begin_cell(void) {
    if (!input.stream || ftrylockfile(input.stream) != 0)
        return; // A thread of an earlier cell is still reading.
    switch_to(-1);
    clear_cin();
    funlockfile(input.stream);
}

static ssize_t cell_read(int fd, void *bytes, size_t size) {
    substitutes_touch(bytes, size);
    if (fd != STDIN_FILENO)
        return read(fd, bytes, size);
    flockfile(input.stream);
    ssize_t got = read_input(NULL, bytes, size);
    funlockfile(input.stream);
    return got;
}

static int cell_fileno(FILE *which) {
    return which == input.stream ? STDIN_FILENO : fileno(which);
}

static FILE *cell_freopen(const char *path, const char *mode, FILE *which) {
    if (which != input.stream)
        return freopen(path, mode, which);
    if (!path)
        return input.stream;
    int fd = open(path, O_RDONLY | O_CLOEXEC), cause = errno;
    switch_to(fd >= 0 ? fd : open("/dev/null", O_RDONLY | O_CLOEXEC));
    errno = cause;
    return fd >= 0 ? input.stream : NULL;
}

static int cell_fclose(FILE *which) {
    if (which != input.stream)
        return fclose(which);
    cell_freopen("/dev/null", "r", input.stream);
    return 0;
}

// Out of step with stdio, std::cin would read the descriptor. Staying in step only costs speed.
static bool cell_sync_with_stdio(bool wanted) {
    static bool in_step = true;
    bool was = in_step;
    in_step &= wanted;
    return was;
}

static const Substitute substitutes[] = {
    {"read", (AnyFunction *)cell_read},
    {"fileno", (AnyFunction *)cell_fileno},
    {"freopen", (AnyFunction *)cell_freopen},
    {"freopen64", (AnyFunction *)cell_freopen},
    {"fclose", (AnyFunction *)cell_fclose},
    {"_ZNSt8ios_base15sync_with_stdioEb", (AnyFunction *)cell_sync_with_stdio},
    {NULL, NULL},
};

void standard_streams_apply(const Library *library, bool driver_may_assert) {
    if (input.stream)
        substitutes_apply_table(library, substitutes);
    else if (!driver_may_assert)
        dup2(WIRE_STDERR_FD, STDERR_FILENO);
}
