#include "runtime/arrays/summary.h"

#include <math.h>
#include <string.h>

void summary_merge(Summary *into, const Summary *part) {
    if (part->finite && (!into->finite || part->min < into->min))
        into->min = part->min;
    if (part->finite && (!into->finite || part->max > into->max))
        into->max = part->max;
    into->sum += part->sum;
    into->finite += part->finite;
    into->nans += part->nans;
    into->infinities += part->infinities;
}

static Summary summary_of_one(long double value) {
    if (isfinite(value))
        return (Summary){.min = value, .max = value, .sum = value, .finite = 1};
    return isnan(value) ? (Summary){.nans = 1} : (Summary){.infinities = 1};
}

void summary_on_host(const View *view, Summary lanes[SCALAR_MAX_LANES]) {
    IcudaScalar scalar = view->element.scalar;
    memset(lanes, 0, SCALAR_MAX_LANES * sizeof *lanes);
    for (uint64_t position = 0, count = view_count(view); position < count; position++) {
        const char *number = (const char *)(uintptr_t)view_address(view, position);
        for (int lane = 0; lane < view->element.lanes; lane++, number += scalar_size(scalar)) {
            Summary one = summary_of_one(scalar_read(scalar, number));
            summary_merge(&lanes[lane], &one);
        }
    }
}
