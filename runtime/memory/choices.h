// choices.h: what cells have asked of the devices. It lies in the ledger, so that the next worker
// can ask for the same.
#pragma once
#include "runtime/device/device.h"

enum { CHOICES_MAX_ATTRIBUTES = 1024 };

typedef struct {
    uint64_t kernel; // A digest of its symbol and its device; 0 in an unused entry.
    int attribute, value;
} AttributeChoice;

typedef struct {
    int device;                       // The current one of the cells' own thread.
    uint64_t peers[DEVICE_MAX_COUNT]; // For each device, a bit for each that it has access to.
    AttributeChoice attributes[CHOICES_MAX_ATTRIBUTES];
    void *inputs; // What timed code is owed back (runtime/measure/inputs.h), or NULL.
} Choices;

// The worker's own, which never move. A stray write may have changed them.
Choices *memory_choices(void);
