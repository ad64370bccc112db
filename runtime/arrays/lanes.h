// lanes.h: the numbers that one element is made of. For a struct they come from the compiler: the
// kernel process builds its type with debugging information, which is read here.
#pragma once
#include "runtime/arrays/view.h"

enum { LANES_LIMIT = 20, LANE_NAME_BYTES = 96 };

typedef struct {
    char name[LANE_NAME_BYTES]; // "", ".x" or ".pos.w[2]".
    uint64_t offset;
    IcudaScalar scalar;
} Lane;

typedef struct {
    int count;         // 0 if the type's members cannot be found.
    uint64_t left_out; // Past the limit, or no plain number: a pointer or a bit-field.
    bool is_known;     // The compiler has said what the type is made of.
    bool has_odd_real; // Among those left out is a long double or its like.
    Lane at[LANES_LIMIT];
    GArray *all; // Of Lane. If there is one, it takes the lanes in place of `at`, with no limit.
} Lanes;

// Fails only for an interrupt.
bool lanes_find(const Element *element, Lanes *lanes, Error *err);
// The same into `all`, which `lanes` borrows.
bool lanes_find_all(const Element *element, Lanes *lanes, GArray *all, Error *err);
// That lane of each element of `view`.
View lane_view(const View *view, const Lane *lane);
