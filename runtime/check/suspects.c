#include "runtime/check/suspects.h"

#include "runtime/base/running.h"
#include "runtime/check/spots.h"
#include "runtime/memory/red_zones.h"
#include "runtime/shared/text.h"

enum { SHOWN = 4 };

static GQueue names; // Interned.

void suspects_begin_cell(void) {
    if (this_cell.check == CHECK_OFF)
        red_zones_abandon();
    g_queue_clear(&names);
}

void suspects_note(const char *symbol, cudaStream_t stream) {
    g_autofree char *name = symbol ? text_symbol_title(symbol) : NULL;
    if (name && !g_queue_find(&names, g_intern_string(name)))
        g_queue_push_tail(&names, (void *)g_intern_string(name));
    if (!device_if_open()->interprets_ptx) // That lets no access reach a red zone.
        red_zones_paint(stream);
    red_zones_expose();
}

static char *list_names(void) {
    GString *list = g_string_new(NULL);
    unsigned shown = 0;
    for (const GList *link = names.head; link && shown < SHOWN; link = link->next)
        g_string_append_printf(list, "%s%s", shown++ ? " or " : "", (const char *)link->data);
    if (shown < names.length)
        g_string_append(list, " or another kernel");
    return g_string_free(list, false);
}

bool suspects_examine(Error *err) {
    RedZoneDamage damage;
    if (!red_zones_examine(&damage))
        return true;
    Spot spot = spots_in_allocation(&damage.allocation, damage.offset, PTX_NO_TYPE, 1);
    spot.kind = SPOT_OUTSIDE_OR_MISALIGNED;
    g_autofree char *kernels = list_names();
    spots_report_unchecked("a launch that could not be checked wrote", spot, err);
    if (damage.others)
        error_add_line(err, "  There were writes just outside %u other array%s too.", damage.others,
                       text_plural(damage.others));
    error_add_line(err, "  The launch has been applied. It was one of %s, or a library's.",
                   kernels);
    return false;
}
