#include "kernel/display/profile/source_view.h"

#include <inttypes.h>

#include "kernel/display/table.h"
#include "runtime/shared/architecture.h"
#include "runtime/shared/places.h"
#include "runtime/shared/text.h"

// Of a kernel with more than MOST_LINES, those are left out that cost under SLIGHT_SHARE.
enum { MOST_LINES = 80, MOST_ROWS = 300, LONGEST_GAP = 3, SHOWN_CHARACTERS = 120 };
#define SLIGHT_SHARE 0.005
#define COSTLY_SHARE 0.1

typedef struct {
    const KernelProfile *kernel;
    const GArray *advice;
    const json_t *sources;
    KernelTotals totals;
    Table *table;
} Page;

typedef struct {
    const ProfileLine *counts; // NULL for a line with no code.
    char *label;
    int number;
    double share; // Of the kernel's cost.
} Line;

// Rows

// The array goes by its name on the line, and then by its own if that differs.
static void add_access(Table *table, const ProfileAccess *access) {
    const char *array = measures_array(access);
    g_autofree char *spelled =
        access->text ? g_strndup(access->text, strcspn(access->text, "[")) : g_strdup(array);
    if (g_str_equal(spelled, array) || !*access->array.name)
        table_cell(table, "%s %s", measures_deed(access), spelled);
    else
        table_cell(table, "%s %s (%s)", measures_deed(access), spelled, array);
    table_cell(table, "%s", measures_figure(access->requests).text);
    g_autoptr(GString) each = g_string_new(NULL);
    if (access->space == MEMORY_LOCAL)
        g_string_printf(each, "%s local bytes",
                        measures_figure(access->bytes / access->requests).text);
    else
        g_string_printf(each, "%s / %s %ss", measures_figure(access->cost / access->requests).text,
                        measures_figure(access->ideal / access->requests).text,
                        measures_unit(access));
    if (access->collisions > 0)
        g_string_append_printf(each, ", %.0f%% collide", 100 * access->collisions / access->lanes);
    table_cell(table, "%s", each->str);
}

static void add_blanks(Table *table, int count) {
    while (count-- > 0)
        table_cell(table, "%s", "");
}

static const ProfileAccess *next_access(const KernelProfile *kernel, const char *place,
                                        const ProfileAccess *last) {
    LIST_EACH (ProfileAccess, access, kernel->accesses)
        if ((!last || access > last) && g_str_equal(access->place, place))
            return access;
    return NULL;
}

static void add_source(const Page *page, const char *place) {
    g_autofree char *text = places_source_line(page->sources, place);
    g_autoptr(GString) spaced = g_string_new(text);
    g_string_replace(spaced, "\t", "    ", 0);
    g_autofree char *valid = g_strchomp(g_utf8_make_valid(spaced->str, -1));
    bool is_long = g_utf8_strlen(valid, -1) > SHOWN_CHARACTERS;
    if (is_long)
        *g_utf8_offset_to_pointer(valid, SHOWN_CHARACTERS) = '\0';
    table_cell(page->table, "%s%s", valid, is_long ? "..." : "");
}

static void add_line(const Page *page, const Line *line) {
    g_autofree char *place = g_strdup_printf("%s:%d", line->label, line->number);
    g_autoptr(GString) marks = g_string_new(NULL);
    for (guint i = 0; i < page->advice->len; i++) {
        const Advice *advice = &g_array_index(page->advice, Advice, i);
        if (advice->kernel == page->kernel && g_strcmp0(advice->place, place) == 0)
            g_string_append_printf(marks, "(%u) ", i + 1);
    }
    Tint tint = marks->len ? TINT_FAULTY : line->share >= COSTLY_SHARE ? TINT_COSTLY : TINT_NONE;
    table_tint(page->table, tint);
    table_cell(page->table, "%s%s", marks->str, place);
    if (line->counts && line->counts->slots > 0) {
        table_cell(page->table, "%.0f%%", 100 * line->share);
        table_cell(page->table, "%.0f%%", 100 * line->counts->lanes / line->counts->slots);
    } else {
        add_blanks(page->table, 2);
    }
    const ProfileAccess *access = next_access(page->kernel, place, NULL);
    if (access)
        add_access(page->table, access);
    else
        add_blanks(page->table, 3);
    add_source(page, place);
    while (access && (access = next_access(page->kernel, place, access))) {
        table_tint(page->table, tint);
        add_blanks(page->table, 3);
        add_access(page->table, access);
        add_blanks(page->table, 1);
    }
}

// Lines

