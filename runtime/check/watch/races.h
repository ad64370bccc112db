// races.h: the rules for a data race, in shared and global memory alike.
#pragma once
#include "runtime/check/watch/run.h"

// One thread's access to one piece.
typedef struct {
    Watched *watched;
    const Role *role;
    unsigned thread;
    Piece *piece;
    uint64_t offset, bytes;
    const char *value; // What a write is about to store; NULL if that is not known.
    bool is_signal;    // It is a write that follows a fence, as one to a flag does.
} Touch;

// How many bits of a stamp are left for the time, in a run of this many blocks; 0 if too few.
unsigned races_time_bits(uint64_t block_count);
// Notes any race, and remembers the access. The piece has granules.
void races_examine(const Touch *touch);
// The thread's cp.async to these bytes is complete.
void races_complete_copy(Watched *watched, unsigned thread, uint64_t offset, uint64_t bytes);
