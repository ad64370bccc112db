#include "runtime/base/uplink.h"

static Uplink installed;

void uplink_install(Uplink uplink) {
    installed = uplink;
}

json_t *uplink_call(json_t *request, Error *err) {
    if (installed.call)
        return installed.call(request, err);
    json_decref(request);
    error_set(err, ERROR_UNSUPPORTED, "this process has no notebook to ask");
    return NULL;
}

void uplink_notify(json_t *note, int fd) {
    if (installed.notify)
        installed.notify(note, fd);
    else
        json_decref(note);
}
