#include "kernel/display/table.h"

#include <limits.h>
#include <stdbool.h>

#include "kernel/display/bundle.h"
#include "runtime/shared/text.h"

struct Table {
    unsigned columns, row_limit;
    bool *right_aligned;
    GPtrArray *cells; // Row by row, the headings first.
    GPtrArray *notes;
};

Table *table_new(const char *const *headings) {
    Table *table = g_new0(Table, 1);
    table->columns = g_strv_length((char **)headings);
    table->row_limit = UINT_MAX;
    table->right_aligned = g_new(bool, table->columns);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    table->notes = g_ptr_array_new_with_free_func(g_free);
    for (unsigned column = 0; column < table->columns; column++) {
        table->right_aligned[column] = headings[column][0] == '>';
        g_ptr_array_add(table->cells, g_strdup(headings[column] + table->right_aligned[column]));
    }
    return table;
}

G_GNUC_PRINTF(2, 0) static void add_line(GPtrArray *lines, const char *format, va_list args) {
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_ptr_array_add(lines, g_strdelimit(g_utf8_make_valid(text, -1), "\n\r\t", ' '));
}

void table_cell(Table *table, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_line(table->cells, format, args);
    va_end(args);
}

void table_note(Table *table, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_line(table->notes, format, args);
    va_end(args);
}

void table_limit(Table *table, unsigned rows) {
    table->row_limit = rows;
}

static void apply_limit(Table *table) {
    unsigned rows = table->cells->len / table->columns - 1;
    unsigned shown = MIN(rows, table->row_limit);
    g_ptr_array_set_size(table->cells, rows ? (int)((shown + 1) * table->columns) : 0);
    if (shown < rows)
        g_ptr_array_insert(
            table->notes, 0,
            g_strdup_printf("... and %u more row%s", rows - shown, text_plural(rows - shown)));
}

static int width_of(const char *text) {
    int width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

static void end_line(GString *text) {
    while (text->len && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
}

static char *as_text(const Table *table) {
    g_autofree int *widths = g_new0(int, table->columns);
    for (unsigned i = 0; i < table->cells->len; i++)
        widths[i % table->columns] =
            MAX(widths[i % table->columns], width_of(table->cells->pdata[i]));

    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < table->cells->len; i++) {
        unsigned column = i % table->columns;
        const char *cell = table->cells->pdata[i];
        int padding = widths[column] - width_of(cell);
        int before = table->right_aligned[column] ? padding : 0;
        g_string_append_printf(text, "%*s%s%*s  ", before, "", cell, padding - before, "");
        if (column == table->columns - 1)
            end_line(text);
    }
    for (unsigned i = 0; i < table->notes->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)table->notes->pdata[i]);
    return g_strchomp(g_string_free(text, false));
}

static void append_html_row(GString *html, const Table *table, unsigned row) {
    const char *tag = row == 0 ? "th" : "td";
    g_string_append(html, "<tr>");
    for (unsigned column = 0; column < table->columns; column++) {
        g_autofree char *cell =
            g_markup_escape_text(table->cells->pdata[row * table->columns + column], -1);
        g_string_append_printf(html, "<%s style=\"text-align: %s\">%s</%s>", tag,
                               table->right_aligned[column] ? "right" : "left", cell, tag);
    }
    g_string_append(html, "</tr>\n");
}

// It sets no colour, so the client's theme does, and it has nothing that a sanitiser removes.
static char *as_html(const Table *table) {
    GString *html = g_string_new("<div " HTML_NO_MATH ">\n"
                                 "<table style=\"margin: 0 0 4px 0\">\n<thead>");
    append_html_row(html, table, 0);
    g_string_append(html, "</thead>\n<tbody>");
    for (unsigned row = 1; row < table->cells->len / table->columns; row++)
        append_html_row(html, table, row);
    g_string_append(html, "</tbody>\n</table>\n");
    for (unsigned i = 0; i < table->notes->len; i++) {
        g_autofree char *note = g_markup_escape_text(table->notes->pdata[i], -1);
        g_string_append_printf(html, "<div><small>%s</small></div>\n", note);
    }
    return g_string_free(g_string_append(html, "</div>"), false);
}

json_t *table_finish(Table *table) {
    apply_limit(table);
    json_t *bundle = bundle_new(as_text(table), table->cells->len ? as_html(table) : NULL);
    g_ptr_array_unref(table->cells);
    g_ptr_array_unref(table->notes);
    g_free(table->right_aligned);
    g_free(table);
    return bundle;
}

char *table_time(double time_us) {
    static const char *const units[] = {"µs", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(units) && time_us >= 999.95; unit++)
        time_us /= 1000;
    return g_strdup_printf("%.*f %s", unit > 0 && time_us < 100 ? 2 : 1, time_us, units[unit]);
}
