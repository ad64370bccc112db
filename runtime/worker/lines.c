#include "runtime/worker/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/shared/numbers.h"
#include "runtime/shared/places.h"

// Of a function's code.
typedef struct {
    Dwarf_Addr start, end;
    Dwarf_Die die;
} Stretch;

static GMutex lock; // For every library's places, and for `reading`.
// Only one library is kept open: questions are nearly always about the cell that is running.
static struct {
    const Library *library;
    int fd;
    Dwarf *dwarf;
    GHashTable *known; // The line, or NULL, by site.
    GArray *functions; // Of Stretch, by address; NULL until they are needed.
} reading = {.fd = -1};

typedef struct {
    const json_t *places;
    Dwarf_Files *files;
    Dwarf_Addr address;
    char *found;
} Search;

void trace_take(Trace *trace) {
    trace->count = backtrace(trace->frames, TRACE_DEPTH);
}

static void stop_reading(void) {
    dwarf_end(g_steal_pointer(&reading.dwarf));
    g_clear_pointer(&reading.known, g_hash_table_unref);
    g_clear_pointer(&reading.functions, g_array_unref);
    if (reading.fd >= 0)
        close(reading.fd);
    reading.fd = -1;
    reading.library = NULL;
}

static void start_reading(const Library *library) {
    stop_reading();
    reading.library = library;
    reading.fd = open(library->path, O_RDONLY | O_CLOEXEC);
    reading.dwarf = reading.fd < 0 ? NULL : dwarf_begin(reading.fd, DWARF_C_READ);
    reading.known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void lines_set_places(Library *library, json_t *places) {
    g_mutex_lock(&lock);
    stop_reading();
    json_incref(places);
    json_decref(library->places);
    library->places = places;
    g_mutex_unlock(&lock);
}

static void consider(Search *search, const char *file, int line) {
    char *place = places_describe(search->places, file, line);
    if (place) {
        g_free(search->found);
        search->found = place;
    }
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

// Outermost first.
static void consider_inlined_calls(Search *search, Dwarf_Die *parent) {
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
            if (dwarf_haspc(&die, search->address) <= 0)
                continue;
            consider(search,
                     dwarf_filesrc(search->files, number_of(&die, DW_AT_call_file), NULL, NULL),
                     (int)number_of(&die, DW_AT_call_line));
        }
        consider_inlined_calls(search, &die);
    }
}

// It looks inside every entry, as a lambda's code lies outside its parent's range.
static void list_functions(Dwarf_Die *parent) {
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
        Stretch function = {.die = die};
        Dwarf_Addr base;
        for (ptrdiff_t at = 0;
             dwarf_tag(&die) == DW_TAG_subprogram &&
             (at = dwarf_ranges(&die, at, &base, &function.start, &function.end)) > 0;)
            g_array_append_val(reading.functions, function);
        if (dwarf_tag(&die) != DW_TAG_inlined_subroutine)
            list_functions(&die);
    }
}

static int compare_starts(const void *a, const void *b) {
    return compare_numbers(((const Stretch *)a)->start, ((const Stretch *)b)->start);
}

static int compare_with_function(const void *address, const void *element) {
    Dwarf_Addr at = *(const Dwarf_Addr *)address;
    const Stretch *function = element;
    return (at >= function->end) - (at < function->start);
}

static Stretch *find_function(Dwarf_Addr address) {
    if (!reading.functions) {
        reading.functions = g_array_sized_new(false, false, sizeof(Stretch), 1);
        Dwarf_Die unit;
        for (Dwarf_CU *each = NULL;
             dwarf_get_units(reading.dwarf, each, &each, NULL, NULL, &unit, NULL) == 0;)
            list_functions(&unit);
        g_array_sort(reading.functions, compare_starts);
    }
    return bsearch(&address, reading.functions->data, reading.functions->len, sizeof(Stretch),
                   compare_with_function);
}

static char *look_up(const Library *library, Site site) {
    // A return address is just past its call, which may be the last of its line.
    Search search = {.places = library->places, .address = site - 1 - library->image.base};
    Dwarf_Die unit;
    if (!reading.dwarf || !dwarf_addrdie(reading.dwarf, search.address, &unit) ||
        dwarf_getsrcfiles(&unit, &search.files, NULL) != 0)
        return NULL;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, search.address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0)
        consider(&search, dwarf_linesrc(row, NULL, NULL), line);
    Stretch *function = search.found ? NULL : find_function(search.address);
    if (function)
        consider_inlined_calls(&search, &function->die);
    return search.found;
}

char *lines_of_site(Site site) {
    const Library *library = library_at(site - 1);
    if (!library)
        return NULL;
    g_mutex_lock(&lock);
    if (reading.library != library)
        start_reading(library);
    if (!g_hash_table_contains(reading.known, (void *)site))
        g_hash_table_insert(reading.known, (void *)site, look_up(library, site));
    char *place = g_strdup(g_hash_table_lookup(reading.known, (void *)site));
    g_mutex_unlock(&lock);
    return place;
}

char *lines_of_trace(const Trace *trace) {
    char *place = NULL;
    for (int i = 0; i < trace->count && !place; i++)
        place = lines_of_site((Site)trace->frames[i]);
    return place;
}

char *lines_of_step(const Library *library, const IcudaStep *step) {
    g_mutex_lock(&lock);
    char *place = places_describe(library->places, step->file, step->line);
    g_mutex_unlock(&lock);
    return place;
}
