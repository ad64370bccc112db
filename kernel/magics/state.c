#include "kernel/magics/state.h"

MagicState *magic_state_new(void) {
    MagicState *state = g_new(MagicState, 1);
    *state = (MagicState){json_object(), journal_new(), 0};
    return state;
}

void magic_state_free(MagicState *state) {
    json_decref(state->groups);
    journal_free(state->journal);
    g_free(state);
}
