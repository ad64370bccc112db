// meaning.h: what a handler does, as text for native code. The macro that makes a handler from an
// expression notes that same expression here, so both tiers have it from one place.
#pragma once
#include "runtime/cpu/interpreter/lane_reals.h"
#include "runtime/cpu/interpreter/machine.h"

typedef enum { MEANS_VALUE, MEANS_LOAD, MEANS_STORE } MeaningKind;

// A C type. `bool` is one lane of a predicate, and `Mask` is all of it.
typedef struct {
    const char *name;
    size_t bytes;
} MeaningType;

// A value is `expression`, of the `a`, `b` and `c` in slots 1 to 3, for slot 0. The expression may
// read op->mode and op->offset. It runs in idle lanes too. A load or store has only its first type.
typedef struct {
    // A function with a version for each processor has one address in data, and may have another in
    // code.
    Handler *handler, *(*handler_in_code)(void);
    const char *name; // The handler's.
    MeaningKind kind;
    const char *expression;
    MeaningType types[4];
} Meaning;

#define MEANING_TYPE(type)                                                                         \
    { #type, sizeof(type) }
#define MEANING_OF_KIND(name, kind, text, ...)                                                     \
    static Handler *name##_in_code(void) {                                                         \
        return name;                                                                               \
    }                                                                                              \
    static const Meaning name##_meaning = {                                                        \
        name, name##_in_code, #name, kind, text, {__VA_ARGS__}};                                   \
    static const Meaning *const name##_listed __attribute__((used, section("icuda_meanings"))) =   \
        &name##_meaning;
// Follows the handler `name`.
#define MEANING(name, D, A, B, C, text)                                                            \
    MEANING_OF_KIND(name, MEANS_VALUE, text, MEANING_TYPE(D), MEANING_TYPE(A), MEANING_TYPE(B),    \
                    MEANING_TYPE(C))
#define EXPANDED_TEXT(expression) G_STRINGIFY(expression)

// A handler whose sources and result are whole predicates.
#define MASK_HANDLER(name, expression)                                                             \
    static void name(Warp *warp, const Op *op) {                                                   \
        G_GNUC_UNUSED Mask a = read_mask(warp, op->slots[1]), b = read_mask(warp, op->slots[2]);   \
        write_mask(warp, op->slots[0], expression);                                                \
    }                                                                                              \
    MEANING(name, Mask, Mask, Mask, Mask, #expression)

// All of them, which the linker has gathered.
extern const Meaning *const meanings_begin[] __asm__("__start_icuda_meanings");
extern const Meaning *const meanings_end[] __asm__("__stop_icuda_meanings");
