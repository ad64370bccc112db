#include "runtime/shared/twin/proof_code.h"

#include <string.h>

#include "runtime/shared/twin/instructions.h"

enum { MOST_OPS = 60000, MOST_VARIABLES = 2000, WARP_LANES = 32 };

static const RangeType flag = {8, true}, word = {32, false}, wide = {64, true};

typedef struct {
    ProofCode *code;
    const FunctionFacts *function;
    ProofSlot *slots; // By register; 0 until it has one.
    const PtxInstruction *instruction;
    RangeType type; // The instruction's first.
} Writer;

static RangeType type_of(PtxType type) {
    if (type == PTX_PRED)
        return flag;
    return (RangeType){(uint8_t)(8 * CLAMP(ptx_type_bytes(type), 1, 8)), ptx_type_is_signed(type)};
}

static ProofSlot constant(Writer *writer, Range range) {
    g_array_append_val(writer->code->constants, range);
    return -(ProofSlot)writer->code->constants->len;
}

static ProofSlot number(Writer *writer, uint64_t bits, RangeType type) {
    return constant(writer, range_exactly(bits, type));
}

// Gives it a new slot for its result.
static ProofSlot add(Writer *writer, ProofOp op) {
    op.target = op.kind < PROOF_TEST ? (ProofSlot)writer->code->slot_count++ : SLOT_NONE;
    g_array_append_val(writer->code->ops, op);
    return op.target;
}

static ProofSlot apply(Writer *writer, RangeOperation operation, RangeType type, ProofSlot a,
                       ProofSlot b) {
    return add(writer, (ProofOp){PROOF_APPLY, operation, type, .a = a, b, SLOT_NONE});
}

static ProofSlot convert(Writer *writer, ProofSlot a, RangeType from, unsigned bits) {
    return add(writer,
               (ProofOp){PROOF_CONVERT, .type = from, (uint8_t)bits, .a = a, SLOT_NONE, SLOT_NONE});
}

static ProofSlot copy(Writer *writer, ProofSlot a) {
    return convert(writer, a, wide, wide.bits);
}

static ProofSlot choose(Writer *writer, ProofSlot condition, ProofSlot a, ProofSlot b) {
    return add(writer, (ProofOp){PROOF_SELECT, .a = a, b, condition});
}

static ProofSlot unknown(Writer *writer, RangeType type, unsigned bits) {
    return add(writer, (ProofOp){PROOF_UNKNOWN, .type = type, (uint8_t)bits, .a = SLOT_NONE,
                                 SLOT_NONE, SLOT_NONE});
}

static ProofSlot negate(Writer *writer, ProofSlot predicate) {
    return apply(writer, RANGE_XOR, flag, predicate, number(writer, 1, flag));
}

// Operands

static PtxType register_type(const Writer *writer, const PtxOperand *operand) {
    return writer->function->function->registers[operand->index].type;
}

static ProofSlot slot_of(Writer *writer, const PtxOperand *operand) {
    ProofSlot *slot = &writer->slots[operand->index];
    if (!*slot)
        *slot = (ProofSlot)writer->code->slot_count++;
    return *slot;
}

static ProofSlot read_special(Writer *writer, const char *name, RangeType type) {
    static const struct {
        const char *name;
        ProofSlot first;
    } vectors[] = {{"%ctaid.", SLOT_BLOCK_INDEX},
                   {"%tid.", SLOT_THREAD_INDEX},
                   {"%nctaid.", SLOT_GRID_SIZE},
                   {"%ntid.", SLOT_BLOCK_SIZE}};
    for (size_t i = 0; type.bits == word.bits && i < G_N_ELEMENTS(vectors); i++) {
        unsigned axis = (unsigned)name[strlen(name) - 1] - 'x';
        if (g_str_has_prefix(name, vectors[i].name) && axis < 3)
            return vectors[i].first + (ProofSlot)axis;
    }
    if (g_str_equal(name, "%laneid"))
        return constant(writer, range_between(0, WARP_LANES - 1));
    if (g_str_equal(name, "%dynamic_smem_size"))
        return SLOT_DYNAMIC_BYTES;
    if (g_str_equal(name, "%cluster_nctarank"))
        return SLOT_CLUSTER_BLOCKS;
    if (g_str_equal(name, "%cluster_ctarank"))
        return apply(writer, RANGE_REMAINDER, word, unknown(writer, word, word.bits),
                     SLOT_CLUSTER_BLOCKS);
    return unknown(writer, type, type.bits);
}

