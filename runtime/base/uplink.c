#include "runtime/base/uplink.h"

static Uplink installed;

void uplink_install(Uplink uplink) {
    installed = uplink;
}

bool uplink_ask(const Ask *ask, Answer *answer, Error *err) {
    if (!installed.call)
        return error_set(err, ERROR_UNSUPPORTED, "this process has no notebook to ask");
    json_auto_t *packed = installed.call(ask_pack(ask), err);
    return packed && answer_unpack(ask->kind, packed, answer, err);
}

void uplink_try(const Ask *ask, Answer *answer) {
    Error ignored = {0};
    uplink_ask(ask, answer, &ignored);
    error_clear(&ignored);
}

void uplink_notify(const Ask *ask, int fd) {
    if (installed.notify)
        installed.notify(ask_pack(ask), fd);
}
