#include "runtime/launch/repeats.h"

#include <stdatomic.h>

static atomic_bool is_repeating;
static _Atomic uint64_t launches;

void repeats_set(bool are_on) {
    is_repeating = are_on;
}

bool repeats_are_on(void) {
    return is_repeating;
}

void repeats_note_launch(void) {
    launches++;
}

uint64_t repeats_launch_count(void) {
    return launches;
}
