#include "runtime/arrays/preview/show.h"

#include "runtime/api/api.h"
#include "runtime/base/uplink.h"
#include "runtime/shared/json.h"

static bool send_display(json_t *display, const char *frame, bool is_result, Error *err) {
    json_auto_t *figures = display;
    return uplink_ask(&(Ask){ASK_DISPLAY, .display = {figures, frame, is_result}}, NULL, err);
}

bool show_launches(Error *err) {
    json_t *table = api_take_launches();
    if (!table)
        return true;
    json_object_set_new(table, "kind", json_string("launches"));
    return send_display(table, NULL, false, err);
}

bool show_result(json_t *display, Error *err) {
    if (show_launches(err))
        return send_display(display, NULL, true, err);
    json_decref(display);
    return false;
}

bool show_display(json_t *display, Error *err) {
    return send_display(display, NULL, false, err);
}

bool show_in_place(json_t *display, const char *frame, Error *err) {
    return send_display(display, frame, false, err);
}

bool show_text(const char *text, Error *err) {
    return show_result(json_pack("{s:s, s:o}", "kind", "value", "text", json_text(text)), err);
}
