// module.h: a parsed PTX module, with every name resolved. The CPU device executes it and the
// checker rewrites it. All that it points to lives as long as it does.
#pragma once
#include <stdint.h>

#include "runtime/shared/error.h"

typedef enum {
    PTX_NO_TYPE,
    PTX_PRED,
    PTX_B8,
    PTX_B16,
    PTX_B32,
    PTX_B64,
    PTX_B128,
    PTX_U8,
    PTX_U16,
    PTX_U32,
    PTX_U64,
    PTX_S8,
    PTX_S16,
    PTX_S32,
    PTX_S64,
    PTX_U16X2,
    PTX_S16X2,
    PTX_F16,
    PTX_F16X2,
    PTX_BF16,
    PTX_BF16X2,
    PTX_TF32,
    PTX_F32,
    PTX_F64,
    PTX_TYPE_COUNT,
} PtxType;

typedef enum { PTX_GENERIC, PTX_GLOBAL, PTX_SHARED, PTX_LOCAL, PTX_CONST, PTX_PARAM } PtxSpace;

// Where a statement lies in the module's text.
typedef struct {
    size_t begin, end;
} PtxRange;

// From `.loc`: a source line, and the call that it was inlined into, or NULL.
typedef struct PtxLocation {
    const char *file;
    int line;
    const struct PtxLocation *inlined_at;
} PtxLocation;

typedef struct PtxFunction PtxFunction;
typedef struct PtxVariable PtxVariable;

// An address inside an initialiser.
typedef struct {
    size_t offset;               // Where it goes.
    const PtxVariable *variable; // One of these two.
    const PtxFunction *function;
    int64_t addend;
    int byte; // -1 for all eight bytes; else the one byte of the address that goes there.
} PtxInitialAddress;

struct PtxVariable {
    const char *name;
    PtxSpace space;
    PtxType type;
    size_t bytes, alignment; // `bytes` is 0 for dynamic shared memory.
    bool is_extern;
    int index;                   // In the module's `variables`.
    const PtxFunction *function; // Whose parameter, result or local it is; NULL at module scope.
    const uint8_t *initial;      // `bytes` of them, or NULL for no initialiser.
    const PtxInitialAddress *addresses;
    size_t address_count;
    PtxRange range;
};

typedef struct {
    const char *name; // Not unique: an inner scope may declare it again.
    PtxType type;
} PtxRegister;

typedef enum {
    PTX_REGISTER, // `index` is in its function's `registers`.
    PTX_SPECIAL,  // `name` is such as "%tid.x", or any other name that nothing declares.
    PTX_INTEGER,  // `bits`
    PTX_FLOAT32,  // `bits`, from 0f...
    PTX_FLOAT64,  // `bits`, from 0d... or a decimal.
    PTX_VARIABLE, // `variable`, plus `offset`.
    PTX_FUNCTION, // `function`
    PTX_LABEL,    // `index` is the instruction that follows it, which may be one past the last.
    PTX_SINK,     // `_`
    PTX_ADDRESS,  // `[items[0] + offset]`; a texture's has more items.
    PTX_LIST,     // `{a, b}`, `(a, b)`, or the labels of a `.branchtargets`.
    PTX_PAIR,     // `a|b`
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind;
    bool negated; // `!p` or `-r`.
    int index;
    const char *name; // As it is spelled; for a register, with any `.b0` or `.h1` selector.
    uint64_t bits;
    int64_t offset;
    const PtxVariable *variable;
    const PtxFunction *function;
    const struct PtxOperand *items;
    size_t item_count;
    PtxRange range;
} PtxOperand;

typedef struct {
    const char *spelling;         // "ld.global.v4.f32"
    const char *opcode;           // "ld"
    const char *const *modifiers; // "global", "v4", "f32"; NULL-terminated.
    PtxType types[4];             // The modifiers that are types, in order.
    PtxSpace space;               // The first that is a space, as "shared" and "shared::cta" are.
    const PtxOperand *guard;      // The `@p`, or NULL.
    const PtxOperand *operands;
    size_t operand_count;
    const PtxLocation *location; // NULL if there is none.
    PtxRange range;              // From its guard to its semicolon.
} PtxInstruction;

struct PtxFunction {
    const char *name;
    int index; // In the module's `functions`.
    bool is_entry, has_body;
    const PtxVariable *const *parameters, *const *results; // Those in `.param`.
    size_t parameter_count, result_count;
    const PtxRegister *registers; // Only those that instructions use.
    size_t register_count;
    const PtxInstruction *instructions;
    size_t instruction_count;
    unsigned max_threads[3], required_threads[3]; // .maxntid and .reqntid; zeros if absent.
    unsigned required_cluster[3];                 // .reqnctapercluster, likewise.
    PtxRange range, body;                         // All of it, and from its `{` to its `}`.
};

typedef struct {
    const char *text;
    int arch;                            // 80 for sm_80.
    const PtxFunction *const *functions; // One for each name: a definition absorbs its prototype.
    size_t function_count;
    const PtxVariable *const *variables; // Of every scope, parameters included.
    size_t variable_count;
} PtxModule;

// Copies `text`. NULL, with the line of the PTX in `err`, if it is malformed. An instruction that
// nobody knows is not malformed.
PtxModule *ptx_parse(const char *text, Error *err);
void ptx_module_free(PtxModule *module); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PtxModule, ptx_module_free)
const PtxFunction *ptx_find_function(const PtxModule *module, const char *name);
const PtxVariable *ptx_find_variable(const PtxModule *module, const char *name); // At module scope.

bool ptx_has(const PtxInstruction *instruction, const char *modifier);
// The position in `words` (NULL-terminated) of the first of them that it has, or -1.
int ptx_choice(const PtxInstruction *instruction, const char *const *words);
size_t ptx_vector_length(const PtxInstruction *instruction); // 4 for .v4; 1 without.
// The bits of an integer or floating-point literal where it stands for a `type`.
uint64_t ptx_literal_bits(PtxOperand literal, PtxType type);

size_t ptx_type_bytes(PtxType type);     // 0 for a predicate.
const char *ptx_type_name(PtxType type); // "u32"
bool ptx_type_is_signed(PtxType type);
bool ptx_type_is_float(PtxType type);
