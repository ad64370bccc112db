// operand.h: finds the memory that a magic's operand names.
#pragma once
#include "runtime/arrays/view.h"
#include "runtime/include/host/icuda/arrays_abi.h"

enum { OPERAND_ON_HOST = -1 };

typedef struct {
    const char *label; // Borrowed.
    View view;         // With the indices applied, so of rank 0 for one element. It may be empty.
    int ordinal;       // Of its device, or OPERAND_ON_HOST.
} Operand;

// Waits for the operand's device. Fails for freed memory, a bad index, and a host pointer that no
// slice gives a length. There is nothing to free: the element's spelling is interned.
bool operand_resolve(const IcudaOperand *given, Operand *operand, Error *err);
// Gives one warning for all the elements of `count` operands that nothing has written.
void operand_warn_of_unwritten(const Operand *operands, int count, Site site);
