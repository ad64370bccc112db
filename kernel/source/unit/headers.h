// headers.h: which system headers each side of a cell gets. An #include lasts for the notebook, but
// a cell that names nothing of a heavy header does not pay for it.
#pragma once
#include "kernel/source/unit/reach.h"

// Appends the unit's #include lines to `out`, each with the macros that steer it.
void headers_write(const Reach *reach, GString *out, json_t *places);
// The lines by which nvcc would read Thrust, CUB and libcu++ for the unit, whatever it names of
// them, and with no positions. NULL if it includes neither of the first two.
char *headers_of_thrust(const Reach *reach);

// Whether the unit includes a header that the device's side would not get, beyond the C library's.
bool headers_has_host_only_library(const Reach *host);
// Whether `uses` names something from a header that only the device's compiler can read.
bool headers_need_device(const Uses *uses);
// Whether the device side has the namespace that a using-directive or -declaration names.
bool headers_device_knows_namespace(const Scope *scope, Span using);
