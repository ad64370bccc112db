// table = BOM? heading* row+, with blank rows and # comments anywhere. A heading is any row above
// the first whose cells are all numbers, unless it looks like a row of numbers gone wrong.
#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/files/download.h"
#include "runtime/arrays/files/formats.h"
#include "runtime/arrays/files/numeral.h"
#include "runtime/arrays/files/rows.h"
#include "runtime/arrays/scalars.h"
#include "runtime/shared/text.h"

// The column of row labels that pandas and R put before a table's numbers. It is known by a header
// that names every column but the first.

typedef struct {
    Row heading; // Its cells are gone. Its number is 0 if the table has no labels.
} Labels;

typedef struct {
    Row above;
    bool is_header; // That row cannot be taken for values.
    Labels *found;
} Search;

static bool is_count(const char *cell) {
    return strspn(cell, "0123456789") == strlen(cell);
}

// Columns that have no names are numbered from 0.
static bool numbers_columns(const Row *row) {
    for (unsigned cell = 0; cell < row->count; cell++)
        if (!is_count(row->cells[cell]) || g_ascii_strtoull(row->cells[cell], NULL, 10) != cell)
            return false;
    return true;
}

static bool lies_under(const Row *row, const Search *search) {
    const Row *above = &search->above;
    if (above->indent != row->indent + 1 || above->width != row->width ||
        above->count + 1 < row->count)
        return false;
    for (unsigned cell = 1; cell < row->count; cell++)
        if (*row->cells[cell] && !numeral_is_number(row->cells[cell]))
            return false;
    return numeral_is_number(row->cells[0]) ? search->is_header : row->count > 1;
}

static bool seek_labels(void *context, const Row *row, Error *err G_GNUC_UNUSED) {
    Search *search = context;
    if (row->count == 0)
        return true;
    if (lies_under(row, search)) {
        search->found->heading = search->above;
        return false;
    }
    bool is_numbers = row_count_numbers(row) == row->count;
    bool follows_numbers = search->above.count && !search->is_header;
    search->above = *row;
    search->is_header = !is_numbers || numbers_columns(row);
    return !is_numbers || (row->indent > 0 && !follows_numbers);
}

static bool labels_find(const Sheet *sheet, Labels *labels, Error *err) {
    *labels = (Labels){0};
    return rows_read(sheet, seek_labels, &(Search){.found = labels}, err);
}

static bool has_label(const Labels *labels, const Row *row) {
    return row->count && row->number > labels->heading.number &&
           row->indent + 1 == labels->heading.indent;
}

// Fails if the label of a row below the header looks like one of the table's values.
static bool labels_check(const Labels *labels, const Row *row, Error *err) {
    return !has_label(labels, row) || is_count(row->cells[0]) ||
           !numeral_is_number(row->cells[0]) ||
           error_set(err, ERROR_USAGE,
                     "row %" PRIu64 ", column %u has no heading, so it may hold row labels or "
                     "values: give it a heading, or remove it",
                     row->number, row->indent + 1);
}

static Row labels_remove(const Labels *labels, const Row *row) {
    return has_label(labels, row)
               ? (Row){row->number, row->indent + 1, row->count - 1, row->width, row->cells + 1}
               : *row;
}

// Tables

enum { MOST_QUOTED_BYTES = 40 };

typedef struct {
    Sheet sheet;
    const Wanted *wanted;
    FILE *spool;
    char mark;       // The decimal one.
    Error ambiguity; // The first number that either mark reads, differently.
    bool ambiguity_has_comma;
    Error suspect; // What is wrong with the first heading that may be meant as numbers.
    unsigned suspect_count;
    bool is_under_one_word, has_only_whole_numbers;
    Row heading, first; // The last heading and the first row of numbers. Their cells are gone.
    uint64_t rows;
    Labels labels;
    // Rows that would be missing values in a table of one column: the first blank one since the
    // last row with text, the first such that has numbers below it, and the first that is `""`.
    uint64_t blank, gap, missing;
} Table;

