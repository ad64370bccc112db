// decoding.h: the inside of the Decoder, for program.c, which drives it, and for the instructions
// that shape a program: branches, calls, and moves that need no Op.
#pragma once
#include "runtime/cpu/code.h"
#include "runtime/cpu/decoder.h"

struct Decoder {
    Program *program;
    Routine *routine;
    const PtxInstruction *instruction;
    bool is_malformed;   // An operand of this instruction was not what its row needs.
    Slot *slots;         // By register of the routine; 0 until it is first used.
    unsigned *writers;   // By register: how many instructions write it.
    GArray *afterwards;  // Ops that complete this instruction's targets.
    GArray *temporaries; // Of Slot, each wide enough for anything.
    guint temporaries_used;
    GHashTable *presets; // From a Preset to itself.
    GHashTable *preset_slots;
    Slot predicates_end; // Predicates are packed together.
    Slot carry;
};

Decoder decoder_start(Program *program);
void decoder_finish(Decoder *decoder);
void decoder_start_routine(Decoder *decoder, Routine *routine);

// Gives `target` the value in `slot`. If that is a preset and nothing else writes the target, the
// two become one register and no Op is needed. Returns true.
bool decoder_assign(Decoder *decoder, const PtxOperand *target, Slot slot, PtxType type);
// A preset that holds `type` from the kernel's parameters; 0 if that lies outside them.
Slot decoder_parameter(Decoder *decoder, size_t offset, PtxType type);
bool decoder_is_kernel_parameter(const Decoder *decoder, const PtxVariable *variable);
// A temporary that holds the 64 bits of `base` plus `offset`.
Slot decoder_add_offset(Decoder *decoder, Slot base, int64_t offset);
