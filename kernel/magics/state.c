#include "kernel/magics/state.h"

#include "kernel/magics/journal.h"

static void free_state(void *data) {
    MagicState *state = data;
    json_decref(state->groups);
    g_ptr_array_unref(state->journal);

    g_free(state);
}

MagicState *magic_state(Notebook *notebook) {
    MagicState *state = g_dataset_get_data(notebook, "magics");
    if (!state) {
        state = g_new(MagicState, 1);
        *state = (MagicState){json_object(), journal_new()};
        g_dataset_set_data_full(notebook, "magics", state, free_state);
    }
    return state;
}