static bool refuse_cell(const Row *row, unsigned cell, const char *cause, Error *err) {
    g_autofree char *start = g_strndup(row->cells[cell], MOST_QUOTED_BYTES);
    g_autofree char *text = g_utf8_make_valid(start, -1);
    return error_set(err, ERROR_USAGE, "row %" PRIu64 ", column %u: \"%s\" %s", row->number,
                     row->indent + cell + 1, g_strdelimit(text, "\r\n", ' '), cause);
}

static bool is_number(const char *cell, char mark) {
    long double value;
    return numeral_read(cell, mark, ICUDA_F64, &value);
}

// Stops at the first number that only one decimal mark can read.
static bool seek_mark(void *context, const Row *given, Error *err G_GNUC_UNUSED) {
    Table *table = context;
    Row unlabelled = labels_remove(&table->labels, given), *row = &unlabelled;
    bool has_marks = false;
    for (unsigned cell = 0; cell < row->count; cell++)
        has_marks |= strpbrk(row->cells[cell], ".,") != NULL;
    if (!has_marks || row_count_numbers(row) < row->count)
        return true;
    for (unsigned cell = 0; cell < row->count && !table->mark; cell++) {
        const char *text = row->cells[cell];
        if (is_number(text, '.') != is_number(text, ',')) {
            table->mark = is_number(text, '.') ? '.' : ',';
        } else if (strpbrk(text, ".,") && !table->ambiguity.kind) {
            table->ambiguity_has_comma = strchr(text, ',');
            refuse_cell(row, cell,
                        "may be a fraction or be in thousands: save the table without "
                        "thousands separators, or with another number of decimals",
                        &table->ambiguity);
        }
    }
    return !table->mark;
}

// Where no number tells, semicolons go with decimal commas and other separators with points.
static bool find_mark(Table *table, Error *err) {
    if (!rows_read(&table->sheet, seek_mark, table, err))
        return false;
    if (table->mark)
        return true;
    table->mark = table->sheet.separator == ';' ? ',' : '.';
    return !table->ambiguity.kind || table->ambiguity_has_comma == (table->mark == ',') ||
           error_move(err, &table->ambiguity);
}

static bool refuse_text(const Row *row, unsigned cell, Error *err) {
    const char *text = row->cells[cell];
    return refuse_cell(row, cell,
                       !*text                    ? "is empty; write NaN for a value that is missing"
                       : numeral_is_number(text) ? "has another decimal mark than the other numbers"
                                                 : "is not a number",
                       err);
}

static void note_heading(Table *table, const Row *row) {
    unsigned near_numbers = 0, first_text = 0;
    // Right under a lone column's name, a number with words around it is a value too.
    bool may_be_value = table->is_under_one_word && row->number == table->heading.number + 1;
    for (unsigned cell = 0; cell < row->count; cell++)
        near_numbers += g_regex_match_simple("^([-+(]?\\W{0,3}\\d|#|(N/?A|null|None|-|\\?)$)",
                                             row->cells[cell], G_REGEX_RAW | G_REGEX_CASELESS, 0) ||
                        (may_be_value && g_regex_match_simple("\\d[.,]\\d|^\\xef\\xbc[\\x90-\\x99]",
                                                              row->cells[cell], G_REGEX_RAW, 0));
    while (numeral_is_number(row->cells[first_text]))
        first_text++;
    table->is_under_one_word = row->count == 1 && !strpbrk(row->cells[0], " =");
    table->heading = *row;
    if ((row_count_numbers(row) == 0 && near_numbers < row->count) ||
        row->count <= table->suspect_count)
        return;
    refuse_text(row, first_text, &table->suspect);
    // Titles may hold a number, but do not give it their first cell.
    table->suspect_count = first_text > 0 && table->sheet.separator != ' ' ? UINT_MAX : row->count;
}

