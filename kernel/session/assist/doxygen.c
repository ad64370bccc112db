#include "kernel/session/assist/doxygen.h"

#include <glib.h>

typedef struct {
    const char *pattern, *replacement;
} Rewrite;

// Each table is applied in order.
static const Rewrite before_formulas[] = {
    {"(?m)^[ \\t]*\\*? ?", ""},
    {"(?s)\\\\internal.*?\\\\endinternal|\\\\xmlonly.*?\\\\endxmlonly", ""},
    {"(?s)\\\\sa\\b.*", ""},
    {"(?m)^\\\\(ingroup|note_\\w+|notefnerr).*\\n", ""},
    {"\\\\(end)?latexonly", ""},
    {" *\\n *(?=\\\\cuda_math_formula)", " "},
    {"(?<=\\\\end_cuda_math_formula) *\\n *(?![-\\n]|\\\\(?!p\\b|cuda_math))", " "},
};

static const Rewrite in_formulas[] = {
    {"\\\\(left|right)\\b|\\\\operatorname", ""},
    {"\\\\pm ?", "±"},
    {"\\\\mp ?", "∓"},
    {"\\\\infty", "∞"},
    {"\\\\times", "×"},
    {"\\\\cdot", "·"},
    {"\\\\neq?\\b", "≠"},
    {"\\\\leq?\\b", "≤"},
    {"\\\\geq?\\b", "≥"},
    {"\\\\pi", "π"},
    {"\\\\Phi", "Φ"},
    {"\\\\Gamma", "Γ"},
    {"\\\\sum", "Σ"},
    {"\\\\int", "∫"},
    {"\\\\lfloor", "⌊"},
    {"\\\\rfloor", "⌋"},
    {"\\\\lceil", "⌈"},
    {"\\\\rceil", "⌉"},
    {"\\\\sqrt ?", "√"},
    {"\\\\frac(\\{(?:[^{}]|(?1))*\\})", "\\1/"},
    {"\\{(\\w+|√(\\{(?:[^{}]|(?2))*\\}))\\}", "\\1"},
    {"\\{", "("},
    {"\\}", ")"},
    {"\\\\", ""},
};

static const Rewrite after_formulas[] = {
    {"\\\\param(\\[.*?\\])? +", "  "},
    {"\\\\returns?\\s+- ", "Returns\n- "},
    {"\\\\returns?\\s+(Returns )?", "Returns "},
    {"\\\\note\\b", "Note:"},
    {"\\\\see\\b", "See"},
    {"\\\\deprecated\\b", "Deprecated:"},
    {"\\\\(brief|details|par|p|ref|e|b|c|a|code|endcode)\\b ?", ""},
    {"(?<!\\w)::", ""},
    {",\\n(?=cudaError)", ", "},
    {"\\( +", "("},
    {"(?<=\\S) +([),.](?!\\w\\w))", "\\1"},
    {",(?=\\s*(\\n\\n|\\z))", ""},
    {"\\n{3,}", "\n\n"},
};

// Takes `text`.
static char *rewrite(char *text, const Rewrite *rewrites, size_t count) {
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GRegex) pattern = g_regex_new(rewrites[i].pattern, 0, 0, NULL);
        char *after = g_regex_replace(pattern, text, -1, 0, rewrites[i].replacement, 0, NULL);
        if (after) {
            g_free(text);
            text = after;
        }
    }
    return text;
}

static gboolean append_formula(const GMatchInfo *match, GString *out, void *data G_GNUC_UNUSED) {
    g_autofree char *text =
        rewrite(g_match_info_fetch(match, 1), in_formulas, G_N_ELEMENTS(in_formulas));
    g_string_append(out, g_strstrip(text));
    return FALSE;
}

char *doxygen_as_text(const char *comment) {
    g_autofree char *text =
        rewrite(g_utf8_make_valid(comment, -1), before_formulas, G_N_ELEMENTS(before_formulas));
    g_autoptr(GRegex) formula =
        g_regex_new("\\\\cuda_math_formula(.*?)\\\\end_cuda_math_formula", G_REGEX_DOTALL, 0, NULL);
    char *plain = g_regex_replace_eval(formula, text, -1, 0, 0, append_formula, NULL, NULL);
    return g_strstrip(
        rewrite(plain ? plain : g_strdup(text), after_formulas, G_N_ELEMENTS(after_formulas)));
}
