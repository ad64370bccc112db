#include "runtime/check/suspects.h"

#include "runtime/check/level.h"
#include "runtime/check/wording.h"
#include "runtime/memory/red_zones.h"
#include "runtime/shared/text.h"

enum { SHOWN = 4 };

static GQueue names; // Interned.

void suspects_begin_cell(void) {
    if (check_level() == CHECK_OFF)
        red_zones_abandon();
    g_queue_clear(&names);
}

void suspects_note(const char *symbol, cudaStream_t stream) {
    g_autofree char *name = symbol ? wording_kernel(symbol) : NULL;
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
    NamedArray array = wording_allocation(&damage.allocation, PTX_NO_TYPE, 1);
    g_autofree char *overrun = wording_overrun(&array, damage.offset, 1);
    g_autofree char *kernels = list_names();
    error_set(err, ERROR_INVALID_ACCESS, "a launch that could not be checked wrote %s", overrun);
    if (damage.others)
        error_add_line(err, "  There were writes just outside %u other array%s too.", damage.others,
                       text_plural(damage.others));
    error_add_line(err, "  The launch has been applied. It was one of %s, or a library's.",
                   kernels);
    return false;
}
