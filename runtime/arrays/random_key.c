// The kernel process keeps the seed and counts the random arrays, so both outlive a worker.
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/include/host/icuda/fill.h"
#include "runtime/shared/json.h"

void icuda_random_key(unsigned long long *seed, unsigned *array) {
    Error err = {0};
    json_t *key = uplink_call(json_pack("{s:s}", "type", "random_key"), &err);
    if (!key) {
        running_fail(&err);
        return;
    }
    *seed = (unsigned long long)json_get_int(key, "seed");
    *array = (unsigned)json_get_int(key, "array");
    json_decref(key);
}
