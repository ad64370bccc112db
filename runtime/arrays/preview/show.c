#include "runtime/arrays/preview/show.h"

#include "runtime/api/api.h"
#include "runtime/base/uplink.h"

bool show_launches(Error *err) {
    g_auto(Store) store = {0};
    Ask ask = {.kind = ASK_SHOW_LAUNCHES};
    return !api_take_launches(&ask.show.launches, &store) || uplink_ask(&ask, NULL, err);
}

bool show_timeline(Error *err) {
    g_auto(Store) store = {0};
    Ask ask = {.kind = ASK_SHOW_TIMELINE};
    return !api_take_timeline(&ask.show.timeline, &store) || uplink_ask(&ask, NULL, err);
}

bool show_figures(const Ask *ask, Error *err) {
    return (!ask->show.is_result || show_launches(err)) && uplink_ask(ask, NULL, err);
}