static bool store_row(Table *table, const Row *row, Error *err) {
    Element element = table->wanted->element;
    for (unsigned cell = 0; cell < row->count; cell++) {
        long double value;
        char number[SCALAR_MAX_BYTES];
        if (!numeral_read(row->cells[cell], table->mark, element.scalar, &value))
            return refuse_text(row, cell, err);
        if (!scalar_store(element.scalar, value, number)) {
            g_autofree char *cause = g_strconcat("does not fit ", element.type, NULL);
            return refuse_cell(row, cell, cause, err);
        }
        table->has_only_whole_numbers &= !strpbrk(row->cells[cell], cell ? ".-" : ".");
        fwrite_unlocked(number, scalar_size(element.scalar), 1, table->spool);
    }
    return true;
}

// A column that has a name, but no value in the first row of numbers.
static bool check_under_heading(const Row *heading, const Row *row, Error *err) {
    unsigned column = row->indent > heading->indent ? heading->indent : row->indent + row->count;
    return heading->count <= row->count || column >= row->width ||
           error_set(err, ERROR_USAGE, "row %" PRIu64 ", column %u is empty, but has a heading",
                     row->number, column + 1);
}

static bool take_numbers(Table *table, const Row *row, Error *err) {
    const Row *first = &table->first;
    if (table->rows == 0) {
        if (table->suspect_count >= row->count)
            return error_move(err, &table->suspect);
        if (!check_under_heading(&table->heading, row, err))
            return false;
        table->first = *row;
    }
    table->rows++;
    if (!store_row(table, row, err))
        return false;
    return (row->count == first->count && row->indent == first->indent) ||
           error_set(err, ERROR_USAGE,
                     "row %" PRIu64 " has %u value%s from column %u, but row %" PRIu64
                     " has %u from column %u",
                     row->number, row->count, text_plural(row->count), row->indent + 1,
                     first->number, first->count, first->indent + 1);
}

static bool refuse_missing(uint64_t row, unsigned column, Error *err) {
    return error_set(err, ERROR_USAGE,
                     "row %" PRIu64 ", column %u is empty; write NaN for a value that is missing",
                     row, column);
}

static bool take_row(void *context, const Row *given, Error *err) {
    Table *table = context;
    if (given->number <= table->labels.heading.number) {
        table->heading = table->labels.heading;
        return true;
    }
    if (given->count == 0) {
        table->blank = table->blank ? table->blank : given->number;
        table->missing = table->missing || given->width != 1 ? table->missing : given->number;
        return true;
    }
    if (!labels_check(&table->labels, given, err))
        return false;
    Row row = labels_remove(&table->labels, given);
    if (row.count == 0)
        return refuse_missing(row.number, row.indent + 1, err);
    if (!table->rows && !table->labels.heading.number && row_count_numbers(&row) < row.count) {
        note_heading(table, &row);
        table->blank = table->missing = 0;
        return true;
    }
    if (!table->gap && (table->rows || table->is_under_one_word))
        table->gap = table->blank;
    table->blank = 0;
    return take_numbers(table, &row, err);
}

// A spreadsheet saves a lone column's empty cell as a blank row. Sizes that are given tell which.
static bool check_lone_column(const Table *table, Error *err) {
    if (table->first.count != 1 || table->labels.heading.number)
        return true;
    if (table->missing)
        return refuse_missing(table->missing, 1, err);
    bool is_sized = true;
    for (int axis = 0; axis < table->wanted->rank; axis++)
        is_sized &= table->wanted->extents[axis] >= 0;
    return !table->gap || is_sized ||
           error_set(err, ERROR_USAGE,
                     "row %" PRIu64 " is blank, which in one column may be a missing value: write "
                     "NaN there if it is, or else remove the row or give the array's size",
                     table->gap);
}

