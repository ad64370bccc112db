// decoder.h: what turns one PTX instruction into Ops. Each family of instructions has a table of
// rows; the instruction's guard is applied to all the Ops that its row emits.
#pragma once
#include "runtime/cpu/machine.h"

typedef struct Decoder Decoder;

// Emits the Ops and returns true; false for a form that it does not know, which is offered to the
// next row for that opcode, and is `Unsupported` when a thread reaches it if none takes it.
typedef bool Decode(Decoder *decoder, const PtxInstruction *instruction);

typedef struct {
    const char *opcode; // NULL ends a table.
    Decode *decode;
} InstructionRow;

// An operand that is missing or of the wrong kind or size makes the instruction unsupported, so a
// row need not check. Never NULL.
const PtxOperand *decoder_operand(Decoder *decoder, size_t index);
const PtxOperand *decoder_item(Decoder *decoder, const PtxOperand *list, size_t index);

// A register that holds `operand` as a `type`: itself, a constant (a literal is converted to the
// type), a special register, a variable's address, or a copy of a `!p` or of a wider register.
Slot decoder_source(Decoder *decoder, const PtxOperand *operand, PtxType type);
// Where to write a `type` for `operand`, which may be `_`. If the register is wider, as `ld` and
// `cvt` allow, the value is extended into it afterwards by the type's sign.
Slot decoder_target(Decoder *decoder, const PtxOperand *operand, PtxType type);
Slot decoder_constant(Decoder *decoder, uint64_t bits, PtxType type);
Slot decoder_temporary(Decoder *decoder, PtxType type); // Lasts for this instruction.
Slot decoder_carry(Decoder *decoder);                   // The predicate that is the carry flag.

typedef struct {
    Slot base; // 64 bits, whatever the operand's register is.
    int64_t offset;
    PtxSpace space;
} Address;

// `[base + offset]` in `space`, which may come back changed: a function's parameters are local.
Address decoder_address(Decoder *decoder, const PtxOperand *operand, PtxSpace space);

// The Op that truncates an integer, or extends it by the sign of `from_type`.
Op decoder_resize(Slot to, PtxType to_type, Slot from, PtxType from_type);

// Appends a copy of `op`, as in `decoder_emit(decoder, (Op){add, {d, a, b}})`. Returns true.
bool decoder_emit(Decoder *decoder, Op op);
// A copy that lasts as long as the Ops, for their `data`.
const void *decoder_keep(Decoder *decoder, const void *data, size_t bytes);

extern const InstructionRow control_instructions[], memory_instructions[], move_instructions[],
    barrier_instructions[];
extern const InstructionRow arithmetic_instructions[], bit_instructions[], predicate_instructions[];
extern const InstructionRow float_instructions[], float_comparison_instructions[],
    conversion_instructions[];
extern const InstructionRow video_instructions[], wmma_instructions[];
extern const InstructionRow collective_instructions[], atomic_instructions[], async_instructions[];
