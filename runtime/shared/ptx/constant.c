// constant = unary (operator unary)*            with C's precedence: | ^ & << >> + - * / %
// unary    = ("-" | "+" | "~" | "!") unary | "(" constant ")" | "WARP_SZ" | literal
//
// Integers are signed and of 64 bits. A floating-point literal takes a sign and no other operator.
#include <errno.h>
#include <string.h>

#include "runtime/shared/architecture.h"
#include "runtime/shared/ptx/parser.h"

static const struct {
    const char *symbol;
    int precedence;
} operators[] = {{"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4},
                 {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6},  {"%", 6}};

static PtxOperand integer(uint64_t bits) {
    return (PtxOperand){PTX_INTEGER, .bits = bits};
}

static PtxOperand parse_decimal_float(PtxParser *parser) {
    char *end;
    double value = g_ascii_strtod(parser_peek(parser, 0).start, &end);
    // The sign of an exponent is a token of its own.
    PtxToken last;
    do
        last = parser_take(parser);
    while (last.length && last.start + last.length < end);
    if (last.start + last.length != end)
        parser_fail(parser, "a number is malformed");
    PtxOperand literal = {.kind = PTX_FLOAT64};
    memcpy(&literal.bits, &value, sizeof value);
    return literal;
}

static PtxOperand parse_literal(PtxParser *parser) {
    static const struct {
        char letter;
        unsigned base;
        PtxOperandKind kind;
    } prefixes[] = {{'x', 16, PTX_INTEGER},
                    {'b', 2, PTX_INTEGER},
                    {'f', 16, PTX_FLOAT32},
                    {'d', 16, PTX_FLOAT64}};
    PtxToken token = parser_peek(parser, 0);
    const char *digits = token.start;
    char after_digits = digits[strspn(digits, "0123456789")];
    if (after_digits == '.' || g_ascii_tolower(after_digits) == 'e')
        return parse_decimal_float(parser);
    PtxOperand literal = integer(0);
    unsigned base = digits[0] == '0' ? 8 : 10;
    for (size_t i = 0; base == 8 && i < G_N_ELEMENTS(prefixes); i++) {
        if (g_ascii_tolower(digits[1]) != prefixes[i].letter)
            continue;
        base = prefixes[i].base;
        literal.kind = prefixes[i].kind;
        digits += 2;
    }
    char *end;
    errno = 0;
    literal.bits = g_ascii_strtoull(digits, &end, base);
    if (errno || end == digits || end + (*end == 'U') != token.start + token.length)
        parser_fail(parser, "expected a number");
    parser_take(parser);
    return literal;
}

static uint64_t bits_of_integer(PtxParser *parser, PtxOperand value) {
    if (value.kind != PTX_INTEGER)
        parser_fail(parser, "expected an integer");
    return value.bits;
}

static PtxOperand negate(PtxOperand value) {
    if (value.kind == PTX_INTEGER)
        value.bits = -value.bits;
    else
        value.bits ^= UINT64_C(1) << (value.kind == PTX_FLOAT32 ? 31 : 63);
    return value;
}

static PtxOperand parse_unary(PtxParser *parser) {
    if (!parser_descend(parser))
        return integer(0);
    PtxOperand value;
    if (parser_accept(parser, "-")) {
        value = negate(parse_unary(parser));
    } else if (parser_accept(parser, "+")) {
        value = parse_unary(parser);
    } else if (parser_accept(parser, "~")) {
        value = integer(~bits_of_integer(parser, parse_unary(parser)));
    } else if (parser_accept(parser, "!")) {
        value = integer(!bits_of_integer(parser, parse_unary(parser)));
    } else if (parser_accept(parser, "(")) {
        value = parse_constant(parser);
        parser_expect(parser, ")");
    } else {
        value = parser_accept(parser, "WARP_SZ") ? integer(ARCHITECTURE_WARP_THREADS)
                                                 : parse_literal(parser);
    }
    parser_ascend(parser);
    return value;
}

static uint64_t divide(PtxParser *parser, char symbol, uint64_t a, uint64_t b) {
    if (!b) {
        parser_fail(parser, "a constant is divided by zero");
        return 0;
    }
    if (symbol == '%')
        return a % b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t apply(PtxParser *parser, char symbol, uint64_t a, uint64_t b) {
    switch (symbol) {
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case '&':
        return a & b;
    case '<':
        return b < 64 ? a << b : 0;
    case '>':
        return (uint64_t)((int64_t)a >> MIN(b, 63));
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        return divide(parser, symbol, a, b);
    }
}

// Its row in `operators`, or -1.
static int next_operator(const PtxParser *parser) {
    PtxToken token = parser_peek(parser, 0);
    for (size_t i = 0; token.length == 1 && i < G_N_ELEMENTS(operators); i++)
        if (strncmp(token.start, operators[i].symbol, strlen(operators[i].symbol)) == 0)
            return (int)i;
    return -1;
}

static PtxOperand parse_binary(PtxParser *parser, int precedence) {
    PtxOperand left = parse_unary(parser);
    for (int i; (i = next_operator(parser)) >= 0 && operators[i].precedence > precedence;) {
        uint64_t a = bits_of_integer(parser, left);
        for (const char *symbol = operators[i].symbol; *symbol; symbol++)
            parser_take(parser);
        uint64_t b = bits_of_integer(parser, parse_binary(parser, operators[i].precedence));
        left = integer(apply(parser, operators[i].symbol[0], a, b));
    }
    return left;
}

PtxOperand parse_constant(PtxParser *parser) {
    return parse_binary(parser, 0);
}

uint64_t parse_integer(PtxParser *parser) {
    return bits_of_integer(parser, parse_constant(parser));
}

int64_t parse_displacement(PtxParser *parser) {
    if (!parser_accept(parser, "+") && !parser_sees(parser, "-"))
        return 0;
    return (int64_t)parse_integer(parser);
}
