#include "kernel/display/frontend.h"

#include <poll.h>
#include <string.h>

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
    if (frontend->show)
        frontend->show(frontend->self, bundle, is_result, frame);
    json_decref(bundle);
}

void frontend_display(const Frontend *frontend, json_t *bundle) {
    frontend_show(frontend, bundle, false, NULL);
}

bool frontend_interrupted(const Frontend *frontend) {
    return poll(&(struct pollfd){frontend->interrupt_fd, POLLIN, 0}, 1, 0) > 0;
}