static bool check_whole(Table *table, Error *err) {
    const Wanted *wanted = table->wanted;
    if (table->rows == 0)
        return table->suspect.kind ? error_move(err, &table->suspect)
                                   : error_set(err, ERROR_USAGE, "it has no row of numbers");
    bool may_be_one_column = table->sheet.separator == ',' && table->first.count == 2 &&
                             table->is_under_one_word && table->has_only_whole_numbers &&
                             wanted->element.lanes == 1 && wanted->extents[wanted->rank - 1] < 0;
    return !may_be_one_column ||
           error_set(err, ERROR_USAGE,
                     "row %" PRIu64 " has one heading above it, so its comma may be a decimal one: "
                     "name the file .tsv if it is, or give the sizes as [][2]",
                     table->first.number);
}

// The file's text in UTF-8, with its byte order mark if it has one.
static GBytes *read_text(const Dataset *dataset, Error *err) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fileno(dataset->file), false, &cause);
    size_t size = map ? g_mapped_file_get_length(map) : 0;
    const char *text = size ? g_mapped_file_get_contents(map) : "";
    if (map && (size < 2 || memcmp(text, "\xff\xfe", 2) != 0))
        return g_mapped_file_get_bytes(map);
    char *wide = map ? g_convert(text, (gssize)size, "UTF-8", "UTF-16", NULL, &size, &cause) : NULL;
    if (!wide)
        error_set(err, ERROR_USAGE, "%s", cause->message);
    return wide ? g_bytes_new_take(wide, size) : NULL;
}

static Sheet sheet_of(GBytes *bytes, char usual_separator) {
    Sheet sheet = {.size = g_bytes_get_size(bytes)};
    sheet.text = sheet.size ? g_bytes_get_data(bytes, NULL) : "";
    if (sheet.size >= 3 && memcmp(sheet.text, "\xef\xbb\xbf", 3) == 0)
        sheet = (Sheet){.text = sheet.text + 3, .size = sheet.size - 3};
    sheet.separator = rows_find_separator(sheet.text, sheet.size, usual_separator);
    return sheet;
}

bool table_read(const FileFormat *format, Dataset *dataset, const Wanted *wanted, Error *err) {
    g_autoptr(GBytes) text = read_text(dataset, err);
    Table table = {.wanted = wanted, .has_only_whole_numbers = true};
    if (!text || !(table.spool = dataset_spool(err)))
        return false;
    table.sheet = sheet_of(text, format->separator);
    bool ok = labels_find(&table.sheet, &table.labels, err) && find_mark(&table, err) &&
              rows_read(&table.sheet, take_row, &table, err) && check_whole(&table, err) &&
              check_lone_column(&table, err) &&
              dataset_adopt(dataset, g_steal_pointer(&table.spool), err);
    g_clear_pointer(&table.spool, fclose);
    error_clear(&table.ambiguity);
    error_clear(&table.suspect);
    dataset->is_table = true;
    dataset->scalar = wanted->element.scalar;
    dataset->rank = 2;
    dataset->extents[0] = table.rows;
    dataset->extents[1] = table.first.count;
    dataset_pack(dataset, false);
    return ok && dataset_fit(dataset, wanted, err);
}

typedef struct {
    const Saving *saving;
    GString *text;
    uint64_t columns, written;
} Writer;

static bool write_cell(void *context, long double value, Error *err) {
    Writer *writer = context;
    IcudaScalar scalar = writer->saving->arrays->view.element.scalar;
    g_string_truncate(writer->text, 0);
    scalar_append(writer->text, scalar == ICUDA_BOOL ? ICUDA_U8 : scalar, value);
    bool ends_row = ++writer->written % writer->columns == 0;
    g_string_append_c(writer->text, ends_row ? '\n' : writer->saving->format->separator);
    return fputs(writer->text->str, writer->saving->file) >= 0 || file_failure(err);
}

bool table_write(const Saving *saving, Error *err) {
    const View *view = &saving->arrays->view;
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t elements = view->rank > 1 ? view->extents[view->rank - 1] : 1;
    Writer writer = {saving, text, elements * (uint64_t)view->element.lanes, 0};
    return download_numbers(view, write_cell, &writer, err);
}
