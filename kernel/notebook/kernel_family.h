// kernel_family.h: what kernels.c, which keeps the records, gives to kernels_search.c.
#pragma once
#include "kernel/notebook/kernels.h"

// The kernels of one name, while their rows are gathered.
typedef struct {
    const Request *request;
    const char *name;
    json_t *record;
    bool in_program;
    json_t *rows;
} Family;

// A Family for each name, the notebook's first. They borrow from the kernels, and share `rows`.
GArray *family_list(const Request *request, json_t *rows);
// Compiles a family's kernels as they are now, and adds a row for each.
bool family_compile(const Family *family, Error *err);
// The compiler's result for one instance, such as "fill<int, 3>", which need not be in use.
json_t *family_compile_instance(const Family *family, const char *spelling, Error *err);
// Adds the row of `kernel`, if it is of the family. `source` is its record, or NULL.
void family_add_row(const Family *family, const json_t *source, json_t *module, json_t *kernel);
// `name` without its arguments.
char *family_name_of(const char *name);
