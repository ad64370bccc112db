// origins.h: which variable each register of a function holds an address in. The answer is the
// same at every instruction, so it holds across branches and loops.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef enum {
    ORIGIN_UNSET,
    ORIGIN_PLAIN,    // A number, or an address that came from memory or a parameter.
    ORIGIN_VARIABLE, // An address that was made from that of one variable.
    ORIGIN_MIXED,    // It owes something to a variable's address, but need not lie in it.
    ORIGIN_DRIVER,   // An address that the driver gave, such as that of a grid's barrier.
} OriginKind;

typedef struct {
    OriginKind kind;
    const PtxVariable *variable;
    // The part of it that is meant. All of a function's local arrays are one variable, its frame.
    size_t start, bytes;
} Origin;

typedef struct Origins Origins;

Origins *origins_trace(const PtxFunction *function);
void origins_free(Origins *origins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Origins, origins_free)
Origin origins_of(const Origins *origins, const PtxOperand *operand);
