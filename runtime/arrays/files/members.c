#include "runtime/arrays/files/members.h"

#include <string.h>

enum { MOST_NAMES_LISTED = 40, MOST_NAME_BYTES_LISTED = 200 };

// A model has hundreds, so those that contain `sought` come first.
static char *list_names(const GPtrArray *names, const char *sought) {
    g_autoptr(GString) list = g_string_new(NULL);
    guint listed = 0;
    for (int is_like = 1; is_like >= 0; is_like--)
        for (guint i = 0; i < names->len && listed < MOST_NAMES_LISTED; i++)
            if ((strstr(names->pdata[i], sought) != NULL) == is_like)
                g_string_append_printf(list, "%s\"%.*s\"", listed++ ? ", " : "",
                                       MOST_NAME_BYTES_LISTED, (const char *)names->pdata[i]);
    if (listed < names->len)
        g_string_append_printf(list, " and %u more", names->len - listed);
    return g_strdup(list->str);
}

bool members_choose(const GPtrArray *names, const Wanted *wanted, guint *index, Error *err) {
    if (names->len == 0)
        return error_set(err, ERROR_USAGE, "it holds no arrays");
    const char *sought = *wanted->member ? wanted->member : wanted->name;
    bool is_only_one = names->len == 1 && !*wanted->member;
    for (*index = 0; *index < names->len; ++*index)
        if (is_only_one || g_str_equal(names->pdata[*index], sought))
            return true;
    g_autofree char *list = list_names(names, sought);
    return error_set(err, ERROR_USAGE, "it has no array named \"%s\"%s. It holds %s", sought,
                     *wanted->member ? "" : ", so name one, as in load(FILE, NAME)", list);
}