static ProofSlot read_operand(Writer *writer, const PtxOperand *operand, RangeType type) {
    guint position;
    if (operand->kind == PTX_INTEGER)
        return number(writer, type.bits == flag.bits ? operand->bits != 0 : operand->bits, type);
    if (operand->kind == PTX_SPECIAL)
        return read_special(writer, operand->name, type);
    if (operand->kind == PTX_VARIABLE &&
        g_ptr_array_find(writer->code->facts->variables, operand->variable, &position))
        return number(
            writer, ((position + UINT64_C(1)) << PROOF_VARIABLE_SHIFT) + (uint64_t)operand->offset,
            type);
    if (operand->kind != PTX_REGISTER || strchr(operand->name, '.') ||
        (operand->negated && register_type(writer, operand) != PTX_PRED))
        return unknown(writer, type, type.bits);
    return operand->negated ? negate(writer, slot_of(writer, operand)) : slot_of(writer, operand);
}

static ProofSlot operand_as(Writer *writer, size_t position, RangeType type) {
    return read_operand(writer, &writer->instruction->operands[position], type);
}

static ProofSlot operand_at(Writer *writer, size_t position) {
    return operand_as(writer, position, writer->type);
}

static ProofSlot read_guard(Writer *writer, const PtxInstruction *instruction) {
    return instruction->guard ? read_operand(writer, instruction->guard, flag) : SLOT_NONE;
}

// `value` is the result of the latest op, which is made to set the register itself.
static void set_register(Writer *writer, const PtxOperand *target, ProofSlot value) {
    if (writer->instruction->guard) {
        ProofSlot guard = read_guard(writer, writer->instruction);
        choose(writer, guard, value, slot_of(writer, target));
    }
    GArray *ops = writer->code->ops;
    writer->code->slot_count--;
    g_array_index(ops, ProofOp, ops->len - 1).target = slot_of(writer, target);
}

// Arithmetic: each gives the result, or SLOT_NONE for a form that it does not know.

static ProofSlot write_plain(Writer *writer, RangeOperation operation) {
    bool shifts = operation == RANGE_SHIFT_LEFT || operation == RANGE_SHIFT_RIGHT;
    ProofSlot a = operand_at(writer, 1), b = operand_as(writer, 2, shifts ? word : writer->type);
    return apply(writer, operation, writer->type, a, b);
}

static ProofSlot write_product(Writer *writer, RangeOperation operation) {
    RangeType type = writer->type;
    ProofSlot a = operand_at(writer, 1), b = operand_at(writer, 2);
    if (ptx_has(writer->instruction, "wide")) {
        type.bits = (uint8_t)MIN(2 * type.bits, wide.bits);
        a = convert(writer, a, writer->type, type.bits);
        b = convert(writer, b, writer->type, type.bits);
    }
    operation = ptx_has(writer->instruction, "hi") ? RANGE_MULTIPLY_HIGH : operation;
    ProofSlot product = apply(writer, operation, type, a, b);
    if (writer->instruction->operand_count == 3)
        return product;
    return apply(writer, RANGE_ADD, type, product, operand_as(writer, 3, type));
}

static ProofSlot write_copy(Writer *writer, RangeOperation unused G_GNUC_UNUSED) {
    return copy(writer, operand_at(writer, 1));
}

