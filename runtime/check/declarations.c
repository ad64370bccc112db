// declaration = type (declarator ",")* name ("[" extent "]")+
// extent      = a sum of products of numbers, and of macros and constants that are such sums
#include "runtime/check/declarations.h"

#include <string.h>

#include "runtime/base/uplink.h"
#include "runtime/shared/json.h"
#include "runtime/shared/twin/own_line.h"

enum { DEEPEST_DEFINITION = 4 };

static const struct {
    const char *pattern;
    uint64_t bytes;
} scalar_sizes[] = {
    {"bool|char|u?int8_t|uchar", 1},
    {"short|half|bfloat16|u?int16_t|ushort", 2},
    {"double|long|u?int64_t|size_t|ulong", 8},
    {"float|int|unsigned|u?int32_t|uint", 4},
};

// A group of the last match that starts before `end`, or NULL.
static char *find_last(const char *pattern, const char *text, size_t end, int group) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *found = NULL;
    if (regex)
        g_regex_match_full(regex, text, (gssize)end, 0, 0, &match, NULL);
    for (; match && g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_free(found);
        found = g_match_info_fetch(match, group);
    }
    return found;
}

// 0 if it is unknown.
static uint64_t size_of(const char *type) {
    for (size_t i = 0; i < G_N_ELEMENTS(scalar_sizes); i++) {
        g_autofree char *pattern =
            g_strdup_printf("(?:\\b|_)(?:%s)([1-4]?)\\b", scalar_sizes[i].pattern);
        g_autofree char *lanes = find_last(pattern, type, strlen(type), 1);
        if (lanes)
            return scalar_sizes[i].bytes * (*lanes ? (uint64_t)(*lanes - '0') : 1);
    }
    return 0;
}

static uint64_t evaluate(const char *extent, const char *source, int depth);

static uint64_t evaluate_factor(char *factor, const char *source, int depth) {
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(g_strstrip(factor), 10, 0, UINT32_MAX, &number, NULL) ||
        depth == DEEPEST_DEFINITION || !g_regex_match_simple("^\\w+$", factor, G_REGEX_RAW, 0))
        return number;
    g_autofree char *pattern = g_strdup_printf(
        "(?:#\\s*define\\s+%s\\s|\\bconst[^;()]*\\b%s\\s*=)([\\w +*]+)", factor, factor);
    g_autofree char *value = find_last(pattern, source, strlen(source), 1);
    return value ? evaluate(value, source, depth + 1) : 0;
}

// 0 if it is unknown.
static uint64_t evaluate(const char *extent, const char *source, int depth) {
    g_auto(GStrv) terms = g_strsplit(extent, "+", -1);
    uint64_t sum = 0;
    for (char **term = terms; *term; term++) {
        g_auto(GStrv) factors = g_strsplit(*term, "*", -1);
        uint64_t product = 1;
        for (char **factor = factors; *factor; factor++)
            product *= evaluate_factor(*factor, source, depth);
        if (!product)
            return 0;
        sum += product;
    }
    return sum;
}

// The slowest extent, or else the element's size, may be worked out from the rest.
static bool take_shape(const char *brackets, const char *source, NamedArray *array) {
    g_auto(GStrv) extents = g_strsplit(brackets + 1, "[", ALLOCATION_MAX_RANK);
    uint64_t row = 1;
    for (array->rank = 0; extents[array->rank]; array->rank++) {
        *strchr(extents[array->rank], ']') = '\0';
        array->shape[array->rank] = evaluate(extents[array->rank], source, 0);
        row *= array->rank ? array->shape[array->rank] : 1;
    }
    uint64_t count = row * array->shape[0];
    array->element_bytes = size_of(array->type);
    if (!array->element_bytes && count)
        array->element_bytes = array->bytes / count;
    uint64_t row_bytes = row * array->element_bytes;
    if (!array->shape[0] && row_bytes)
        array->shape[0] = array->bytes / row_bytes;
    uint64_t padding = array->bytes - row_bytes * array->shape[0]; // Up to the next local array.
    array->bytes -= padding;
    return row_bytes && padding < 16;
}

static bool apply_named(const char *source, size_t end, const char *name, NamedArray *array) {
    g_autofree char *pattern = g_strdup_printf(
        "(?:^|[;{}])\\s*(?:(?:extern|static|const|volatile|__\\w+__|alignas)\\b(?:\\([^)]*\\))?\\s*"
        ")*+"
        "(?!return|else|do\\b)([A-Za-z_][\\w:]*(?: [A-Za-z_]\\w*)*)\\s+"
        "(?:\\w+(?:\\[[^]]*\\])*(?:\\s*=[^,;(){}]*)?\\s*,\\s*)*%s\\s*((?:\\[[^][]*\\])+)",
        name);
    g_autofree char *type = find_last(pattern, source, end, 1);
    g_autofree char *brackets = find_last(pattern, source, end, 2);
    g_autofree char *whole = find_last(pattern, source, end, 0);
    if (!type || (!*array->name && (strstr(whole, "__shared__") || strstr(whole, "__constant__"))))
        return false;
    NamedArray declared = *array;
    g_strlcpy(declared.name, name, sizeof declared.name);
    g_strlcpy(declared.type, type, sizeof declared.type);
    if (!take_shape(brackets, source, &declared))
        return false;
    *array = declared;
    return true;
}

// Of the arrays that the line indexes, the one that fits; none if there are two.
static bool apply_local(const char *source, size_t begin, size_t end, NamedArray *array) {
    g_autoptr(GRegex) indexed = g_regex_new("\\b([A-Za-z_]\\w*)\\s*\\[", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    NamedArray found = *array;
    g_regex_match_full(indexed, source, (gssize)end, (int)begin, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        NamedArray candidate = *array;
        if (!apply_named(source, end, name, &candidate))
            continue;
        if (*found.name && !g_str_equal(found.name, name))
            return false;
        found = candidate;
    }
    *array = found;
    return *found.name;
}

bool declarations_apply(const char *source, int line, NamedArray *array) {
    size_t begin = 0;
    for (; line > 1 && source[begin]; line--) {
        begin += strcspn(source + begin, "\n");
        begin += source[begin] == '\n';
    }
    size_t end = begin + strcspn(source + begin, "\n");
    g_autofree char *name = g_regex_escape_string(array->name, -1);
    return *name ? apply_named(source, end, name, array) : apply_local(source, begin, end, array);
}

// A variable at file scope may be declared in any cell that the module took text from.
static void apply_elsewhere(const json_t *sources, const json_t *places, NamedArray *array) {
    const char *file;
    const json_t *place;
    json_object_foreach ((json_t *)places, file, place)
        if (declarations_apply(json_get_string(sources, json_get_string(place, "label")), INT_MAX,
                               array))
            return;
}

void declarations_look_up(const json_t *places, const PtxLocation *location, NamedArray *array) {
    g_autofree char *label = own_line_describe(places, location);
    if (!label)
        return;
    char *line = strrchr(label, ':');
    *line++ = '\0';
    Error ignored = {0}; // The report is then only plainer.
    json_auto_t *answer = uplink_call(json_pack("{s:s}", "type", "sources"), &ignored);
    error_clear(&ignored);
    const json_t *sources = json_object_get(answer, "sources");
    if (!declarations_apply(json_get_string(sources, label), (int)strtol(line, NULL, 10), array) &&
        *array->name)
        apply_elsewhere(sources, places, array);
}
