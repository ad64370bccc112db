#include "runtime/launch/turn.h"

#include "runtime/check/activity.h"
#include "runtime/check/level.h"
#include "runtime/check/pause.h"

enum {
    GLANCE_US = 200,
    BRIEF_US = 5000,
    DOUBTFUL_US = 250000, // That work may be waiting for the host.
    PATIENT_US = 30000000,
};

static int64_t longest_wait_us(void) {
    if (activity_is_stalled())
        return GLANCE_US;
    return activity_has_waiter() ? DOUBTFUL_US : PATIENT_US;
}

// While the host waits for one of several streams, it is not feeding the others.
static int64_t own_patience_us(const CheckRequest *request) {
    cudaStream_t stream = request->launch->stream;
    bool has_rivals = stream && stream != cudaStreamLegacy && activity_stream_count() > 1;
    bool may_linger = check_level() == CHECK_FULL || request->is_first || !has_rivals;
    return may_linger ? longest_wait_us() : GLANCE_US;
}

// Work on other streams is meant to overlap with this launch, and may even be waiting for it.
static int64_t others_patience_us(const CheckRequest *request) {
    if (check_level() == CHECK_FULL)
        return longest_wait_us();
    return request->is_first ? BRIEF_US : GLANCE_US;
}

Turn turn_wait(const CheckRequest *request) {
    cudaStream_t stream = request->launch->stream;
    if (activity_is_capturing())
        return TURN_MISSED;
    pause_mark_begin(stream);
    if (activity_wait_for_stream(stream, own_patience_us(request)) != cudaSuccess)
        return TURN_MISSED;
    if (!activity_is_one_thread()) // Loading a twin may wait for the whole device.
        return activity_has_waiter() ? TURN_MISSED : TURN_SHARED;
    cudaError_t status = activity_wait_for_all(0);
    if (status == cudaErrorNotReady) {
        status = activity_wait_for_all(others_patience_us(request));
        pause_mark_begin(stream);
    }
    if (status == cudaSuccess)
        return TURN_ALONE;
    bool insists = check_level() == CHECK_FULL || request->kernel->ours;
    return status == cudaErrorNotReady && !activity_has_waiter() && insists ? TURN_SHARED
                                                                            : TURN_MISSED;
}
