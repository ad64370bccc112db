// sweeper.h: a process that outlives the kernel by a moment, and clears up after one that was
// killed. It ends the process groups and removes the folders that it was told of and that are still
// its concern. Until it is started, telling it does nothing.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

// Call before any thread starts.
void sweeper_start(void);
// Returns once it has swept and gone.
void sweeper_stop(void);

void sweeper_mind_group(pid_t group, bool minds);
void sweeper_mind_folder(const char *path);
void sweeper_remove_folder(const char *path); // Now, with all that is in it.
