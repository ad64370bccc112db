#include "kernel/magics/state.h"

#include "kernel/magics/journal.h"

MagicState *magic_state_new(void) {
    MagicState *state = g_new(MagicState, 1);
    *state = (MagicState){json_object(), journal_new(), 0};
    return state;
}

void magic_state_free(MagicState *state) {
    json_decref(state->groups);
    g_ptr_array_unref(state->journal);
    g_free(state);
}
