#include "runtime/worker/profiling.h"

#include "runtime/api/api.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/check/checking.h"
#include "runtime/launch/timeline.h"

static unsigned depth;

bool profiling_begin(Error *err) {
    if (depth++ || this_cell.is_repeating)
        return true;
    api_finish_work();
    timeline_begin();
    this_cell.is_profiled = true;
    return show_launches(err);
}

static double time_us_of(const KernelProfile *kernel, const LaunchTable *table) {
    double time_us = 0;
    LIST_EACH (LaunchRow, row, table->launches)
        time_us += g_str_equal(row->kernel, kernel->name) ? row->median_us * (double)row->count : 0;
    return time_us;
}

static bool show_profile(GArray *kernels, const LaunchTable *table, Error *err) {
    const Device *device = device_if_open();
    Profile profile = {LIST_OF(kernels), .on_cpu = device && device->interprets_ptx};
    DeviceIdentity identity;
    if (device && !device->identify(device->current(), &identity)) {
        profile.arch = identity.arch;
        profile.peaks = device_peaks();
        device->attribute(device->current(), cudaDevAttrMultiProcessorCount,
                          &profile.multiprocessors);
    }
    ARRAY_EACH (KernelProfile, kernel, kernels)
        kernel->time_us = time_us_of(kernel, table);
    return uplink_ask(&(Ask){ASK_SHOW_PROFILE, .show.profile = profile}, NULL, err);
}

bool profiling_end(bool is_last, Error *err) {
    depth = is_last || !depth ? 0 : depth - 1;
    if (depth || !this_cell.is_profiled)
        return true;
    this_cell.is_profiled = false;
    g_auto(Store) store = {0};
    Ask table = {.kind = ASK_SHOW_LAUNCHES};
    bool has_table = api_take_launches(&table.show.launches, &store);
    bool is_sound = !api_device_is_lost() && !running_interrupted();
    if (is_sound)
        checking_catch_up();
    g_autoptr(GArray) kernels = checking_take_profile(&store);
    return (!has_table || uplink_ask(&table, NULL, err)) &&
           (!is_sound || show_profile(kernels, &table.show.launches, err)) && show_timeline(err);
}

void icuda_profile(int begins) {
    Error err = {0};
    if (!(begins ? profiling_begin(&err) : profiling_end(false, &err)))
        running_fail(&err);
}
