#include "kernel/compile/header_names.h"

#include <glib.h>
#include <string.h>

#define DEFINE "#define "

static bool is_name_character(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

static bool is_at(const char *at, const char *name) {
    return g_str_has_prefix(at, name) && !is_name_character(at[strlen(name)]);
}

static const char *skip_string(const char *at) {
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == '"');
}

// In parentheses a name is a parameter or a use, but for `(name)` and `(*name)`.
bool header_names_may_declare(const char *text, const char *name) {
    int depth = 0;
    bool opens_declarator = false;
    for (const char *at = strstr(text, name) ? text : ""; *at;) {
        if (*at == '#') {
            if (g_str_has_prefix(at, DEFINE) && is_at(at + strlen(DEFINE), name))
                return true;
            at += strcspn(at, "\n");
        } else if (is_name_character(*at)) {
            if ((depth <= 0 || opens_declarator) && is_at(at, name))
                return true;
            while (is_name_character(*at))
                at++;
            opens_declarator = false;
        } else if (*at == '"') {
            at = skip_string(at);
        } else if (at[0] == '\'' && at[1] && at[2] == '\'') {
            at += strlen("'x'");
        } else {
            depth += (*at == '(') - (*at == ')');
            opens_declarator = *at == '(' || (opens_declarator && strchr("*& \t\n", *at));
            at++;
        }
    }
    return false;
}
