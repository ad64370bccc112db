// Text on a canvas, drawn by FreeType. The Makefile names the typeface's file.
#include <ft2build.h>
#include FT_FREETYPE_H
#include <glib.h>

#include "kernel/display/canvas.h"
#include "runtime/shared/embed.h"

EMBED(typeface, TYPEFACE_FILE);

enum { SIZE = 13 };

#define ELLIPSIS "…"

// In dots.
typedef struct {
    int advance;
    Box box; // From the pen, on the baseline.
    uint8_t coverage[];
} Glyph;

typedef struct {
    FT_Library library;
    FT_Face face;
    GHashTable *glyphs; // Those rendered so far, by their index in the face.
} Font;

static Font *the_font(void) {
    static Font font;
    if (font.glyphs)
        return &font;
    FT_Long size = (FT_Long)((uintptr_t)typeface_end - (uintptr_t)typeface);
    if (FT_Init_FreeType(&font.library) ||
        FT_New_Memory_Face(font.library, (const FT_Byte *)typeface, size, 0, &font.face) ||
        FT_Set_Pixel_Sizes(font.face, 0, SIZE * CANVAS_SCALE))
        g_error("icuda was built with %s, which is not a typeface", TYPEFACE_FILE);
    font.glyphs = g_hash_table_new(NULL, NULL);
    return &font;
}

static Glyph *render(FT_Face face, FT_UInt index) {
    if (FT_Load_Glyph(face, index, FT_LOAD_RENDER | FT_LOAD_NO_HINTING | FT_LOAD_NO_BITMAP))
        return g_new0(Glyph, 1);
    FT_GlyphSlot slot = face->glyph;
    Box box = {slot->bitmap_left, -slot->bitmap_top, (int)slot->bitmap.width,
               (int)slot->bitmap.rows};
    Glyph *glyph = g_malloc(sizeof *glyph + (size_t)box.width * (size_t)box.height);
    glyph->advance = (int)(slot->advance.x + 32) / 64;
    glyph->box = box;
    for (int y = 0; y < box.height; y++)
        for (int x = 0; x < box.width; x++)
            glyph->coverage[y * box.width + x] = slot->bitmap.buffer[y * slot->bitmap.pitch + x];
    return glyph;
}

// 0, the glyph of an empty box, if the typeface lacks the character or the bytes are not one.
static FT_UInt index_at(const char *at) {
    return FT_Get_Char_Index(the_font()->face, g_utf8_get_char_validated(at, -1));
}

static const Glyph *glyph_at(const char *at) {
    Font *font = the_font();
    FT_UInt index = index_at(at);
    Glyph *glyph = g_hash_table_lookup(font->glyphs, GUINT_TO_POINTER(index));
    if (!glyph) {
        glyph = render(font->face, index);
        g_hash_table_insert(font->glyphs, GUINT_TO_POINTER(index), glyph);
    }
    return glyph;
}

int font_width(const char *text) {
    int dots = 0;
    for (const char *at = text; *at; at = g_utf8_find_next_char(at, NULL))
        dots += glyph_at(at)->advance;
    return (dots + CANVAS_SCALE - 1) / CANVAS_SCALE;
}

void font_draw(Canvas *canvas, int x, int y, const char *text, Colour colour) {
    int pen = x * CANVAS_SCALE, baseline = (y + FONT_HEIGHT) * CANVAS_SCALE;
    for (const char *at = text; *at; at = g_utf8_find_next_char(at, NULL)) {
        const Glyph *glyph = glyph_at(at);
        Box box = glyph->box;
        for (int i = 0; i < box.width * box.height; i++)
            canvas_shade(canvas, pen + box.x + i % box.width, baseline + box.y + i / box.width,
                         colour, glyph->coverage[i] / 255.0);
        pen += glyph->advance;
    }
}

char *font_shorten(const char *text, int width) {
    if (font_width(text) <= width)
        return g_strdup(text);
    int room = (width - font_width(ELLIPSIS)) * CANVAS_SCALE;
    const char *end = text;
    while ((room -= glyph_at(end)->advance) >= 0 && *end)
        end = g_utf8_find_next_char(end, NULL);
    return g_strdup_printf("%.*s%s", (int)(end - text), text,
                           room < 0 && width >= font_width(ELLIPSIS) ? ELLIPSIS : "");
}

bool font_covers(const char *text) {
    for (const char *at = text; *at; at = g_utf8_find_next_char(at, NULL))
        if (!index_at(at))
            return false;
    return true;
}
