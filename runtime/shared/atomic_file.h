// atomic_file.h: a file's new contents, which take its place only once they are whole. Where the
// file system allows, the new file has no name until then, so a process that is killed leaves
// nothing.
#pragma once
#include <stdbool.h>

typedef struct {
    int fd;
    const char *target; // Borrowed.
    char *name;         // NULL while it has none.
    bool replaces;
} AtomicFile;

// Both set errno on failure. The permissions of a file that is at `target` are kept.
bool atomic_file_open(AtomicFile *file, const char *target);
bool atomic_file_publish(AtomicFile *file);
// Discards one that was not published. Follows atomic_file_open, whatever that returned.
void atomic_file_close(AtomicFile *file);
