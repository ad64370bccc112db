// native_service.h: the interpreter's end of a NativeCall.
#pragma once
#include "runtime/cpu/interpreter/block.h"

// NULL if there is not the memory.
NativeCall *native_service_new(const Block *block, const NativeCode *code);
void native_service_free(NativeCall *call); // Accepts NULL.
