#include "kernel/session/naming.h"

#include "kernel/source/cell/spelled_access.h"
#include "kernel/source/cell/spelled_arrays.h"
#include "runtime/shared/json.h"
#include "runtime/shared/places.h"

#define COPY_OF(list, store)                                                                       \
    store_keep(store, g_memdup2((list).at, (list).count * sizeof *(list).at))

// The text that `place` is in, and its line there; NULL if it is not at hand.
static const char *find_source(const json_t *sources, const char *place, int *line) {
    g_autofree char *label = places_split(place, line);
    return label ? json_get_string(sources, label) : NULL;
}

static void look_up_argument(const json_t *sources, const char *launched_at, Spot *spot) {
    int line;
    const char *source = find_source(sources, launched_at, &line);
    g_autofree char *text = source ? spelled_arrays_argument(source, line, spot->argument) : NULL;
    if (text)
        g_snprintf(spot->array.name, sizeof spot->array.name, "%s%s",
                   spot->is_member ? "an array of " : "", text);
}

// A variable at file scope may be declared in any text that its module was made from.
static bool look_up_array(const json_t *sources, json_t *places, const char *used_at,
                          NamedArray *array) {
    int line;
    const char *source = find_source(sources, used_at, &line), *file;
    if (source && spelled_arrays_apply(source, line, array))
        return true;
    if (!source || !*array->name)
        return false;
    const json_t *place;
    json_object_foreach (places, file, place)
        if (spelled_arrays_apply(json_get_string(sources, json_get_string(place, "label")), INT_MAX,
                                 array))
            return true;
    return array->is_scalar = array->bytes == array->element_bytes;
}

void naming_fill_report(const json_t *sources, FindingReport *report, Store *store) {
    Finding *findings = COPY_OF(report->findings, store);
    for (size_t i = 0; i < report->findings.count; i++)
        if (findings[i].spot.array.is_declared)
            look_up_array(sources, report->places, findings[i].first.place,
                          &findings[i].spot.array);
        else if (findings[i].spot.argument)
            look_up_argument(sources, report->launched_at, &findings[i].spot);
    report->findings.at = findings;
}

// Profiles

typedef struct {
    const json_t *sources, *module;
    Store *store;
} Namer;

// The names of the kernel's parameters, if one of its lines is in its own text.
static GStrv find_parameters(const Namer *namer, const KernelProfile *kernel) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    LIST_EACH (ProfileLine, counted, kernel->lines) {
        int line;
        const char *source = find_source(namer->sources, counted->place, &line);
        GStrv names = source && g_hash_table_add(tried, (void *)source)
                          ? spelled_access_parameters(source, kernel->name)
                          : NULL;
        if (names)
            return names;
    }
    return g_new0(char *, 1);
}

// Its extents may be a template's arguments, or come from other cells.
static void look_further(const Namer *namer, const KernelProfile *kernel, ProfileAccess *access) {
    int line;
    const char *source = find_source(namer->sources, access->place, &line), *label;
    if (!source)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *other;
    json_object_foreach ((json_t *)namer->sources, label, other)
        if (strstr(json_string_value(other), "define") || strstr(json_string_value(other), "const"))
            g_string_append_printf(text, "%s\n;\n", json_string_value(other));
    g_autofree char *bindings = spelled_access_bindings(source, kernel->name);
    g_string_append_printf(text, "%s\n", bindings);
    for (const char *at = text->str; (at = strchr(at, '\n')); at++)
        line++;
    spelled_arrays_apply(g_string_append(text, source)->str, line, &access->array);
}

static void name_access(const Namer *namer, GStrv parameters, ProfileAccess *access) {
    NamedArray *array = &access->array;
    const char *parameter =
        (guint)access->parameter < g_strv_length(parameters) ? parameters[access->parameter] : "";
    g_autofree char *line = places_source_line(namer->sources, access->place);
    bool is_own = access->space == MEMORY_SHARED || *array->qualifier;
    if (line)
        access->text =
            store_keep(namer->store,
                       spelled_access_find(line, is_own ? array->name : parameter, access->deed));
    if (!*array->name && access->space == MEMORY_GLOBAL)
        g_strlcpy(array->name, parameter, sizeof array->name);
}

static void fill_kernel(const Namer *namer, KernelProfile *kernel) {
    g_auto(GStrv) parameters = find_parameters(namer, kernel);
    ProfileAccess *accesses = COPY_OF(kernel->accesses, namer->store);
    for (ProfileAccess *access = accesses; access < accesses + kernel->accesses.count; access++) {
        const ProfileAccess *first = accesses;
        while (!g_str_equal(first->array.label, access->array.label))
            first++;
        if (first < access && access->array.is_declared)
            access->array = first->array;
        else if (access->array.is_declared &&
                 !look_up_array(namer->sources, json_object_get(namer->module, "places"),
                                access->place, &access->array))
            look_further(namer, kernel, access);
        name_access(namer, parameters, access);
    }
    kernel->accesses.at = accesses;
    size_t index;
    const json_t *compiled;
    json_array_foreach (json_object_get(namer->module, "kernels"), index, compiled)
        if (g_str_equal(json_get_string(compiled, "symbol"), kernel->symbol))
            kernel->spill_bytes = (int)json_get_int(compiled, "spill_bytes");
}

void naming_fill_profile(const json_t *sources, const json_t *module, Profile *profile,
                         Store *store) {
    KernelProfile *kernels = COPY_OF(profile->kernels, store);
    for (size_t i = 0; i < profile->kernels.count; i++)
        fill_kernel(&(Namer){sources, module, store}, &kernels[i]);
    profile->kernels.at = kernels;
}
