#include "runtime/worker/stand_ins.h"

#include <string.h>

// A call does not say which function it meant, so each has a function of its own.
enum { COUNT = 256 };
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
#define EVERY_INDEX(EACH)                                                                          \
    SIXTEEN(EACH, 0x0) SIXTEEN(EACH, 0x1) SIXTEEN(EACH, 0x2) SIXTEEN(EACH, 0x3)                    \
    SIXTEEN(EACH, 0x4) SIXTEEN(EACH, 0x5) SIXTEEN(EACH, 0x6) SIXTEEN(EACH, 0x7)                    \
    SIXTEEN(EACH, 0x8) SIXTEEN(EACH, 0x9) SIXTEEN(EACH, 0xa) SIXTEEN(EACH, 0xb)                    \
    SIXTEEN(EACH, 0xc) SIXTEEN(EACH, 0xd) SIXTEEN(EACH, 0xe) SIXTEEN(EACH, 0xf)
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
