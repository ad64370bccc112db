// decoding.h: the inside of the Decoder, for program.c, which drives it, and for the instructions
// that shape a program: branches, calls, and moves that need no Op.
#pragma once
#include "runtime/cpu/interpreter/code.h"
#include "runtime/cpu/interpreter/decoder.h"

struct Decoder {
    Program *program;
    const Tap *tap; // May be NULL.
    Routine *routine;
    const PtxInstruction *instruction;
    OpRole role;         // Of the instruction's family.
    bool is_malformed;   // An operand of this instruction was not what its row needs.
    Slot *slots;         // By register of the routine; 0 until it is first used.
    unsigned *writers;   // By register: how many instructions write it.
    unsigned *uses;      // By register: how many operands name it.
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

// What one lane of a register of `type` takes; 0 for a predicate.
static inline size_t lane_bytes(PtxType type) {
    return type == PTX_PRED ? 0 : MAX(ptx_type_bytes(type), sizeof(uint32_t));
}

// Marks the instruction as malformed. Returns a slot that stands in until it is dropped.
Slot decoder_refuse(Decoder *decoder);
// For an operand that is a register: its declared type, and its own slot.
PtxType decoder_register_type(const Decoder *decoder, const PtxOperand *operand);
Slot decoder_register(Decoder *decoder, const PtxOperand *operand);
Slot decoder_special(Decoder *decoder, const Special *special, PtxType type); // Not for a clock.
// Makes `target` another name for `slot`, if that is a preset and nothing else writes the target.
bool decoder_alias(Decoder *decoder, const PtxOperand *target, PtxType type, Slot slot);

// Gives `target` the value in `slot`, with no Op if an alias will do. Returns true.
bool decoder_assign(Decoder *decoder, const PtxOperand *target, Slot slot, PtxType type);
// A preset that holds `type` from the kernel's parameters; 0 if that lies outside them.
Slot decoder_parameter(Decoder *decoder, size_t offset, PtxType type);
bool decoder_is_kernel_parameter(const Decoder *decoder, const PtxVariable *variable);
// A temporary that holds the 64 bits of `base` plus `offset`.
Slot decoder_add_offset(Decoder *decoder, Slot base, int64_t offset);
