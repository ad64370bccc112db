// decoder.h: what turns one PTX instruction into Ops. Each family of instructions has a table of
// rows; the instruction's guard is applied to all the Ops that its row emits.
#pragma once
#include "runtime/cpu/interpreter/machine.h"
#include "runtime/cpu/interpreter/program.h"

// Emits the Ops and returns true; false for a form that it does not know, which is offered to the
// next row for that opcode, and is `Unsupported` when a thread reaches it if none takes it.
typedef bool Decode(Decoder *decoder, const PtxInstruction *instruction);

typedef struct {
    const char *opcode; // NULL ends a table.
    Decode *decode;
} InstructionRow;

// For a decoder with a table of its own, which is offered all that no row for its opcode takes.
#define ANY_OPCODE "*"

// An operand that is missing or of the wrong kind or size makes the instruction unsupported, so a
// row need not check. Never NULL.
const PtxOperand *decoder_operand(Decoder *decoder, size_t index);
const PtxOperand *decoder_item(Decoder *decoder, const PtxOperand *list, size_t index);
// The same for a vector, which needs no braces if it has one element.
const PtxOperand *decoder_element(Decoder *decoder, const PtxOperand *vector, size_t index);

// A register that holds `operand` as a `type`: itself, a constant (a literal is converted to the
// type), a special register, a variable's address, or a copy of a `!p` or of a wider register.
Slot decoder_source(Decoder *decoder, const PtxOperand *operand, PtxType type);
// Where to write a `type` for `operand`, which may be `_`. If the register is wider, as `ld` and
// `cvt` allow, the value is extended into it afterwards by the type's sign.
Slot decoder_target(Decoder *decoder, const PtxOperand *operand, PtxType type);
// Those two for the operand at `index`.
Slot decoder_source_at(Decoder *decoder, size_t index, PtxType type);
Slot decoder_target_at(Decoder *decoder, size_t index, PtxType type);
// Whether `target` need not be written: nothing reads it, or observes.
bool decoder_is_unread(const Decoder *decoder, const PtxOperand *target);
Slot decoder_constant(Decoder *decoder, uint64_t bits, PtxType type);
Slot decoder_temporary(Decoder *decoder); // Holds any type, until this instruction ends.
Slot decoder_carry(Decoder *decoder);     // The predicate that is the carry flag.

typedef struct {
    Slot base; // 64 bits, whatever the operand's register is.
    int64_t offset;
    PtxSpace space;
} Address;

// The operand at `index`, a `[base + offset]` in `space`. That may come back changed, since a
// function's parameters are local.
Address decoder_address(Decoder *decoder, size_t index, PtxSpace space);

// The Op that truncates an integer, or extends it by the sign of `from_type`.
Op decoder_resize(Slot to, PtxType to_type, Slot from, PtxType from_type);

// Appends a copy of `op`, as in `decoder_emit(decoder, (Op){add, {d, a, b}})`. Returns true.
bool decoder_emit(Decoder *decoder, Op op);
// A copy that lasts as long as the Ops, for their `data`.
const void *decoder_keep(Decoder *decoder, const void *data, size_t bytes);

// The families. A new one goes into program.c's list too.
extern const InstructionRow arithmetic_instructions[], async_instructions[], atomic_instructions[],
    barrier_instructions[], bit_instructions[], cluster_instructions[], collective_instructions[],
    control_instructions[], conversion_instructions[], float_comparison_instructions[],
    float_instructions[], integer_form_instructions[], memory_instructions[], move_instructions[],
    predicate_instructions[], video_instructions[], matrix_move_instructions[],
    matrix_product_instructions[], texture_instructions[];

// Emits `op` with the instruction's operands in its slots, by the letters of an IntegerForm.
bool decoder_emit_form(Decoder *decoder, Op op, const char *operands, PtxType type);
