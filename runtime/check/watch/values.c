#include "runtime/check/watch/values.h"

#include "runtime/shared/twin/instructions.h"

enum { MOST_USES_FOLLOWED = 8, MOST_STEPS_BACK = 48 };

struct Values {
    const FunctionFacts *code;
    GPtrArray **readers; // By register: the instructions that read it, or NULL.
    GHashTable *uses;    // By depth and register: one more than what values_uses has found.
    bool reads_clock;
};

// Where they come from

static const GArray *setters_of(const Values *values, const PtxOperand *value) {
    return value->kind == PTX_REGISTER ? pointers_setters_of(values->code->pointers, value->index)
                                       : NULL;
}

// The number that a register is always set to, or else the operand itself. Each use of a lasting
// variable has such a register for its address.
static const PtxOperand *resolve(const Values *values, const PtxOperand *operand) {
    const GArray *setters = setters_of(values, operand);
    const PtxInstruction *setter =
        setters && setters->len == 1
            ? &values->code->function->instructions[g_array_index(setters, size_t, 0)]
            : NULL;
    return setter && instruction_is(setter, "mov") && setter->operands[1].kind == PTX_INTEGER
               ? &setter->operands[1]
               : operand;
}

// A register that has other values too may be set just before the store.
const PtxOperand *values_stored_constant(const Values *values, size_t index) {
    const PtxInstruction *store = &values->code->function->instructions[index];
    if (!instruction_is(store, "st") || store->operand_count < 2)
        return NULL;
    const PtxOperand *value = &store->operands[1];
    const unsigned *block_of = values->code->flow.block_of;
    if (index && block_of[index - 1] == block_of[index] && instruction_is(store - 1, "mov") &&
        !store[-1].guard && values_are_alike(store[-1].operands, value))
        value = &store[-1].operands[1];
    value = resolve(values, value);
    return value->kind == PTX_INTEGER ? value : NULL;
}

bool values_is_set_by(const Values *values, const PtxOperand *value, const char *const *opcodes) {
    for (size_t i = 0; i < value->item_count; i++)
        if (values_is_set_by(values, &value->items[i], opcodes))
            return true;
    const GArray *setters = setters_of(values, value);
    for (guint i = 0; setters && opcodes && i < setters->len; i++)
        if (instruction_is_one_of(
                &values->code->function->instructions[g_array_index(setters, size_t, i)], opcodes))
            return true;
    return !opcodes && setters && setters->len > 1;
}

static unsigned ingredients_of(const Values *values, const PtxOperand *value,
                               const CheckedAccess *load, int *steps_left) {
    const PtxFunction *function = values->code->function;
    unsigned found = 0;
    if (value->kind == PTX_SPECIAL)
        return g_str_has_prefix(value->name, "%tid")    ? FROM_THREAD
               : g_str_has_prefix(value->name, "%ntid") ? 0
                                                        : FROM_OTHER;
    for (size_t i = 0; i < value->item_count; i++)
        found |= ingredients_of(values, &value->items[i], load, steps_left);
    const GArray *setters = setters_of(values, value);
    for (guint i = 0; setters && i < setters->len; i++) {
        const PtxInstruction *setter = &function->instructions[g_array_index(setters, size_t, i)];
        if (load && setter == load->instruction)
            found |= IS_LOAD;
        else if (instruction_has_address(setter) || --*steps_left < 0)
            found |= setter->space == PTX_PARAM && function->is_entry ? 0 : FROM_OTHER;
        else
            for (size_t j = 1; j < setter->operand_count; j++) {
                unsigned inner = ingredients_of(values, &setter->operands[j], load, steps_left);
                found |= inner & IS_LOAD ? (inner ^ IS_LOAD) | FROM_LOAD : inner;
            }
    }
    return found;
}

unsigned values_ingredients(const Values *values, const PtxOperand *value,
                            const CheckedAccess *load) {
    return ingredients_of(values, value, load, &(int){MOST_STEPS_BACK});
}

// Where they go

