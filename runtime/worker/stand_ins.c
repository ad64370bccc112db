#include "runtime/worker/stand_ins.h"

#include <glib.h>
#include <string.h>

// A call does not say which function it meant, so each has a function of its own.
enum { COUNT = 512 };
static StandIn stand_ins[COUNT];

// clang-format off
#define EIGHT(EACH, n) EACH(n##0), EACH(n##1), EACH(n##2), EACH(n##3),                             \
                       EACH(n##4), EACH(n##5), EACH(n##6), EACH(n##7)
#define EVERY_ARGUMENT(EACH) EIGHT(EACH, 00), EIGHT(EACH, 01), EIGHT(EACH, 02)
#define PARAMETER(octal) uint64_t a##octal
#define NAME(octal) a##octal
#define ELEMENT(octal) arguments[octal]
typedef int Function(EVERY_ARGUMENT(PARAMETER));

#define SIXTEEN(EACH, high)                                                                        \
    EACH(high##0) EACH(high##1) EACH(high##2) EACH(high##3) EACH(high##4) EACH(high##5)            \
    EACH(high##6) EACH(high##7) EACH(high##8) EACH(high##9) EACH(high##a) EACH(high##b)            \
    EACH(high##c) EACH(high##d) EACH(high##e) EACH(high##f)
#define EIGHT_SIXTEENS(EACH, a, b, c, d, e, f, g, h)                                               \
    SIXTEEN(EACH, a) SIXTEEN(EACH, b) SIXTEEN(EACH, c) SIXTEEN(EACH, d)                            \
    SIXTEEN(EACH, e) SIXTEEN(EACH, f) SIXTEEN(EACH, g) SIXTEEN(EACH, h)
#define EVERY_INDEX(EACH)                                                                          \
    EIGHT_SIXTEENS(EACH, 0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07)                           \
    EIGHT_SIXTEENS(EACH, 0x08, 0x09, 0x0a, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f)                           \
    EIGHT_SIXTEENS(EACH, 0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17)                           \
    EIGHT_SIXTEENS(EACH, 0x18, 0x19, 0x1a, 0x1b, 0x1c, 0x1d, 0x1e, 0x1f)
#define DEFINE(index)                                                                              \
    static int enter_##index(EVERY_ARGUMENT(PARAMETER)) {                                          \
        return stand_ins[index].serve(&stand_ins[index], (uint64_t[]){EVERY_ARGUMENT(NAME)});      \
    }
#define ENTRY(index) enter_##index,
EVERY_INDEX(DEFINE)
static Function *const functions[COUNT] = {EVERY_INDEX(ENTRY)};
// clang-format on

void *stand_in_new(const StandIn *stand_in) {
    for (size_t i = 0; i < COUNT; i++) {
        if (!stand_ins[i].serve)
            stand_ins[i] = *stand_in;
        if (memcmp(&stand_ins[i], stand_in, sizeof *stand_in) == 0)
            return (void *)(uintptr_t)functions[i];
    }
    return NULL;
}

int stand_in_call(void *function, const uint64_t *arguments) {
    return ((Function *)(uintptr_t)function)(EVERY_ARGUMENT(ELEMENT));
}

bool stand_in_fits(const char *pattern, const char *symbol) {
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);
    return g_regex_match_simple(whole, symbol, 0, 0);
}
