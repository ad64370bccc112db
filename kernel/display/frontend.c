#include "kernel/display/frontend.h"

#include <poll.h>
#include <string.h>

#include "kernel/display/bundle.h"

void frontend_stream(const Frontend *frontend, StreamName stream, const char *bytes, size_t size) {
    if (frontend->write && size > 0)
        frontend->write(frontend->self, stream, bytes, size);
}

void frontend_printf(const Frontend *frontend, StreamName stream, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    frontend_stream(frontend, frontend->reserves_stdout ? STREAM_STDERR : stream, text,
                    strlen(text));
}

void frontend_show(const Frontend *frontend, json_t *bundle, bool is_result, const char *frame) {
    json_auto_t *pictures = bundle_take_pictures(bundle);
    if (frontend->show)
        frontend->show(frontend->self, bundle, is_result, frame);
    for (size_t i = 0; frontend->show && i < json_array_size(pictures); i++) {
        g_autofree char *own_frame = frame ? g_strdup_printf("%s, picture %zu", frame, i) : NULL;
        frontend->show(frontend->self, json_array_get(pictures, i), false, own_frame);
    }
    json_decref(bundle);
}

void frontend_display(const Frontend *frontend, json_t *bundle) {
    frontend_show(frontend, bundle, false, NULL);
}

void frontend_notice(const Frontend *frontend, const char *format, ...) {
    va_list args;
    va_start(args, format);
    json_t *bundle = bundle_new(g_strdup_vprintf(format, args), NULL);
    va_end(args);
    bundle_set_figures(bundle, "notice", json_true());
    frontend_display(frontend, bundle);
}

bool frontend_interrupted(const Frontend *frontend) {
    return poll(&(struct pollfd){frontend->interrupt_fd, POLLIN, 0}, 1, 0) > 0;
}
