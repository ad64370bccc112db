#include "runtime/launch/pauses.h"

#include "runtime/shared/figures.h"

// Two clocks agree no better than this.
enum { DOUBT_US = 50 };

static double paused_us(const GArray *pauses, double from_us, double to_us) {
    double total_us = 0;
    ARRAY_EACH (const Interval, pause, pauses)
        total_us += MAX(MIN(to_us, interval_end_us(*pause)) - MAX(from_us, pause->start_us), 0);
    return total_us;
}

bool pauses_cut_out(const GArray *pauses, GArray *spans) {
    double first_us = spans->len ? g_array_index(spans, TimelineSpan, 0).time.start_us : 0;
    double cut_us = first_us, busy_until_us = first_us;
    bool has_met = false;
    ARRAY_EACH (TimelineSpan, span, spans) {
        Interval *time = &span->time;
        has_met |= paused_us(pauses, time->start_us, interval_end_us(*time)) > DOUBT_US;
        cut_us += paused_us(pauses, busy_until_us, time->start_us);
        busy_until_us = MAX(busy_until_us, interval_end_us(*time));
        time->start_us -= cut_us;
    }
    return has_met;
}
