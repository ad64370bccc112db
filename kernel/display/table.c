#include "kernel/display/table.h"

#include <limits.h>
#include <stdbool.h>

#include "kernel/display/bundle.h"
#include "runtime/shared/text.h"

struct Table {
    unsigned columns, row_limit;
    size_t left_out;
    char *styles; // The first character of each heading.
    char *title;
    GByteArray *tints; // By row.
    GPtrArray *cells;  // Row by row, the headings first.
    GPtrArray *notes;
};

Table *table_new(const char *const *headings) {
    Table *table = g_new0(Table, 1);
    table->columns = g_strv_length((char **)headings);
    table->row_limit = UINT_MAX;
    table->styles = g_malloc(table->columns);
    table->tints = g_byte_array_new();
    table->cells = g_ptr_array_new_with_free_func(g_free);
    table->notes = g_ptr_array_new_with_free_func(g_free);
    for (unsigned column = 0; column < table->columns; column++) {
        char style = table->styles[column] = headings[column][0];
        g_ptr_array_add(table->cells, g_strdup(headings[column] + (style == '>' || style == '`')));
    }
    return table;
}

void table_title(Table *table, const char *title) {
    table->title = g_utf8_make_valid(title, -1);
}

void table_tint(Table *table, Tint tint) {
    while (table->tints->len < table->cells->len / table->columns)
        g_byte_array_append(table->tints, &(guint8){TINT_NONE}, 1);
    g_byte_array_append(table->tints, &(guint8){tint}, 1);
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

void table_leave_out(Table *table, size_t rows) {
    table->left_out += rows;
}

static void apply_limit(Table *table) {
    unsigned rows = table->cells->len / table->columns - 1;
    unsigned shown = MIN(rows, table->row_limit);
    g_ptr_array_set_size(table->cells, rows ? (int)((shown + 1) * table->columns) : 0);
    size_t more = table->left_out + rows - shown;
    if (more)
        g_ptr_array_insert(table->notes, 0,
                           g_strdup_printf("... and %zu more row%s", more, text_plural(more)));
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

    GString *text = g_string_new(table->title);
    if (table->title)
        end_line(text);
    for (unsigned i = 0; i < table->cells->len; i++) {
        unsigned column = i % table->columns;
        const char *cell = table->cells->pdata[i];
        int padding = widths[column] - width_of(cell);
        int before = table->styles[column] == '>' ? padding : 0;
        g_string_append_printf(text, "%*s%s%*s  ", before, "", cell, padding - before, "");
        if (column == table->columns - 1)
            end_line(text);
    }
    for (unsigned i = 0; i < table->notes->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)table->notes->pdata[i]);
    return g_strchomp(g_string_free(text, false));
}

// The tints are faint, so that they suit light and dark themes. With code, rows are close together.
static void append_html_row(GString *html, const Table *table, unsigned row) {
    static const char *const tints[] = {
        [TINT_NONE] = " style=\"background-color: transparent\"",
        [TINT_COSTLY] = " style=\"background-color: rgba(240, 170, 30, 0.2)\"",
        [TINT_FAULTY] = " style=\"background-color: rgba(240, 60, 60, 0.25)\""};
    const char *tag = row == 0 ? "th" : "td";
    bool has_code = memchr(table->styles, '`', table->columns);
    g_string_append_printf(html, "<tr%s>",
                           row < table->tints->len ? tints[table->tints->data[row]] : "");
    for (unsigned column = 0; column < table->columns; column++) {
        g_autofree char *cell =
            g_markup_escape_text(table->cells->pdata[row * table->columns + column], -1);
        g_string_append_printf(html, "<%s style=\"text-align: %s%s%s\">%s</%s>", tag,
                               table->styles[column] == '>' ? "right" : "left",
                               has_code ? "; padding: 1px 6px; vertical-align: top" : "",
                               !has_code ? ""
                               : row && table->styles[column] == '`'
                                   ? "; font-family: monospace; white-space: pre-wrap"
                                   : "; white-space: nowrap",
                               cell, tag);
    }
    g_string_append(html, "</tr>\n");
}

// It sets no ink, so the client's theme does, and it has nothing that a sanitiser removes.
static char *as_html(const Table *table) {
    GString *html = g_string_new("<div " HTML_NO_MATH ">\n");
    g_autofree char *title = table->title ? g_markup_escape_text(table->title, -1) : NULL;
    if (title)
        g_string_append_printf(html, "<div><b>%s</b></div>\n", title);
    g_string_append(html, "<table style=\"margin: 0 0 4px 0\">\n<thead>");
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
    g_byte_array_unref(table->tints);
    g_free(table->styles);
    g_free(table->title);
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
