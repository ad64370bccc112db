// process.h: a child of the kernel. It leads a process group of its own, so that a client's signals
// reach the kernel alone, and the group dies with the kernel. Start children from the main thread
// only.
#pragma once
#include <sys/types.h>

#include "runtime/shared/error.h"

enum { PROCESS_CHANNEL_FD = 3, PROCESS_STDERR_FD = 4 }; // Where the child finds these.

typedef enum {
    PROCESS_CHANNEL = 1 << 0,       // A socket for runtime/shared/channel.h.
    PROCESS_OUTPUT = 1 << 1,        // Pipes from stdout and stderr; else both go to /dev/null.
    PROCESS_MERGED_OUTPUT = 1 << 2, // One pipe, `out`, from both.
    PROCESS_BACKGROUND = 1 << 3,    // Lowest scheduling priority.
    // It stays in our process group, as a shell's command would, and has our stdin and stdout, and
    // our stderr as PROCESS_STDERR_FD. It needs a channel.
    PROCESS_FOREGROUND = 1 << 4,
    PROCESS_INPUT = 1 << 5, // A pipe to stdin; else that is /dev/null.
} ProcessFlags;

// Descriptors that were not asked for are -1. The pipes do not block.
typedef struct {
    pid_t pid; // 0 when there is no child.
    int channel, out, err, in;
} Process;

// Searches PATH for argv[0]. `environment` NULL means the kernel's.
bool process_start(Process *process, const char *const *argv, const char *const *environment,
                   ProcessFlags flags, Error *err);
// Waits until `fd` is readable. False if `interrupt_fd` is first, or `patience_ms` (-1: none)
// passes.
bool process_await(int fd, int interrupt_fd, int patience_ms);
// Reads `out` until the child has ended, and keeps about `most_bytes` at most. NULL if a wait fails
// as above.
GString *process_read_to_end(const Process *process, size_t most_bytes, int interrupt_fd,
                             int patience_ms);
// Takes `fd`, for the foreground child to inherit. Returns the number that it will have there.
int process_pass_on(int fd);
// The child in the foreground, or 0. Safe from any thread.
pid_t process_foreground(void);
// Kills the child and its group, without waiting.
void process_kill(const Process *process);
// Whether the child has ended; never blocks.
bool process_has_ended(const Process *process);
// Kills what is left of the group, reaps the child and closes the descriptors. Returns the wait
// status. Does nothing where there is no child.
int process_finish(Process *process);

// A file installed beside the running binary, such as "icuda-worker-13" or "include".
char *process_sibling_path(const char *name);

// Runs a program to its end for what it prints.

// Its stdout and stderr together. Fails if it cannot start, ends with a status above
// `highest_status` or prints too much, and with an interrupt once `interrupt_fd` is readable.
char *process_output(const char *const *argv, int highest_status, int interrupt_fd, Error *err);
