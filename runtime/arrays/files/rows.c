#include "runtime/arrays/files/rows.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/numeral.h"
#include "runtime/base/running.h"

enum { STEP_BYTES = 64 << 10 };

typedef struct {
    bool splits_at_spaces, has_stopped;
    int last_ending;
    uint64_t rows, fields; // The second are those of this row, before any split at spaces.
    GPtrArray *cells;
    RowTaker *take;
    void *context;
    Error *err;
} Cutter;

// Whether a line of numbers matches `pattern`.
static bool any_line_has(char **lines, const char *pattern) {
    g_autoptr(GRegex) numbers = g_regex_new("^(?=.*(\\d|nan|inf|true|false))([-+\\d.,;|\\s\"e\\x80-"
                                            "\\xff]|nan|inf(inity)?|true|false)++$",
                                            G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GRegex) sought = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    for (char **line = lines; *line; line++)
        if (g_regex_match(sought, *line, 0, NULL) && g_regex_match(numbers, *line, 0, NULL))
            return true;
    return false;
}

#define UNQUOTED "\"[^\"]*\"(*SKIP)(*FAIL)|"
#define GAP "[\\w.\"] +[-+\\w.\"]"

char rows_find_separator(const char *text, size_t size, char usual) {
    // The first that holds for a file of this kind (or any, for 0) decides.
    static const struct {
        const char *pattern;
        char usual, separator;
    } clues[] = {
        {";", 0, ';'},
        {"\\|", 0, '|'},
        {GAP, ' ', ' '},
        {"[^\\s,] *\t\\s*[^\\s,]", 0, '\t'},
        {"\",|,\"", 0, ','},
        {UNQUOTED ", ", 0, ','},
        {UNQUOTED ",", ' ', ','},
        {UNQUOTED ",", ',', ','},
        {"^(?!\\s*\"?-?\\d{1,3}( \\d{3})+([.,]\\d+)?\"?\\s*$).*" GAP, 0, ' '}, // Not 1 234 567.
        {UNQUOTED ",[^\"]*[,.]|\\.(\\d{0,2}|\\d{4,}),", '\t', ','}, // Not 1,5 or 1.234,5.
    };
    g_autofree char *sample = g_strndup(text, MIN(size, STEP_BYTES));
    if (g_regex_match_simple("^sep=[,;|\t][\r\n]", sample, G_REGEX_RAW, 0)) // As Excel says it.
        return sample[strlen("sep=")];
    g_auto(GStrv) lines = g_strsplit_set(sample, "\r\n", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(clues); i++)
        if ((!clues[i].usual || clues[i].usual == usual) && any_line_has(lines, clues[i].pattern))
            return clues[i].separator;
    // With no row of numbers to go by, this serves to name the first cell that is not one.
    return strchr(sample, ';') ? ';' : usual;
}

unsigned row_count_numbers(const Row *row) {
    unsigned count = 0;
    for (unsigned cell = 0; cell < row->count; cell++)
        count += numeral_is_number(row->cells[cell]);
    return count;
}

static void add_cell(void *bytes, size_t size, void *context) {
    Cutter *cutter = context;
    cutter->fields++;
    char *cell = g_strndup(size ? bytes : "", size);
    memset(cell + strlen(cell), '?', size - strlen(cell)); // A NUL must not hide the rest.
    if (!cutter->splits_at_spaces) {
        g_ptr_array_add(cutter->cells, g_strstrip(cell));
        return;
    }
    char *rest = cell;
    for (char *word; (word = strtok_r(rest, " \t", &rest));)
        g_ptr_array_add(cutter->cells, g_strdup(word));
    g_free(cell);
}

// A spreadsheet's #N/A and #DIV/0! are values that are missing.
static bool is_comment(const char *cell) {
    return cell[0] == '#' &&
           !g_regex_match_simple("^#([A-Z/0]+[!?]|N/?[AV]|#+)$", cell, G_REGEX_RAW, 0);
}

static void end_row(int ending, void *context) {
    Cutter *cutter = context;
    GPtrArray *cells = cutter->cells;
    bool only_ends_line = cutter->last_ending == '\r' && cells->len == 0; // CR LF, or CR CR LF.
    cutter->rows += !(only_ends_line && ending == '\n');
    cutter->last_ending = ending;
    Row row = {cutter->rows, 0, cells->len, MAX(cells->len, cutter->fields == 1),
               (char **)cells->pdata};
    cutter->fields = 0;
    while (row.count && !*row.cells[row.count - 1])
        row.count--;
    for (; row.count && !*row.cells[0]; row.cells++, row.count--)
        row.indent++;
    if (!only_ends_line && !cutter->has_stopped && !(row.count && is_comment(row.cells[0])))
        cutter->has_stopped = !cutter->take(cutter->context, &row, cutter->err);
    g_ptr_array_set_size(cells, 0);
}

bool rows_read(const Sheet *sheet, RowTaker *take, void *context, Error *err) {
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    Cutter cutter = {sheet->separator == ' ', .cells = cells, take, context, err};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)sheet->separator);
    csv_set_blk_size(&parser, STEP_BYTES);
    for (size_t at = 0; at < sheet->size && !cutter.has_stopped; at += STEP_BYTES) {
        size_t size = MIN(STEP_BYTES, sheet->size - at);
        if (csv_parse(&parser, sheet->text + at, size, add_cell, end_row, &cutter) != size)
            error_set(err, ERROR_USAGE, "row %" PRIu64 " is too long", cutter.rows + 1);
        cutter.has_stopped |= err->kind || !running_may_continue(err);
    }
    if (!cutter.has_stopped)
        csv_fini(&parser, add_cell, end_row, &cutter);
    csv_free(&parser);
    return !err->kind;
}
