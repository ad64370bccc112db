// stand_ins.h: functions that take the place of a library's in a cell, whatever its parameters are,
// as long as they are integers and pointers.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { STAND_IN_ARGUMENTS = 24 };

typedef struct StandIn StandIn;
struct StandIn {
    // Those of `arguments` that the call did not give are garbage.
    int (*serve)(const StandIn *stand_in, const uint64_t *arguments);
    const char *symbol; // Interned.
    void *original;     // The rest is for `serve`.
    const void *data;
};

// The function for `stand_in`, which it copies. NULL once there are some hundreds.
void *stand_in_new(const StandIn *stand_in);
int stand_in_call(void *function, const uint64_t *arguments);
// Whether all of `symbol` matches the regular expression.
bool stand_in_fits(const char *pattern, const char *symbol);