static void note_reads(Values *values, const PtxInstruction *instruction,
                       const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER) {
        GPtrArray **readers = &values->readers[operand->index];
        *readers = *readers ? *readers : g_ptr_array_new();
        g_ptr_array_add(*readers, (void *)instruction);
    }
    values->reads_clock |=
        operand->kind == PTX_SPECIAL && (g_str_has_prefix(operand->name, "%clock") ||
                                         g_str_has_prefix(operand->name, "%globaltimer"));
    for (size_t i = 0; i < operand->item_count; i++)
        note_reads(values, instruction, &operand->items[i]);
}

Values *values_trace(const FunctionFacts *code) {
    const PtxFunction *function = code->function;
    Values *values = g_new(Values, 1);
    *values = (Values){code, g_new0(GPtrArray *, function->register_count),
                       g_hash_table_new(NULL, NULL), false};
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        size_t count = values_stored_constant(values, i) ? 1 : instruction->operand_count;
        for (size_t j = instruction_target(instruction) != NULL; j < count; j++)
            note_reads(values, instruction, &instruction->operands[j]);
    }
    return values;
}

void values_free(Values *values) {
    for (size_t i = 0; i < values->code->function->register_count; i++)
        g_clear_pointer(&values->readers[i], g_ptr_array_unref);
    g_free((void *)values->readers);
    g_hash_table_unref(values->uses);
    g_free(values);
}

bool values_read_clock(const Values *values) {
    return values->reads_clock;
}

unsigned values_uses(const Values *values, const PtxOperand *target, int depth) {
    unsigned uses = 0;
    for (size_t i = 0; i < target->item_count; i++)
        uses |= values_uses(values, &target->items[i], depth);
    if (target->kind != PTX_REGISTER)
        return uses;
    void *key = GSIZE_TO_POINTER(depth * values->code->function->register_count + target->index);
    unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(values->uses, key));
    if (known)
        return known - 1;
    const GPtrArray *readers = values->readers[target->index];
    for (guint i = 0; readers && i < readers->len; i++) {
        const PtxInstruction *user = readers->pdata[i];
        bool only_moves = instruction_is(user, "mov") || instruction_is(user, "prmt");
        if (instruction_is(user, "setp"))
            uses |= USE_COMPARED;
        else if (instruction_is(user, "st"))
            uses |= USE_STORED;
        else if (instruction_has_address(user) || !instruction_target(user) || !depth ||
                 i >= MOST_USES_FOLLOWED)
            uses |= only_moves ? USE_STORED : USE_OTHER;
        else
            uses |=
                values_uses(values, user->operands, depth - 1) | (only_moves ? 0 : USE_COMPUTED);
    }
    g_hash_table_insert(values->uses, key, GUINT_TO_POINTER(uses + 1));
    return uses;
}

// Accesses to one element

const PtxOperand *values_base(const Values *values, const CheckedAccess *access) {
    return resolve(values, access->address->items);
}

bool values_are_alike(const PtxOperand *a, const PtxOperand *b) {
    return a->kind == b->kind && a->index == b->index && a->variable == b->variable &&
           a->bits == b->bits;
}

const CheckedAccess *values_neighbour(const Values *values, size_t index, int distance) {
    size_t other = index + (size_t)distance;
    const Step *steps = values->code->steps;
    if (other >= values->code->function->instruction_count || steps[other].count != 1)
        return NULL;
    const CheckedAccess *access = &steps[other].sites->access, *own = &steps[index].sites->access;
    return access->space == own->space &&
                   values_are_alike(values_base(values, access), values_base(values, own))
               ? access
               : NULL;
}

const CheckedAccess *values_meet_again(const Values *values, size_t index, int direction) {
    int64_t offset = values->code->steps[index].sites->access.address->offset;
    for (int distance = 1; distance < NEIGHBOUR_REACH; distance++) {
        const CheckedAccess *other = values_neighbour(values, index, distance * direction);
        if (other && other->address->offset == offset &&
            (other->kind == CHECK_READ) == (direction < 0))
            return other;
    }
    return NULL;
}
