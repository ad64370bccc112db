#include <criterion/criterion.h>
#include <string.h>

#include "kernel/source/cell/lexer.h"
#include "tests/unit/notebook_text.h"

// The tokens with `|` between them, and `@` before a magic.
static void expect_tokens(const char *text, const char *expected) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "In[1]", text);
    g_autoptr(GString) found = g_string_new(NULL);
    for (const Token *token = tokens_span(tokens).begin; token->kind; token++)
        g_string_append_printf(found, "%s%s%s", found->len ? "|" : "",
                               token->kind == TOKEN_MAGIC ? "@" : "", token->text);
    cr_expect_str_eq(found->str, expected);
}

Test(lexer, keeps_literals_whole) {
    expect_tokens("1'000 1e-3f .5 'a' '\\'' u8\"x\\\"}\"", "1'000|1e-3f|.5|'a'|'\\''|u8\"x\\\"}\"");
    expect_tokens("R\"x(a)\" \n%b)x\" c", "R\"x(a)\" \n%b)x\"|c");
}

Test(lexer, never_pairs_angle_brackets) {
    expect_tokens("k<<<a,b>>>(c->d)", "k|<|<|<|a|,|b|>|>|>|(|c|->|d|)");
}

Test(lexer, skips_comments_and_pasted_blanks) {
    expect_tokens("\xEF\xBB\xBF"
                  "a\xC2\xA0"
                  "b /* } */ c // d \\\n e\r\nf",
                  "a|b|c|f");
}

Test(lexer, takes_a_directive_to_the_end_of_its_continued_line) {
    expect_tokens("#define A 1 \\\n + 2 // note\nb # c", "#define A 1 \\\n + 2|b|#|c");
}

Test(lexer, finds_magics_only_where_a_statement_could_start) {
    expect_tokens("a;\n%who\n  !ls -l", "a|;|@%who|@!ls -l");
    expect_tokens("a = (b)\n%c;", "a|=|(|b|)|%|c|;");
    expect_tokens("if (a)\n!ls", "if|(|a|)|@!ls");
    expect_tokens("bool a[] = {\n!b};", "bool|a|[|]|=|{|!|b|}|;");
    expect_tokens("%array int a[] = {1,\n2} // two\nb", "@%array int a[] = {1,\n2}|b");
}

Test(lexer, counts_lines_through_comments_and_strings) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "In[1]", "/*\n*/ R\"(\n)\"\n\nlast");
    cr_expect_eq(g_array_index(tokens, Token, 0).line, 2);
    cr_expect_eq(g_array_index(tokens, Token, 1).line, 5);
}

Test(lexer, cuts_any_bytes_into_tokens_that_lie_in_order_in_the_text) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autofree char *text = notebook_text_bytes(random);
        g_autoptr(Strings) strings = strings_new();
        g_autoptr(Tokens) tokens = lex_cell(strings, "In[1]", text);
        size_t end = 0;
        bool in_order = true;
        for (const Token *token = tokens_span(tokens).begin; token->kind; token++) {
            in_order &= token->offset >= end && *token->text &&
                        (token->kind == TOKEN_DIRECTIVE ||
                         g_str_has_prefix(text + token->offset, token->text));
            end = token->offset + strlen(token->text);
        }
        if (!in_order || end > strlen(text))
            cr_assert_fail("round %d: %s", round, text);
    }
}
