// draft.h: a file's new contents, which take its place only once they are whole. Where the file
// system allows, a draft has no name until then, so a process that is killed leaves nothing.
#pragma once
#include <stdbool.h>

typedef struct {
    int fd;
    const char *target; // Borrowed.
    char *name;         // NULL while it has none.
    bool replaces;
} Draft;

// Both set errno on failure. The permissions of a file that is at `target` are kept.
bool draft_open(Draft *draft, const char *target);
bool draft_publish(Draft *draft);
// Discards a draft that was not published. Follows draft_open, whatever that returned.
void draft_close(Draft *draft);