static ProofSlot write_conversion(Writer *writer, RangeOperation unused G_GNUC_UNUSED) {
    RangeType from = type_of(writer->instruction->types[1]);
    unsigned bits = type_of(register_type(writer, writer->instruction->operands)).bits;
    ProofSlot value = convert(writer, operand_as(writer, 1, wide.bits == from.bits ? wide : word),
                              from, writer->type.bits);
    return bits == writer->type.bits ? value : convert(writer, value, writer->type, bits);
}

static ProofSlot write_negation(Writer *writer, RangeOperation operation) {
    ProofSlot value = operand_at(writer, 1);
    if (writer->instruction->types[0] == PTX_PRED)
        return negate(writer, value);
    bool inverts = instruction_is(writer->instruction, "not");
    ProofSlot from = number(writer, inverts ? UINT64_MAX : 0, writer->type);
    ProofSlot negated = apply(writer, RANGE_SUBTRACT, writer->type, from, value);
    if (operation != RANGE_MAX)
        return negated;
    // The least number is its own negation; no other gives a negative size.
    return choose(writer, apply(writer, RANGE_LESS, writer->type, value, from), negated, value);
}

static ProofSlot write_selection(Writer *writer, RangeOperation unused G_GNUC_UNUSED) {
    ProofSlot a = operand_at(writer, 1), b = operand_at(writer, 2);
    return choose(writer, operand_as(writer, 3, flag), a, b);
}

static ProofSlot write_comparison(Writer *writer, RangeOperation unused G_GNUC_UNUSED) {
    static const char *const names[] = {"eq", "ne", "lt", "ge", "gt", "le",
                                        "lo", "hs", "hi", "ls", NULL};
    static const char *const joins[] = {"and", "or", "xor", NULL};
    int choice = ptx_choice(writer->instruction, names);
    int join = ptx_choice(writer->instruction, joins);
    if (choice < 0 || (join >= 0) != (writer->instruction->operand_count == 4))
        return SLOT_NONE;
    bool is_swapped = choice >= 2 && choice / 2 % 2 == 0;
    ProofSlot a = operand_at(writer, 1 + is_swapped), b = operand_at(writer, 2 - is_swapped);
    ProofSlot result = apply(writer, choice < 2 ? RANGE_EQUAL : RANGE_LESS, writer->type, a, b);
    if (choice % 2)
        result = negate(writer, result);
    return join < 0 ? result
                    : apply(writer, RANGE_AND + join, flag, result, operand_as(writer, 3, flag));
}

// bfe to, from, position, length   bfi to, field, rest, position, length
static ProofSlot write_field(Writer *writer, RangeOperation operation) {
    const PtxInstruction *instruction = writer->instruction;
    const PtxOperand *length = &instruction->operands[instruction->operand_count - 1];
    const PtxOperand *position = length - 1;
    RangeType type = writer->type;
    if (type.is_signed || position->kind != PTX_INTEGER || length->kind != PTX_INTEGER ||
        position->bits >= type.bits || length->bits >= type.bits)
        return SLOT_NONE;
    uint64_t mask = (UINT64_C(1) << length->bits) - 1;
    ProofSlot field = operand_at(writer, 1), count = number(writer, position->bits, word);
    if (operation == RANGE_SHIFT_RIGHT)
        field = apply(writer, operation, type, field, count);
    field = apply(writer, RANGE_AND, type, field, number(writer, mask, type));
    if (operation == RANGE_SHIFT_RIGHT)
        return field;
    ProofSlot rest = apply(writer, RANGE_AND, type, operand_at(writer, 2),
                           number(writer, ~(mask << position->bits), type));
    return apply(writer, RANGE_OR, type, rest, apply(writer, operation, type, field, count));
}

