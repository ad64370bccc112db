// driver_work.h: the driver API's launches and graphs may run a cell's kernels, whose modules then
// need the present values of their __constant__ variables.
#pragma once

// What a cell is to call in place of the driver's `original`; NULL if `symbol` is no such call.
void *driver_work_find(const char *symbol, void *original);
