#include <criterion/criterion.h>
#include <glib/gstdio.h>
#include <string.h>

#include "runtime/arrays/files/array_file.h"
#include "runtime/arrays/files/formats.h"

static const Wanted doubles = {.element = {"double", 8, ICUDA_F64, 1, NULL},
                               .rank = 2,
                               .extents = {-1, -1},
                               .name = "a",
                               .member = ""};

static char *scratch_path(const char *ending) {
    g_autofree char *pattern = g_strconcat("icuda-XXXXXX", ending, NULL);
    char *path = NULL;
    g_close(g_file_open_tmp(pattern, &path, NULL), NULL);
    return path;
}

// The shape and, of a table, the numbers; or the error's message.
static char *read_bytes(const char *ending, const char *bytes, size_t size) {
    g_autofree char *path = scratch_path(ending);
    g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    Error err = {0};
    Dataset dataset;
    const FileFormat *format = formats_find(path, doubles.element, &err);
    GString *text = g_string_new(NULL);
    if (dataset_open(&dataset, path, &err) && format->read(format, &dataset, &doubles, &err)) {
        g_string_printf(text, "%dx%d:", (int)dataset.extents[0], (int)dataset.extents[1]);
        rewind(dataset.file);
        for (double value; dataset.is_table && fread(&value, sizeof value, 1, dataset.file);)
            g_string_append_printf(text, " %g", value);
    } else {
        cr_expect_eq(err.kind, ERROR_USAGE);
        g_string_append(text, err.message);
    }
    error_clear(&err);
    dataset_close(&dataset);
    g_unlink(path);
    return g_string_free(text, false);
}

static void expect_table(const char *ending, const char *content, const char *expected) {
    g_autofree char *found = read_bytes(ending, content, strlen(content));
    cr_expect(g_str_has_prefix(found, expected), "%s gave: %s", content, found);
}

Test(files, tables_load_as_spreadsheets_save_them) {
    const char *forms[] = {
        "1.5,2\n-3,1250.25",
        "\xef\xbb\xbf"
        "1,5;2\r\n\r\n-3;1250,25\r\n",
        "Run 3; cold, dry\nx;y\n;\n1,500;2;\n-3;1.250,25;\n",
        "\"a, b\",\"c\nd\"\r\"1,5\",\"2\"\r-3,\"1250,25\"\r",
        ",,\n,1.5, 2\n,-3,\"1,250.25\"\n",
        "1,5\t2\n\xe2\x88\x92"
        "3\t1250,25\n",
        "sep=,\n1.5,2\n-3,1250.25\n",
        "# x y\n  1.5   2\n -3 1.25025e3\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        expect_table(".csv", forms[i], "2x2: 1.5 2 -3 1250.25");
        expect_table(".tsv", forms[i], "2x2: 1.5 2 -3 1250.25");
        expect_table(".txt", forms[i], "2x2: 1.5 2 -3 1250.25");
    }
}

Test(files, a_bad_table_names_its_row_and_cause) {
    expect_table(".csv", "1,2\r\n\r\n3\r\n", "row 3 has 1 value");
    expect_table(".csv", "1,x\n3,4\n", "row 1, column 2: \"x\" is not a number");
    expect_table(".csv", "1,2,3\n4,,6\n", "row 2, column 2: \"\" is empty");
    expect_table(".csv", "1\n#N/A\n2\n", "row 2, column 1: \"#N/A\" is not");
    expect_table(".csv", "1,1e999\n", "row 1, column 2: \"1e999\" does not fit double");
    expect_table(".csv", "1,5;2.5\n", "row 1, column 2: \"2.5\" has another decimal mark");
    expect_table(".csv", "x,y,z\n1,2,\n", "row 2, column 3 is empty");
    expect_table(".csv", "1,x\n1,2,3\n", "row 1, column 2: \"x\" is not a number");
    expect_table(".csv", "x,y\n", "it has no row of numbers");
}

Test(files, an_ambiguous_table_is_not_guessed_at) {
    expect_table(".tsv", "1,234\t5\n", "row 1, column 1: \"1,234\" may be");
    expect_table(".csv", "5;1.234\n", "row 1, column 2: \"1.234\" may be");
    expect_table(".csv", "x\n1,5\n2,5\n", "row 2 has one heading");
}