// Every block of a cluster has the same variables.
static ProofSlot write_mapping(Writer *writer, RangeOperation unused G_GNUC_UNUSED) {
    ProofSlot exists =
        apply(writer, RANGE_LESS, word, operand_as(writer, 2, word), SLOT_CLUSTER_BLOCKS);
    ProofSlot own = operand_at(writer, 1);
    return choose(writer, exists, own, unknown(writer, writer->type, writer->type.bits));
}

static const struct {
    const char *opcode;
    size_t least_operands, most_operands;
    ProofSlot (*write)(Writer *writer, RangeOperation operation);
    RangeOperation operation;
    bool takes_address; // Its result does not depend on where a variable really lies.
} forms[] = {
    {"mov", 2, 2, write_copy, 0, true},
    {"cvta", 2, 2, write_copy, 0, true},
    {"cvt", 2, 2, write_conversion, 0, true},
    {"add", 3, 3, write_plain, RANGE_ADD, true},
    {"sub", 3, 3, write_plain, RANGE_SUBTRACT, true},
    {"selp", 4, 4, write_selection, 0, true},
    {"setp", 3, 4, write_comparison, 0, true},
    {"mapa", 3, 3, write_mapping, 0, true},
    {"mul", 3, 3, write_product, RANGE_MULTIPLY, false},
    {"mad", 4, 4, write_product, RANGE_MULTIPLY, false},
    {"div", 3, 3, write_plain, RANGE_DIVIDE, false},
    {"rem", 3, 3, write_plain, RANGE_REMAINDER, false},
    {"shl", 3, 3, write_plain, RANGE_SHIFT_LEFT, false},
    {"shr", 3, 3, write_plain, RANGE_SHIFT_RIGHT, false},
    {"and", 3, 3, write_plain, RANGE_AND, false},
    {"or", 3, 3, write_plain, RANGE_OR, false},
    {"xor", 3, 3, write_plain, RANGE_XOR, false},
    {"min", 3, 3, write_plain, RANGE_MIN, false},
    {"max", 3, 3, write_plain, RANGE_MAX, false},
    {"not", 2, 2, write_negation, RANGE_SUBTRACT, false},
    {"neg", 2, 2, write_negation, RANGE_SUBTRACT, false},
    {"abs", 2, 2, write_negation, RANGE_MAX, false},
    {"bfe", 4, 4, write_field, RANGE_SHIFT_RIGHT, false},
    {"bfi", 5, 5, write_field, RANGE_SHIFT_LEFT, false},
};

static bool is_plain_integer(PtxType type) {
    return type < PTX_U16X2 && type != PTX_B128;
}

// The compiler adds to an aligned address with `or`, and origins_trace takes it so too.
static bool works_on_address(const Writer *writer) {
    const PtxInstruction *instruction = writer->instruction;
    if (instruction_is(instruction, "or") && instruction->operands[2].kind == PTX_INTEGER)
        return false;
    for (size_t i = 1; i < MIN(instruction->operand_count, 3); i++)
        if (origins_of(writer->function->origins, &instruction->operands[i]).kind > ORIGIN_PLAIN)
            return true;
    return false;
}

static ProofSlot write_arithmetic(Writer *writer) {
    static const char *const unusual[] = {"sat", "relu", "pack", NULL};
    const PtxInstruction *instruction = writer->instruction;
    if (instruction->operands->kind != PTX_REGISTER || !instruction->types[0] ||
        !is_plain_integer(instruction->types[0]) || !is_plain_integer(instruction->types[1]) ||
        ptx_choice(instruction, unusual) >= 0)
        return SLOT_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (instruction_is(instruction, forms[i].opcode) &&
            instruction->operand_count >= forms[i].least_operands &&
            instruction->operand_count <= forms[i].most_operands &&
            (forms[i].takes_address || !works_on_address(writer)))
            return forms[i].write(writer, forms[i].operation);
    return SLOT_NONE;
}

// Instructions

