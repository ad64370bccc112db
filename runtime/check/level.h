// level.h: how thoroughly the running cell is checked. Safe from any thread.
#pragma once

typedef enum {
    CHECK_OFF,     // As it is until a cell says otherwise.
    CHECK_DEFAULT, // Bounds, alignment and asserts.
    CHECK_FULL,    // Every analysis.
} CheckLevel;

CheckLevel check_level(void);
// `name` is "off", "default" or "full"; any other is the default.
void check_level_set(const char *name);
