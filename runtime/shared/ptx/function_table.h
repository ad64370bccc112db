// function_table.h: the functions that a module may call through a pointer. The driver does not say
// where they lie, so a module that has any is loaded with a table of their addresses.
#pragma once
#include "runtime/shared/ptx/module.h"

#define PTX_FUNCTION_TABLE "icuda_functions"

// A new array of the functions whose addresses the module takes, in the order of the table.
GPtrArray *ptx_list_pointed_at(const PtxModule *module);
// The module's text with the table; NULL if that would be empty.
char *ptx_add_function_table(const PtxModule *module);
