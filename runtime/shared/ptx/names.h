// names.h: what each name means at one point of a PTX module, in scopes that hide each other.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef struct PtxNames PtxNames;

PtxNames *ptx_names_new(void);
void ptx_names_free(PtxNames *names);
void ptx_names_open_scope(PtxNames *names);
void ptx_names_close_scope(PtxNames *names);

// All of these borrow the name for good.
void ptx_names_declare(PtxNames *names, const char *name, PtxOperand meaning);
void ptx_names_declare_register(PtxNames *names, const char *name, PtxType type);
// `prefix<count>`, at a cost that does not depend on `count`.
void ptx_names_declare_registers(PtxNames *names, const char *prefix, uint32_t count, PtxType type);
// A register gets its index when it is first found. PTX_SPECIAL if nothing declares the name, or if
// it is a register of PTX_NO_TYPE.
PtxOperand ptx_names_find(PtxNames *names, const char *name);

// The PtxRegisters found since the last call, by index. The caller owns the array.
GArray *ptx_names_take_registers(PtxNames *names);
