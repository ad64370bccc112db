// %seed: starts the values of randu() and randn() again.
#include "kernel/magics/magic.h"

bool magic_seed(const Invocation *call, Error *err) {
    guint64 seed;
    if (!g_ascii_string_to_unsigned(call->words[0], 10, 0, G_MAXUINT64, &seed, NULL))
        return error_set(err, ERROR_USAGE, "%%seed takes a whole number from 0 to 2^64 - 1, not %s",
                         call->words[0]);
    call->notebook->random_key = (RandomKey){.seed = seed};
    return true;
}
