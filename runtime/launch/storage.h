// storage.h: the one home of each device variable on each device. It is an allocation under the
// variable's name, so a new worker finds it again. For a __constant__ variable it is the master
// copy; a __managed__ variable has one for all devices. Callers hold the modules' lock.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"
#include "runtime/shared/messages.h"

typedef struct {
    char *name, *symbol;
    Space space;
    size_t bytes;
    uint32_t version; // Of its definition, as of the module's latest opening.
} DeviceVariable;

// Lives as long as the worker, so a pointer to one is safe to keep.
typedef struct {
    uint64_t address;
    bool released;
    bool needs_value; // Whoever has the initial value must write it.
    uint64_t version; // Grows with each write that the host has waited for.
    bool unsettled;   // It can change without `version` growing.
} Storage;

// The variable's storage on the current device, made if there is none. LostValue if what there is
// no longer fits the variable.
Storage *storage_get(const DeviceVariable *variable, Error *err);
// Discards the variable's value on all devices. Its storage on the current one keeps its address if
// it still fits, so that code assembled for that address stays good.
void storage_renew(const DeviceVariable *variable);
// Whether what is stored under its name belongs to another version.
bool storage_is_outdated(const DeviceVariable *variable);
void storage_release(const char *name);
// NULL if `allocation` is not a device variable's.
Storage *storage_of(const Allocation *allocation);
