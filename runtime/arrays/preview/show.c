#include "runtime/arrays/preview/show.h"

#include "runtime/api/api.h"
#include "runtime/base/uplink.h"
#include "runtime/shared/json.h"

static bool send_display(json_t *display, bool is_result, Error *err) {
    json_object_set_new(display, "type", json_string("display"));
    json_object_set_new(display, "result", json_boolean(is_result));
    json_t *answer = uplink_call(display, err);
    bool ok = answer != NULL;
    json_decref(answer);
    return ok;
}

bool show_launches(Error *err) {
    json_t *table = api_take_launches();
    if (!table)
        return true;
    json_object_set_new(table, "kind", json_string("launches"));
    return send_display(table, false, err);
}

bool show_result(json_t *display, Error *err) {
    if (show_launches(err))
        return send_display(display, true, err);
    json_decref(display);
    return false;
}

bool show_display(json_t *display, Error *err) {
    return send_display(display, false, err);
}

bool show_text(const char *text, Error *err) {
    return show_result(json_pack("{s:s, s:o}", "kind", "value", "text", json_text(text)), err);
}
