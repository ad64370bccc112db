// launch = callee '<' '<' '<' configuration '>' '>' '>' parens
// becomes  (__cudaPushCallConfiguration(configuration) ? (void)0 : callee parens)
#include "kernel/source/unit/launch_syntax.h"

#include "kernel/source/cell/lexer.h"

// The `>>>`, or NULL. Of a longer run it is the last three, as in `<<<1, size<T>>>>`.
static const Token *find_closing(const Token *token, const Token *end) {
    for (; token < end && !token_closes(token) && !token_is(token, ";");
         token = token_skip(token)) {
        if (token_is_triple(token, "<"))
            break;
        if (token_is_triple(token, ">") && !token_is(token + 3, ">"))
            return token;
    }
    return NULL;
}

// Where the expression that ends just before `end` starts: `ns::k<int>`, `table[i].k`, `(*p)`.
static const Token *find_callee(const Token *begin, const Token *end) {
    const Token *start = end;
    while (start > begin) {
        const Token *last = start - 1;
        if (token_in(last, "> ) ]")) {
            const Token *opener = token_find_opener(begin, last);
            if (token_is(last, ")") && opener > begin && token_in(opener - 1, "if for while"))
                break;
            start = opener;
            if (token_is(last, ")") && !(start > begin && token_is_identifier(start - 1)))
                break;
        } else if (token_is_identifier(last) || token_is(last, "this")) {
            start = last - (last > begin && token_is(last - 1, "template"));
            if (start == begin || !token_in(start - 1, ":: . -> ##"))
                break;
            start--;
        } else {
            break;
        }
    }
    return start;
}

void launch_syntax_rewrite(Strings *strings, Span span, Tokens *out) {
    const Token *copied = span.begin;
    for (const Token *token = span.begin; token < span.end; token++) {
        const Token *closing = NULL;
        if (token == copied || token_is(token - 1, "operator") || !token_is_triple(token, "<") ||
            !(closing = find_closing(token + 3, span.end)))
            continue;
        const Token *callee = find_callee(copied, token), *arguments = closing + 3;
        // In a macro, the arguments may be left to its user.
        bool is_whole = arguments < span.end && token_is(arguments, "(");
        const Token *end = is_whole ? token_skip(arguments) : arguments;
        tokens_add_span(out, (Span){copied, callee});
        tokens_add_code(out, strings, callee, "%s__cudaPushCallConfiguration(",
                        is_whole ? "(" : "");
        tokens_add_span(out, (Span){token + 3, closing});
        tokens_add_code(out, strings, callee, ") ? (void)0 :");
        tokens_add_span(out, (Span){callee, token});
        tokens_add_span(out, (Span){arguments, end});
        tokens_add_code(out, strings, end - 1, "%s", is_whole ? ")" : "");
        copied = end;
        token = end - 1;
    }
    tokens_add_span(out, (Span){copied, span.end});
}
