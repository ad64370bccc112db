#include "kernel/display/listing_view.h"

#include "kernel/display/bundle.h"
#include "runtime/shared/places.h"
#include "runtime/shared/text.h"

enum { SHOWN_LINES = 1000, CODE_COLUMNS = 44, SHOWN_CHARACTERS = 160, CONTEXT_LINES = 3 };

typedef struct {
    const ListingView *view;
    GString *text, *html;
    unsigned lines;    // Shown or not.
    const char *place; // The last that was quoted.
} Page;

static char *shortened(const char *text, size_t bytes) {
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(text, (gssize)bytes));
    if (g_utf8_strlen(valid, -1) <= SHOWN_CHARACTERS)
        return g_steal_pointer(&valid);
    *g_utf8_offset_to_pointer(valid, SHOWN_CHARACTERS) = '\0';
    return g_strconcat(valid, "...", NULL);
}

static char *quote(const json_t *sources, const char *place) {
    g_autofree char *line = places_source_line(sources, place);
    g_autofree char *source = shortened(line ? line : "", line ? strlen(line) : 0);
    return g_strdup_printf("  // %s  %s", place, source);
}

// The tints are faint, so that they suit light and dark themes. In HTML a remark goes above its
// code, since beside it a narrow window would cut it off.
static void write_row(Page *page, char mark, const char *code, const char *remark) {
    g_string_append_printf(page->text, "%s%s\n", code, remark);
    const char *style = mark == '+'   ? "background-color: rgba(40, 180, 80, 0.2)"
                        : mark == '-' ? "background-color: rgba(240, 60, 60, 0.2)"
                                      : "";
    g_autofree char *bare = g_strchomp(g_strdup(code));
    g_autofree char *row = g_markup_printf_escaped("<b>%s</b>%s<span style=\"%s\">%s</span>\n",
                                                   remark, *remark ? "\n" : "", style, bare);
    g_string_append(page->html, row);
}

static void add_line(Page *page, char mark, const ListingLine *line) {
    if (page->lines++ < page->view->skipped || page->lines - page->view->skipped > SHOWN_LINES)
        return;
    bool is_new_place = line->place && g_strcmp0(line->place, page->place) != 0;
    if (is_new_place || line->kind == LISTING_HEADING)
        page->place = line->place;
    g_autofree char *remark = is_new_place ? quote(page->view->sources, line->place) : g_strdup("");
    g_autofree char *text = shortened(line->text, strlen(line->text));
    int indent = line->kind == LISTING_HEADING ? 0 : line->kind == LISTING_LABEL ? 2 : 4;
    g_autofree char *code = g_strdup_printf(
        "%.1s%*s%-*s%s", (char[]){mark, '\0'}, indent + (mark != '\0'), "",
        is_new_place ? CODE_COLUMNS : 0, text, line->kind == LISTING_HEADING ? ":" : "");
    write_row(page, mark, code, remark);
}

static Page page_new(const ListingView *view, const char *summary) {
    Page page = {view, g_string_new(NULL),
                 .html = g_string_new("<pre " HTML_NO_MATH " style=\"" HTML_PLAIN_STYLE
                                      "; white-space: pre-wrap; word-break: normal\">")};
    g_autofree char *heading = g_strdup_printf("%s: %s", view->title, summary);
    write_row(&page, '\0', heading, "");
    return page;
}

static json_t *page_finish(Page *page) {
    unsigned end = page->view->skipped + SHOWN_LINES;
    g_autofree char *note = NULL;
    if (page->lines > end)
        note =
            g_strdup_printf("... %u lines in all; --from %u shows the next.", page->lines, end + 1);
    else if (page->view->skipped && page->view->skipped >= page->lines)
        note = g_strdup_printf("There are only %u lines.", page->lines);
    if (note)
        write_row(page, '\0', note, "");
    return bundle_new(g_strchomp(g_string_free(page->text, false)),
                      g_string_free(g_string_append(page->html, "</pre>"), false));
}

static const ListingLine *line_at(const Listing *listing, guint index) {
    return &g_array_index(listing->lines, ListingLine, index);
}

json_t *listing_view(const ListingView *view, const Listing *listing) {
    g_autofree char *summary = g_strdup_printf("%d instruction%s", listing->instructions,
                                               text_plural((uint64_t)listing->instructions));
    Page page = page_new(view, summary);
    for (guint i = 0; i < listing->lines->len; i++)
        add_line(&page, '\0', line_at(listing, i));
    return page_finish(&page);
}

static bool is_near_change(const char *steps, size_t index) {
    for (size_t i = index - MIN(index, CONTEXT_LINES); steps[i] && i <= index + CONTEXT_LINES; i++)
        if (steps[i] != '=')
            return true;
    return false;
}

json_t *listing_view_changes(const ListingView *view, const Listing *before, const Listing *after,
                             const char *steps) {
    g_autofree char *summary =
        strpbrk(steps, "+-")
            ? g_strdup_printf("%d instructions, and %d in the previous edit", after->instructions,
                              before->instructions)
            : g_strdup("the same as the previous edit, if registers and labels are not told apart");
    Page page = page_new(view, summary);
    guint old = 0, new = 0;
    for (size_t i = 0; steps[i]; i++) {
        bool is_removed = steps[i] == '-';
        if (is_removed ? old >= before->lines->len : new >= after->lines->len)
            break;
        if (is_near_change(steps, i))
            add_line(&page, steps[i] == '=' ? ' ' : steps[i],
                     is_removed ? line_at(before, old) : line_at(after, new));
        else if (i > 0 && is_near_change(steps, i - 1))
            add_line(&page, ' ', &(ListingLine){LISTING_LABEL, "...", NULL});
        old += steps[i] != '+';
        new += !is_removed;
    }
    return page_finish(&page);
}