static void clear_line(void *line) {
    g_free(((Line *)line)->label);
}

static int compare_lines(const void *a, const void *b) {
    const Line *left = a, *right = b;
    int order = (int)strlen(left->label) - (int)strlen(right->label); // In[9] is before In[10].
    order = order ? order : strcmp(left->label, right->label);
    return order ? order : left->number - right->number;
}

static bool is_advised_on(const Page *page, const char *place) {
    ARRAY_EACH (const Advice, advice, page->advice)
        if (g_strcmp0(advice->place, place) == 0)
            return true;
    return false;
}

static void add_lines(const Page *page) {
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_array_set_clear_func(lines, clear_line);
    bool is_long = page->kernel->lines.count > MOST_LINES;
    LIST_EACH (ProfileLine, counts, page->kernel->lines) {
        Line line = {counts, .share = measures_line_cost(page->kernel, counts) / page->totals.cost};
        if (counts->place &&
            (!is_long || line.share >= SLIGHT_SHARE || is_advised_on(page, counts->place))) {
            line.label = places_split(counts->place, &line.number);
            g_array_append_val(lines, line);
        }
    }
    g_array_sort(lines, compare_lines);
    const Line *last = NULL;
    ARRAY_EACH (const Line, line, lines) {
        if (!is_long && last && g_str_equal(last->label, line->label) &&
            line->number - last->number <= LONGEST_GAP + 1)
            for (int number = last->number + 1; number < line->number; number++)
                add_line(page, &(Line){.label = line->label, number});
        add_line(page, last = line);
    }
    if (is_long)
        table_note(page->table, "Lines with under %.1f%% of the cost are left out.",
                   100 * SLIGHT_SHARE);
}

// The whole kernel

static void add_title(const Profile *profile, const Page *page) {
    const KernelProfile *kernel = page->kernel;
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "%s: ", kernel->name);
    if (kernel->launches > 1)
        g_string_append_printf(title, "%" PRIu64 " launches of up to ", kernel->launches);
    g_string_append_printf(title, "%" PRIu64 " block%s of %.0f thread%s", kernel->blocks,
                           text_plural(kernel->blocks), page->totals.block_threads,
                           text_plural((uint64_t)page->totals.block_threads));
    const Architecture *architecture = architecture_find(profile->arch);
    if (architecture)
        g_string_append_printf(title, ", occupancy up to %.0f%%",
                               100.0 *
                                   architecture_occupancy(architecture,
                                                          (int)page->totals.block_threads,
                                                          kernel->registers, kernel->shared_bytes)
                                       .warps /
                                   architecture->warps);
    table_title(page->table, title->str);
}

static void note_totals(const Page *page) {
    g_autoptr(GString) flops = g_string_new(NULL);
    for (int kind = 0; kind < MATH_KINDS; kind++)
        if (page->kernel->flops[kind] > 0)
            g_string_append_printf(flops, ", %s FLOPs in %s",
                                   measures_figure(page->kernel->flops[kind]).text,
                                   math_kind_name(kind));
    g_autofree char *read = text_bytes((uint64_t)page->totals.read_bytes);
    g_autofree char *written = text_bytes((uint64_t)page->totals.written_bytes);
    table_note(page->table, "%s warp instructions%s; of global memory, %s read and %s written.",
               measures_figure(page->totals.instructions).text, flops->str, read, written);
}

static void note_estimate(const Page *page) {
    const KernelProfile *kernel = page->kernel;
    if (kernel->obstacle)
        table_note(page->table, "These counts are estimated, and stop short: %s.",
                   kernel->obstacle);
    else if (kernel->counted_blocks && kernel->counted_blocks < kernel->blocks)
        table_note(page->table, "These counts are estimated from %" PRIu64 " of the blocks.",
                   kernel->counted_blocks);
    else if (kernel->counted_launches < kernel->launches)
        table_note(page->table, "These counts are estimated from %" PRIu64 " of the launches.",
                   kernel->counted_launches);
    else if (kernel->is_estimated)
        table_note(page->table, "These counts are estimated.");
}

json_t *source_view(const Profile *profile, const KernelProfile *kernel, const GArray *advice,
                    const json_t *sources) {
    Page page = {kernel, advice, sources, measures_totals(kernel),
                 table_new((const char *[]){">line", ">cost", ">lanes", "access", ">requests",
                                            "each / ideal", "`source", NULL})};
    add_title(profile, &page);
    add_lines(&page);
    table_limit(page.table, MOST_ROWS);
    note_totals(&page);
    note_estimate(&page);
    return table_finish(page.table);
}
