// text.h: the phrases that messages on both sides share.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// "" for one, "s" otherwise.
const char *text_plural(uint64_t count);
// "512 bytes", "3.9 KiB", "1.0 GiB".
char *text_bytes(uint64_t bytes);
// The C++ name behind a symbol or a typeid name, or a copy of `symbol` if it is not mangled.
char *text_demangle(const char *symbol);
char *text_demangle_type(const char *typeid_name);
// A kernel's name as its user would write it: "fill<int, 3>" for the symbol of that instance.
char *text_kernel_spelling(const char *symbol);
// The same for showing. Arguments that would fill a line give way to a tag that tells instances
// apart, as in "gemm<#3fa2>".
char *text_kernel_name(const char *symbol);
// The same, cut to fit in a table: a library's names run to hundreds of characters.
char *text_short_kernel_name(const char *symbol);
// Whether the kernel of this name is one that icuda wrote, for a %array line.
#define TEXT_INITIALISER_PREFIX "__icuda_fill_"
bool text_kernel_is_ours(const char *name);
// What reports call it: `name`, or "an array's initialiser" for one of icuda's own.
const char *text_kernel_title(const char *name);
// The title of the kernel with this symbol.
char *text_symbol_title(const char *symbol);
// "thread (232,0,0) of block (3,0,0)", from three indices of each.
char *text_thread(const uint64_t *thread, const uint64_t *block);
