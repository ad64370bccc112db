// device_unit.h: the text that NVRTC compiles for a cell.
#pragma once
#include "kernel/source/unit/printer.h"
#include "kernel/source/unit/reach.h"

// The cell's own device code, the kernels and device variables that its host side reaches, and all
// that these need. NULL if there is nothing to compile.
Reach *device_unit_reach(const Reach *host);
// Whether it has kernel templates, whose instances only the host's compiler can name.
bool device_unit_has_templates(const Reach *reach);
// Completes and orders `reach`. `stubs` are the symbols of the host's stubs, or NULL if they are
// not known yet.
void device_unit_write(Reach *reach, const GPtrArray *stubs, Unit *unit);
// The same with the `spellings` of instances.h, before there are stubs.
void device_unit_write_instances(Reach *reach, const GPtrArray *spellings, Unit *unit);
// Whether `device` has the kernel or the template of each of `stubs`. False for NULL.
bool device_unit_has_kernels(const Reach *device, const GPtrArray *stubs);
// Whether the compiler's `result` has each instance that `stubs` names.
bool device_unit_has_instances(const Reach *reach, const GPtrArray *stubs, const json_t *result);

// For the compiler's `result`: a ModuleSpec's `variables`, and a RunSpec's `stubs`.
GArray *device_unit_variables(const Reach *reach, const json_t *result);
void device_unit_add_variable(const Reach *reach, const Part *part, const char *symbol,
                              GArray *variables);
json_t *device_unit_stubs(const Reach *reach, const GPtrArray *stubs, const json_t *result);