Test(files, a_lone_columns_missing_value_is_not_a_blank_row) {
    expect_table(".csv", "v\n1\n\"\"\n3\n", "row 3, column 1 is empty");
    expect_table(".csv", "v\r\n\"\"\r\n2\r\n", "row 2, column 1 is empty");
    expect_table(".csv", "v\n1\n\"\"\n", "row 3, column 1 is empty");
    expect_table(".txt", "1\n\"\"\n3\n", "row 2, column 1 is empty");
    expect_table(".csv", "v\r\n1\r\n\r\n3\r\n", "row 3 is blank");
    expect_table(".csv", "v\nn/a\n2\n", "row 2, column 1: \"n/a\" is not");
    expect_table(".csv", "v\nabout 1.5\n2\n", "row 2, column 1: \"about 1.5\" is not");
    expect_table(".csv", "1,\n,\n3,\n", "row 2 is blank");
    expect_table(".csv", "Run 4 of May\n\nv\n1\n3\n\n\n", "2x1: 1 3");
    expect_table(".csv", "v\r\r\n1\r\r\n3\r\r\n", "2x1: 1 3");
    expect_table(".csv", "1,2\n\"\"\n,\n3,4\n", "2x2: 1 2 3 4");
}

Test(files, a_column_of_row_labels_is_left_out) {
    const char *const forms[] = {
        ",0,1\n0,1.5,2\n1,3,4\n",
        ",a,b\r\n7,1.5,2\r\n3,3,4\r\n",
        "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3,4\n",
        ",a,b,\n0,1.5,2,\n1,3,4,\n",
        ";a;b\n0;1,5;2\n1;3;4\n",
        "\t0\t1\n0\t1.5\t2\n1\t3\t4\n",
        "Some title\n\n,a,b\n2024-01-01,1.5,2\n2024-01-02,3,4\n",
        ",2019,2020\nnorth,1.5,2\nsouth,3,4\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        expect_table(".csv", forms[i], "2x2: 1.5 2 3 4");
    expect_table(".csv", ",0\n0,5\n1,6\n", "2x1: 5 6");
    expect_table(".csv", ",v\n0,5\n1,\n2,7\n", "row 3, column 2 is empty");
    expect_table(".csv", ",a,b\n0,1,\n1,3,4\n", "row 2, column 3 is empty");
    expect_table(".csv", ",a,b\n0.5,1,2\n", "row 2, column 1 has no heading");
    expect_table(".csv", ",2,3\n4,5,6\n", "row 2 has 3 values");
}

Test(files, a_header_that_claims_a_huge_size_is_refused) {
    const char file[] = "\x93NUMPY\1\0\x4b\0{'descr': '<f8', 'fortran_order': False, "
                        "'shape': (4294967296, 4294967296)}";
    g_autofree char *found = read_bytes(".npy", file, sizeof file - 1);
    cr_expect_not_null(strstr(found, "too few"), "%s", found);
}

static GString *saved_sample(const char *ending) {
    double values[6][5];
    for (int at = 0; at < 30; at++)
        values[at / 5][at % 5] = 7 * at;
    View view = view_dense((uintptr_t)values, doubles.element, 2, (uint64_t[]){6, 5}, false);
    g_autofree char *path = scratch_path(ending), *bytes = NULL;
    Error err = {0};
    size_t size;
    cr_assert(array_file_save(&(SavedArray){"a", view, false}, 1, path, &err), "%s", err.message);
    cr_assert(g_file_get_contents(path, &bytes, &size, NULL));
    g_unlink(path);
    return g_string_new_len(bytes, (gssize)size);
}

Test(files, a_file_that_is_cut_anywhere_is_refused) {
    const char *endings[] = {".npy", ".npz", ".safetensors", ".png",
                             ".jpg", ".bmp", ".pgm",         ".ppm"};
    for (const char **ending = endings; ending < endings + G_N_ELEMENTS(endings); ending++) {
        g_autoptr(GString) file = saved_sample(*ending);
        for (size_t size = 0; size <= file->len; size++) {
            g_autofree char *found = read_bytes(*ending, file->str, size);
            cr_expect_eq(g_str_equal(found, "6x5:"), size == file->len, "%zu: %s", size, found);
        }
    }
}

Test(files, a_damaged_file_loads_or_gives_a_usage_error) {
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    const char *endings[] = {".npy", ".npz", ".safetensors", ".png", ".jpg",
                             ".bmp", ".ppm", ".csv",         ".txt"};
    const char likely[] = "0123456789,;.\"'()\n\r\t -e#";
    for (int round = 0; round < 1350; round++) {
        const char *ending = endings[round % G_N_ELEMENTS(endings)];
        g_autoptr(GString) file = saved_sample(ending);
        for (int left = g_rand_int_range(random, 1, 6); left > 0; left--) {
            guint32 pick = g_rand_int(random);
            file->str[g_rand_int(random) % MIN(file->len, 128)] =
                left % 2 ? likely[pick % sizeof likely] : (char)pick;
        }
        g_autofree char *found = read_bytes(ending, file->str, file->len);
        cr_expect(*found && g_utf8_validate(found, -1, NULL), "round %d", round);
    }
}