static ProofSlot write_load(Writer *writer, unsigned bits) {
    const FunctionFacts *function = writer->function;
    const Step *step = &function->steps[writer->instruction - function->function->instructions];
    int source = step->count == 1 ? source_set_only(step->sites->sources) : -1;
    if (source < 0 || step->sites->origin.kind > ORIGIN_PLAIN || writer->type.bits < word.bits ||
        !is_plain_integer(step->sites->access.type) ||
        instruction_reads_afresh(writer->instruction))
        return unknown(writer, writer->type, bits);
    GArray *surveys = writer->code->surveys;
    Survey survey = {(unsigned)source, writer->type.bits};
    uint8_t index = 0;
    while (index < surveys->len &&
           memcmp(&g_array_index(surveys, Survey, index), &survey, sizeof survey) != 0)
        index++;
    if (index == surveys->len)
        g_array_append_val(surveys, survey);
    ProofSlot address = read_operand(writer, step->sites->access.address->items, wide);
    return add(writer, (ProofOp){PROOF_LOAD, .type = writer->type, (uint8_t)bits, .a = address,
                                 SLOT_NONE, SLOT_NONE, .site = step->sites, index});
}

// The `position`th value that an instruction other than arithmetic sets.
static ProofSlot write_loaded(Writer *writer, const PtxOperand *target, size_t position) {
    const PtxInstruction *instruction = writer->instruction;
    RangeType own = type_of(register_type(writer, target));
    if (register_type(writer, target) == PTX_PRED)
        return copy(writer, constant(writer, range_between(0, 1)));
    if (!instruction_is(instruction, "ld") || instruction->operand_count < 2 ||
        writer->type.bits > own.bits)
        return unknown(writer, own, own.bits);
    Source source;
    const PtxFunction *entry = writer->function->function;
    size_t bytes = writer->type.bits / 8;
    if (!pointers_find_parameter(writer->function->pointers, &instruction->operands[1], &source) ||
        (source.at += position * bytes) + bytes > entry->parameters[source.parameter]->bytes)
        return write_load(writer, own.bits);
    return add(writer, (ProofOp){PROOF_PARAMETER, .type = writer->type, own.bits, .a = SLOT_NONE,
                                 SLOT_NONE, SLOT_NONE, source, .site = NULL});
}

static void write_each_loaded(Writer *writer, const PtxOperand *target, size_t position) {
    for (size_t i = 0; i < target->item_count; i++)
        write_each_loaded(writer, &target->items[i], i);
    if (target->kind == PTX_REGISTER)
        set_register(writer, target, write_loaded(writer, target, position));
}

static ProofSlot write_byte_count(Writer *writer, const CheckedAccess *access) {
    const PtxOperand *count = access->byte_count;
    ProofSlot bytes = number(writer, MAX(access->rows, 1) * access->bytes, wide);
    if (count && register_type(writer, count) == PTX_PRED)
        return choose(writer, read_operand(writer, count, flag), number(writer, 0, wide), bytes);
    if (count)
        return convert(writer, read_operand(writer, count, word), word, wide.bits);
    if (!access->stride)
        return bytes;
    ProofSlot stride = convert(writer, read_operand(writer, access->stride, word), word, wide.bits);
    ProofSlot step = number(writer, (access->rows - 1) * ptx_type_bytes(access->type), wide);
    return apply(writer, RANGE_ADD, wide, apply(writer, RANGE_MULTIPLY, wide, stride, step),
                 number(writer, access->bytes, wide));
}

