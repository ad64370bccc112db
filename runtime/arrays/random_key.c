// The kernel process keeps the seed and counts the random arrays, so both outlive a worker.
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/include/host/icuda/fill.h"

void icuda_random_key(unsigned long long *seed, unsigned *array) {
    Error err = {0};
    g_auto(Answer) answer = {0};
    if (!uplink_ask(&(Ask){.kind = ASK_RANDOM_KEY}, &answer, &err))
        running_fail(&err);
    *seed = answer.random_key.seed;
    *array = answer.random_key.array;
}
