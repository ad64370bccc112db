#include "tests/unit/fake_kernel.h"

#include "kernel/display/findings.h"
#include "runtime/base/uplink.h"

static bool (*server)(const Ask *ask, Answer *answer, Error *err);

static json_t *call(json_t *request, Error *err) {
    json_auto_t *packed = request;
    g_auto(Answer) answer = {0};
    Ask ask;
    if (!ask_unpack(packed, &ask, &answer.store, err))
        return NULL;
    if (ask.kind != ASK_REPORT)
        return server && server(&ask, &answer, err) ? answer_pack(ask.kind, &answer) : NULL;
    findings_word(&ask.report, err);
    return NULL;
}

void fake_kernel_install(bool (*serve)(const Ask *ask, Answer *answer, Error *err)) {
    server = serve;
    uplink_install((Uplink){.call = call});
}
