#include "runtime/worker/profiling.h"

#include "runtime/api/api.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/base/running.h"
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

bool profiling_end(bool is_last, Error *err) {
    depth = is_last || !depth ? 0 : depth - 1;
    if (depth || !this_cell.is_profiled)
        return true;
    this_cell.is_profiled = false;
    return show_launches(err) && show_timeline(err);
}

void icuda_profile(int begins) {
    Error err = {0};
    if (!(begins ? profiling_begin(&err) : profiling_end(false, &err)))
        running_fail(&err);
}
