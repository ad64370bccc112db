#include "runtime/shared/text.h"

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
    GString *name = g_string_new(plain ? plain : typeid_name);
    free(plain);
    if (plain) // A macro of icuda/legacy.h turns it back.
        g_string_replace(name, "cudaDeviceProp12", "cudaDeviceProp", 0);
    return g_string_free(name, false);
}

char *text_demangle(const char *symbol) {
    return g_str_has_prefix(symbol, "_Z") ? text_demangle_type(symbol) : g_strdup(symbol);
}

// The namespaces and the name that a mangled symbol opens with, and then NULL.
static char **leading_names(const char *symbol) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    bool is_nested = g_str_has_prefix(symbol, "_ZN");
    char *at = (char *)symbol + strlen("_Z") + is_nested;
    for (bool goes_on = true; goes_on && g_ascii_isdigit(*(at += *at == 'L'));
         goes_on = is_nested) {
        size_t length = strtoul(at, &at, 10);
        g_autofree char *name = g_strndup(at, strnlen(at, length));
        at += strlen(name);
        if (!g_str_has_prefix(name, "_GLOBAL__N"))
            g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static bool is_cccl_kernel(const char *symbol) {
    return g_str_has_prefix(symbol, "_ZN3cub") || g_str_has_prefix(symbol, "_ZN6thrust");
}

// A library's kernel has template arguments that run to pages, and too many for the demangler. Its
// name is the library's and its own or, where that says little, its agent's or its scope's.
static char *library_kernel_name(const char *symbol) {
    if (!is_cccl_kernel(symbol))
        return NULL;
    g_auto(GStrv) names = leading_names(symbol);
    guint count = g_strv_length(names);
    const char *library = names[0], *own = names[count - 1];
    if (count < 3 || g_ascii_isupper(*own))
        return g_strdup_printf("%s::%s", library, own);
    g_autoptr(GRegex) agent = g_regex_new("\\d([A-Z][A-Za-z]+Agent)I", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *scope = g_regex_match(agent, symbol, 0, &match) ? g_match_info_fetch(match, 1)
                                                                     : g_strdup(names[count - 2]);
    return g_strdup_printf("%s::%s", library, scope);
}

// A lambda's type is named after the function around it, which may be a generated one.
static char *without_lambda_scopes(char *name) {
    if (!strstr(name, "{lambda("))
        return name;
    g_autofree char *whole = name;
    g_autoptr(GRegex) lambda =
        g_regex_new("(?(DEFINE)(?<group>[(<](?:[^()<>]|(?&group))*+[)>]))"
                    "(?:(?:\\w+|\\{lambda(?&group)#\\d+\\})(?&group)*(?: const)?::)*"
                    "\\{lambda(?&group)#\\d+\\}",
                    G_REGEX_RAW, 0, NULL);
    char *shorter = g_regex_replace_literal(lambda, whole, -1, 0, "lambda", 0, NULL);
    return shorter ? shorter : g_steal_pointer(&whole);
}

// The demangler spells a function among a template's arguments as `&(int twice<int>(int))`.
static char *with_plain_function_arguments(char *name) {
    if (!strstr(name, "&("))
        return name;
    g_autofree char *whole = name;
    g_autoptr(GRegex) function = g_regex_new(
        "&\\((?:(?:[\\w:*&]|(?&group))+ )*([\\w:]+(?:(?=<)(?&group))?)(?=\\()(?&group)\\)"
        "(?(DEFINE)(?<group>[(<](?:[^()<>]|(?&group))*+[)>]))",
        G_REGEX_RAW, 0, NULL);
    char *plain = g_regex_replace(function, whole, -1, 0, "\\1", 0, NULL);
    return plain ? plain : g_steal_pointer(&whole);
}

// For a symbol that the demangler gives up on, as it does when the arguments run to pages.
static char *name_without_arguments(const char *symbol) {
    g_auto(GStrv) names = leading_names(symbol);
    return *names ? g_strjoinv("::", names) : g_strdup(symbol);
}

char *text_kernel_spelling(const char *symbol) {
    char *short_name = library_kernel_name(symbol);
    if (short_name)
        return short_name;
    g_autofree char *full =
        with_plain_function_arguments(without_lambda_scopes(text_demangle(symbol)));
    if (g_str_has_prefix(full, "_Z"))
        return name_without_arguments(symbol);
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

char *text_kernel_name(const char *symbol) {
    enum { LONGEST_ARGUMENTS = 100, LONGEST_DEMANGLED = 1024 };
    g_autofree char *name = text_kernel_spelling(symbol);
    size_t bare = strcspn(name, "<");
    bool has_lost_them =
        strlen(symbol) > LONGEST_DEMANGLED && !name[bare] && !is_cccl_kernel(symbol);
    if (strlen(name + bare) <= LONGEST_ARGUMENTS && !has_lost_them)
        return g_steal_pointer(&name);
    // The spelling is preferred, since a symbol with a lambda in it differs from cell to cell.
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_MD5, has_lost_them ? symbol : name, -1);
    return g_strdup_printf("%.*s<#%.4s>", (int)bare, name, digest);
}

char *text_short_kernel_name(const char *symbol) {
    enum { MOST_CHARACTERS = 60 };
    g_autofree char *whole = text_kernel_name(symbol);
    GString *name = g_string_new(whole);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    if (name->len > MOST_CHARACTERS)
        g_string_append(g_string_truncate(name, MOST_CHARACTERS - strlen("...")), "...");
    return g_string_free(name, false);
}

bool text_kernel_is_ours(const char *name) {
    return g_str_has_prefix(name, TEXT_INITIALISER_PREFIX);
}

const char *text_kernel_title(const char *name) {
    return text_kernel_is_ours(name) ? "an array's initialiser" : name;
}

char *text_symbol_title(const char *symbol) {
    g_autofree char *name = text_kernel_name(symbol);
    return g_strdup(text_kernel_title(name));
}

char *text_thread(const uint64_t *thread, const uint64_t *block) {
    return g_strdup_printf("thread (%u,%u,%u) of block (%u,%u,%u)", (unsigned)thread[0],
                           (unsigned)thread[1], (unsigned)thread[2], (unsigned)block[0],
                           (unsigned)block[1], (unsigned)block[2]);
}
