#include "runtime/api/api.h"

#include <string.h>

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/last_error.h"
#include "runtime/api/status.h"
#include "runtime/launch/timing.h"

void api_begin_cell(void) {
    const Device *device = call_device_in_use();
    if (device) // The cell's first call may be one that goes straight to libcudart.
        device->select(device->current());
    Error between_cells = {0}; // From a thread that an earlier cell left running.
    last_error_collect_all(&between_cells);
    error_clear(&between_cells);
    json_decref(timing_take());
}

// No line of the cell is waiting, so the report names none.
static void wait_for_devices(void) {
    cudaError_t status = call_wait_for_devices();
    if (!status || !last_error_set(status))
        return;
    Error err = {0};
    error_set(&err, status_kind(status), "the cell's work on the device failed: %s (%s)",
              status_text(status), status_name(status));
    last_error_keep(status, &err);
}

bool api_end_cell(Error *err) {
    cudart_adopt_error();
    wait_for_devices();
    if (last_error_collect_all(err))
        return true;
    cudaError_t fatal = last_error_fatal();
    if (fatal && !strstr(err->message, status_name(fatal)))
        error_add_line(err, "  The device also had a fault: %s (%s)", status_text(fatal),
                       status_name(fatal));
    return false;
}

bool api_device_is_lost(void) {
    return last_error_fatal() != cudaSuccess;
}

json_t *api_take_launches(void) {
    if (!timing_has_launches())
        return NULL;
    if (!api_device_is_lost())
        wait_for_devices(); // So that what the kernels printed comes before the table.
    json_t *rows = timing_take();
    if (json_array_size(rows))
        return json_pack("{s:o}", "launches", rows);
    json_decref(rows);
    return NULL;
}

uint64_t api_error_mark(void) {
    return last_error_mark();
}

bool api_take_error(uint64_t mark, Error *err) {
    return last_error_collect_since(mark, err);
}
