#include <criterion/criterion.h>

#include "kernel/compile/header_names.h"

static const char headers[] = "#define LIMIT (width\n"
                              "typedef unsigned int uint;\n"
                              "typedef void (*handler)(int signal_number);\n"
                              "extern int put(const char *text, int count) __asm__(\"put(\");\n"
                              "inline bool opens(char c) { return c == '('; }\n"
                              "enum { RED, GREEN };\n";

Test(header_names, finds_macros_types_functions_and_enumerators) {
    const char *const names[] = {"LIMIT", "uint", "handler", "put", "opens", "GREEN"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        cr_expect(header_names_may_declare(headers, names[i]), "%s", names[i]);
}

Test(header_names, passes_over_parameters_macro_bodies_and_parts_of_names) {
    const char *const names[] = {"count", "text", "signal_number", "width", "GREE", "nt", "absent"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        cr_expect_not(header_names_may_declare(headers, names[i]), "%s", names[i]);
}
