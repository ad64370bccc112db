#include "runtime/base/text.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

typedef char *Demangler(const char *name, char *buffer, size_t *length, int *status);

const char *text_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

char *text_bytes(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return g_strdup_printf("%u byte%s", (unsigned)bytes, text_plural(bytes));
    int unit = (int)(g_bit_storage(bytes) - 1) / 10;
    return g_strdup_printf("%.1f %s", (double)bytes / (double)(1ULL << 10 * unit), units[unit - 1]);
}

// Loaded late, because the worker chooses which C++ library it runs with.
static void *find_demangler(void *unused) {
    (void)unused;
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    return library ? dlsym(library, "__cxa_demangle") : NULL;
}

char *text_demangle_type(const char *typeid_name) {
    static GOnce once = G_ONCE_INIT;
    Demangler *demangle = NULL;
    *(void **)&demangle = g_once(&once, find_demangler, NULL);
    char *plain = demangle ? demangle(typeid_name, NULL, NULL, NULL) : NULL;
    char *copy = g_strdup(plain ? plain : typeid_name);
    free(plain);
    return copy;
}

char *text_demangle(const char *symbol) {
    return g_str_has_prefix(symbol, "_Z") ? text_demangle_type(symbol) : g_strdup(symbol);
}

char *text_kernel_name(const char *symbol) {
    g_autofree char *full = text_demangle(symbol);
    size_t end = strlen(full);
    for (int depth = 0; end > 0 && (depth > 0 || g_str_equal(full + end - 1, ")"));) {
        end--; // Backwards over the parameters.
        depth += (full[end] == ')') - (full[end] == '(');
    }
    size_t start = end;
    for (int depth = 0; start > 0 && (depth > 0 || full[start - 1] != ' ');) {
        start--; // Backwards over the name, up to a template's return type.
        depth +=
            (full[start] == '>' || full[start] == ')') - (full[start] == '<' || full[start] == '(');
    }
    return g_strndup(full + start, end - start);
}
