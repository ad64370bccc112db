#include "kernel/display/difference_map.h"

#include <glib.h>
#include <math.h>

#include "kernel/display/bundle.h"
#include "kernel/display/plot.h"
#include "runtime/shared/json.h"

json_t *difference_map_render(const json_t *message) {
    json_t *bundle = bundle_new(g_strdup(json_get_string(message, "text")), NULL);
    const json_t *shares = json_object_get(message, "shares");
    size_t count = json_array_size(shares), columns = (size_t)json_get_int(message, "columns");
    if (columns == 0 || count < columns)
        return bundle;
    g_autofree double *percents = g_new(double, count);
    for (size_t cell = 0; cell < count; cell++) {
        double share = json_number_value(json_array_get(shares, cell));
        percents[cell] = share > 0 ? 100 * share : NAN; // So a single one stands out.
    }
    PlotMap map = {
        .grid = {count / columns, columns, (uint64_t)json_get_int(message, "height"),
                 (uint64_t)json_get_int(message, "width")},
        .values = percents,
        .scale_top = 100,
    };
    bundle_add_picture(bundle,
                       plot_map(&(PlotStyle){.x = "column", .y = "row", .compact = true}, &map));
    return bundle;
}
