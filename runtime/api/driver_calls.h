// driver_calls.h: the few calls of the driver API that the runtime serves in the driver's place, so
// that cells have one context on each device, and the checks know their memory, their streams and
// their tensor maps.
#pragma once

// The function to call for the driver's `symbol`, or NULL if its `original` will do.
void *driver_calls_find(const char *symbol, void *original);
