#include "runtime/arrays/files/numeral.h"

#include <errno.h>
#include <float.h>
#include <glib.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MINUS_SIGN "\xe2\x88\x92"

static locale_t plain_locale(void) {
    static locale_t locale;
    if (g_once_init_enter(&locale))
        g_once_init_leave(&locale, newlocale(LC_ALL_MASK, "C", (locale_t)0));
    return locale;
}

// The length of the mark between groups of digits at `text`, if three digits follow it; else 0.
static size_t group_mark_at(const char *text, char mark) {
    const char *marks[] = {mark == '.' ? "," : ".", "\xc2\xa0", "\xe2\x80\xaf", "'"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_str_has_prefix(text, marks[i]) && strspn(text + strlen(marks[i]), "0123456789") == 3)
            return strlen(marks[i]);
    return 0;
}

// Rewrites `text` into `plain` as C would spell it.
static bool respell(const char *text, char mark, char *plain) {
    if (g_str_has_prefix(text, MINUS_SIGN)) {
        *plain++ = '-';
        text += strlen(MINUS_SIGN);
    } else if (*text == '-' || *text == '+') {
        *plain++ = *text++;
    }
    size_t digits = strspn(text, "0123456789");
    bool may_group = digits >= 1 && digits <= 3 && *text != '0';
    plain = mempcpy(plain, text, digits);
    text += digits;
    for (size_t skip; may_group && (skip = group_mark_at(text, mark)); text += skip + 3)
        plain = mempcpy(plain, text + skip, 3);
    memcpy(plain, text, strlen(text) + 1);
    if (*plain == mark)
        *plain = '.';
    return !strchr(text, mark == '.' ? ',' : '.');
}

bool numeral_read(const char *text, char mark, IcudaScalar scalar, long double *value) {
    *value = g_ascii_strcasecmp(text, "true") == 0;
    if (*value != 0 || g_ascii_strcasecmp(text, "false") == 0)
        return true;
    g_autofree char *plain = g_malloc(strlen(text) + 1);
    if (!respell(text, mark, plain))
        return false;
    char *end;
    errno = 0;
    *value = scalar == ICUDA_F32   ? strtof_l(plain, &end, plain_locale())
             : scalar == ICUDA_F64 ? strtod_l(plain, &end, plain_locale())
                                   : strtold_l(plain, &end, plain_locale());
    if (errno == ERANGE && isinf(*value))
        *value = LDBL_MAX;
    return end > plain && !*end;
}

bool numeral_is_number(const char *text) {
    long double value;
    return numeral_read(text, '.', ICUDA_F64, &value) || numeral_read(text, ',', ICUDA_F64, &value);
}