static void write_instruction(Writer *writer, size_t index, Fate fate) {
    const PtxInstruction *instruction = &writer->function->function->instructions[index];
    const Step *step = &writer->function->steps[index];
    const PtxOperand *target = instruction_target(instruction);
    writer->instruction = instruction;
    writer->type = type_of(instruction->types[0]);
    for (const CheckSite *site = step->sites; step->count > 0 && site < step->sites + step->count;
         site++) {
        if (site->kind == SITE_TRUSTED)
            continue;
        ProofSlot address = read_operand(writer, site->access.address->items, wide);
        ProofSlot bytes = write_byte_count(writer, &site->access);
        add(writer, (ProofOp){PROOF_TEST, .a = address, bytes, read_guard(writer, instruction),
                              .site = site});
    }
    if (instruction_fails(instruction))
        add(writer,
            (ProofOp){PROOF_FAIL, .a = SLOT_NONE, SLOT_NONE, read_guard(writer, instruction)});
    if (fate == FATE_DROPPED || !target || flow_is_jump(instruction))
        return;
    ProofSlot result =
        fate == FATE_ASSUMED ? copy(writer, number(writer, 1, flag)) : write_arithmetic(writer);
    if (result == SLOT_NONE || target->kind != PTX_REGISTER)
        write_each_loaded(writer, target, 0);
    else
        set_register(writer, target, result);
}

// `positions` gives each block's place in the program. False for a branch through a table.
static bool write_block(Writer *writer, const Fate *fates, const FlowBlock *from,
                        const unsigned *positions) {
    const PtxInstruction *last = &writer->function->function->instructions[from->end - 1];
    ProofBlock block = {writer->code->ops->len, .condition = SLOT_NONE};
    for (size_t i = from->first; i < from->end; i++)
        write_instruction(writer, i, fates[i]);
    bool decides = from->next->len > 1 && fates[from->end - 1] == FATE_KEPT;
    unsigned first = g_array_index(from->next, unsigned, 0);
    block.next[0] = positions[from->next->len > 1 ? from->join : first];
    if (decides) {
        block.condition = read_guard(writer, last);
        block.next[0] = positions[g_array_index(from->next, unsigned, 1)];
        block.next[1] = positions[first];
    }
    block.end = writer->code->ops->len;
    g_array_append_val(writer->code->blocks, block);
    return !decides || !instruction_is(last, "brx");
}

static bool has_small_variables(const KernelFacts *facts) {
    for (guint i = 0; i < facts->variables->len; i++)
        if (((const PtxVariable *)facts->variables->pdata[i])->bytes >> (PROOF_VARIABLE_SHIFT - 1))
            return false;
    return facts->variables->len <= MOST_VARIABLES;
}

ProofCode *proof_code_new(const Slice *slice) {
    const FunctionFacts *entry = slice->facts->functions;
    const Flow *flow = &entry->flow;
    if (slice->has_calls || slice->obstacle || !has_small_variables(slice->facts))
        return NULL;
    ProofCode *code = g_new(ProofCode, 1);
    *code = (ProofCode){slice->facts,
                        g_array_new(false, false, sizeof(ProofOp)),
                        g_array_new(false, false, sizeof(ProofBlock)),
                        g_array_new(false, false, sizeof(Range)),
                        g_array_new(false, false, sizeof(Survey)),
                        SLOT_FIRST_FREE};
    g_autofree ProofSlot *slots = g_new0(ProofSlot, entry->function->register_count);
    g_autofree unsigned *positions = g_new(unsigned, flow->count + 1);
    for (unsigned i = 0; i <= flow->count; i++)
        positions[i] = flow->order->len;
    for (guint i = 0; i < flow->order->len; i++)
        positions[g_array_index(flow->order, unsigned, i)] = i;
    Writer writer = {code, entry, .slots = slots};
    bool ok = true;
    for (guint i = 0; ok && i < flow->order->len; i++)
        ok = write_block(&writer, slice->fates[0],
                         &flow->blocks[g_array_index(flow->order, unsigned, i)], positions) &&
             code->ops->len <= MOST_OPS;
    if (!ok)
        g_clear_pointer(&code, proof_code_free);
    return code;
}

void proof_code_free(ProofCode *code) {
    if (!code)
        return;
    g_array_unref(code->ops);
    g_array_unref(code->blocks);
    g_array_unref(code->constants);
    g_array_unref(code->surveys);
    g_free(code);
}
