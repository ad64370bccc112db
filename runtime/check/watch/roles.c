#include "runtime/check/watch/roles.h"

#include "runtime/shared/twin/instructions.h"

enum { DEEPEST_USE = 4, MOST_USES_FOLLOWED = 8, COPY_REACH = 256, COPY_REACH_BYTES = 64 };
enum { MOST_STEPS_BACK = 48 };
enum { SHORTEST_MATHS = 24, LONGEST_MATHS = 256 }; // In instructions.

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    Roles *roles;
    const FunctionFacts *code;
    const json_t *places;
    GPtrArray **readers; // By register: the instructions that read it, or NULL.
} Reader;

static bool is_one_of(const PtxInstruction *instruction, const char *const *opcodes) {
    return g_strv_contains(opcodes, instruction->opcode);
}

static bool has_any(const PtxInstruction *instruction, const char *const *modifiers) {
    return ptx_choice(instruction, modifiers) >= 0;
}

// Where values go

static void note_reads(Reader *reader, const PtxInstruction *instruction,
                       const PtxOperand *operand) {
    if (operand->kind == PTX_REGISTER) {
        GPtrArray **readers = &reader->readers[operand->index];
        *readers = *readers ? *readers : g_ptr_array_new();
        g_ptr_array_add(*readers, (void *)instruction);
    }
    reader->roles->is_unsteady |=
        operand->kind == PTX_SPECIAL && (g_str_has_prefix(operand->name, "%clock") ||
                                         g_str_has_prefix(operand->name, "%globaltimer"));
    for (size_t i = 0; i < operand->item_count; i++)
        note_reads(reader, instruction, &operand->items[i]);
}

typedef enum { USE_COMPARED = 1, USE_STORED = 2, USE_COMPUTED = 4, USE_OTHER = 8 } Use;

// A bit for each thing that is done with what `target` holds, through `depth` steps of arithmetic.
static unsigned uses_of(const Reader *reader, const PtxOperand *target, int depth) {
    unsigned uses = 0;
    for (size_t i = 0; i < target->item_count; i++)
        uses |= uses_of(reader, &target->items[i], depth);
    const GPtrArray *readers = target->kind == PTX_REGISTER ? reader->readers[target->index] : NULL;
    for (guint i = 0; readers && i < readers->len; i++) {
        const PtxInstruction *user = readers->pdata[i];
        bool only_moves = is_one_of(user, ANY_OF("mov", "prmt"));
        if (instruction_is(user, "setp"))
            uses |= USE_COMPARED;
        else if (instruction_is(user, "st"))
            uses |= USE_STORED;
        else if (instruction_has_address(user) || !instruction_target(user) || !depth ||
                 i >= MOST_USES_FOLLOWED)
            uses |= only_moves ? USE_STORED : USE_OTHER;
        else
            uses |= uses_of(reader, user->operands, depth - 1) | (only_moves ? 0 : USE_COMPUTED);
    }
    return uses;
}

static const GArray *setters_of(const Reader *reader, const PtxOperand *value) {
    return value->kind == PTX_REGISTER ? pointers_setters_of(reader->code->pointers, value->index)
                                       : NULL;
}

// Each use of a lasting variable has a register of its own, which is set to its address.
static const PtxOperand *base_of(const Reader *reader, const CheckedAccess *access) {
    const PtxOperand *base = access->address->items;
    const GArray *setters = setters_of(reader, base);
    const PtxInstruction *setter =
        setters && setters->len == 1
            ? &reader->code->function->instructions[g_array_index(setters, size_t, 0)]
            : NULL;
    return setter && instruction_is(setter, "mov") && setter->operands[1].kind == PTX_INTEGER
               ? &setter->operands[1]
               : base;
}

static bool are_one_base(const PtxOperand *a, const PtxOperand *b) {
    return a->kind == b->kind && a->index == b->index && a->variable == b->variable &&
           a->bits == b->bits;
}

bool roles_spell_one_element(const Role *a, const Role *b) {
    return a->site->access.address->offset == b->site->access.address->offset &&
           are_one_base(a->base, b->base);
}

// The plain access that is `distance` instructions from `index` and has the same base; or NULL.
static const CheckedAccess *neighbour(const Reader *reader, size_t index, int distance) {
    size_t other = index + (size_t)distance;
    const Step *steps = reader->code->steps;
    if (other >= reader->code->function->instruction_count || steps[other].count != 1)
        return NULL;
    const CheckedAccess *access = &steps[other].sites->access, *own = &steps[index].sites->access;
    return access->space == own->space &&
                   are_one_base(base_of(reader, access), base_of(reader, own))
               ? access
               : NULL;
}

// The element's read a little earlier (`direction` -1), or its write a little later (1); or NULL.
static const CheckedAccess *meet_again(const Reader *reader, size_t index, int direction) {
    int64_t offset = reader->code->steps[index].sites->access.address->offset;
    for (int distance = 1; distance < COPY_REACH; distance++) {
        const CheckedAccess *other = neighbour(reader, index, distance * direction);
        if (other && other->address->offset == offset &&
            (other->kind == CHECK_READ) == (direction < 0))
            return other;
    }
    return NULL;
}

// A struct is copied in pieces, of which some may be all padding. Such a piece is only stored
// again, and the same line loads its neighbours through the same pointer.
static void find_whole_value(const Reader *reader, size_t index, Role *role) {
    const CheckedAccess *load = &role->site->access;
    const PtxLocation *here = role->instruction->location;
    int64_t begin = 0, end = (int64_t)load->bytes, apart;
    for (int distance = -COPY_REACH; distance <= COPY_REACH; distance++) {
        const CheckedAccess *other = neighbour(reader, index, distance);
        const PtxLocation *there = other ? other->instruction->location : NULL;
        if (!other || other->kind != CHECK_READ || (here && there && here->line != there->line) ||
            __builtin_sub_overflow(other->address->offset, load->address->offset, &apart) ||
            apart < -COPY_REACH_BYTES || apart > COPY_REACH_BYTES)
            continue;
        begin = MIN(begin, apart);
        end = MAX(end, apart + (int64_t)other->bytes);
    }
    role->lead = (unsigned)-begin;
    role->span = (unsigned)(end - begin);
}

// Whether a setter of `value` is one of `opcodes`; with NULL for those, whether it has several.
static bool is_set_by(const Reader *reader, const PtxOperand *value, const char *const *opcodes) {
    for (size_t i = 0; i < value->item_count; i++)
        if (is_set_by(reader, &value->items[i], opcodes))
            return true;
    const GArray *setters = setters_of(reader, value);
    for (guint i = 0; setters && opcodes && i < setters->len; i++)
        if (is_one_of(&reader->code->function->instructions[g_array_index(setters, size_t, i)],
                      opcodes))
            return true;
    return !opcodes && setters && setters->len > 1;
}

typedef enum { IS_LOAD = 1, FROM_LOAD = 2, FROM_THREAD = 4, FROM_OTHER = 8 } Ingredient;

// A bit for each thing that `value` is made from, beside constants and the kernel's parameters.
// `load` may be NULL.
static unsigned ingredients_of(const Reader *reader, const PtxOperand *value,
                               const CheckedAccess *load, int *steps_left) {
    const PtxFunction *function = reader->code->function;
    unsigned found = 0;
    if (value->kind == PTX_SPECIAL)
        return g_str_has_prefix(value->name, "%tid")    ? FROM_THREAD
               : g_str_has_prefix(value->name, "%ntid") ? 0
                                                        : FROM_OTHER;
    for (size_t i = 0; i < value->item_count; i++)
        found |= ingredients_of(reader, &value->items[i], load, steps_left);
    const GArray *setters = setters_of(reader, value);
    for (guint i = 0; setters && i < setters->len; i++) {
        const PtxInstruction *setter = &function->instructions[g_array_index(setters, size_t, i)];
        if (load && setter == load->instruction)
            found |= IS_LOAD;
        else if (instruction_has_address(setter) || --*steps_left < 0)
            found |= setter->space == PTX_PARAM && function->is_entry ? 0 : FROM_OTHER;
        else
            for (size_t j = 1; j < setter->operand_count; j++) {
                unsigned inner = ingredients_of(reader, &setter->operands[j], load, steps_left);
                found |= inner & IS_LOAD ? (inner ^ IS_LOAD) | FROM_LOAD : inner;
            }
    }
    return found;
}

// Accesses

static Scope scope_of(const PtxInstruction *instruction) {
    return ptx_has(instruction, "cta") ? SCOPE_BLOCK : SCOPE_DEVICE;
}

static void read_load(const Reader *reader, size_t index, unsigned uses, Role *role) {
    role->kind = role->is_atomic || (role->is_volatile && role->decides) ? ROLE_PEEK : ROLE_READ;
    role->needs_value = true;
    if (role->kind == ROLE_READ && (uses & ~(unsigned)USE_COMPUTED) == USE_COMPARED &&
        meet_again(reader, index, 1))
        role->kind = ROLE_TEST;
    if (instruction_is(role->instruction, "ld") && !(uses & ~(unsigned)USE_STORED))
        find_whole_value(reader, index, role);
}

static void read_store(const Reader *reader, size_t index, Role *role) {
    role->kind = role->is_atomic ? ROLE_UPDATE : ROLE_WRITE;
    role->gives_value = true;
    if (!instruction_is(role->instruction, "st"))
        return;
    const PtxOperand *value = &role->instruction->operands[1];
    role->may_be_merged = is_set_by(reader, value, NULL);
    const CheckedAccess *load = meet_again(reader, index, -1);
    role->writes_back = load;
    role->marks = load && load->loaded && uses_of(reader, load->loaded, 0) == USE_COMPARED;
    role->modifies =
        load && ingredients_of(reader, value, load, &(int){MOST_STEPS_BACK}) & FROM_LOAD;
    role->accumulates =
        role->modifies && is_set_by(reader, value, ANY_OF("add", "sub", "fma", "mad"));
    role->ignores_block = ingredients_of(reader, role->site->access.address, NULL,
                                         &(int){MOST_STEPS_BACK}) == FROM_THREAD;
}

static void read_access(const Reader *reader, size_t index, Role *role) {
    const PtxInstruction *instruction = role->instruction;
    const CheckedAccess *access = &role->site->access;
    unsigned uses = access->loaded ? uses_of(reader, access->loaded, DEEPEST_USE) : 0;
    role->base = base_of(reader, access);
    role->is_async = instruction_is(instruction, "cp");
    role->acquires = has_any(instruction, ANY_OF("acquire", "acq_rel"));
    role->releases = has_any(instruction, ANY_OF("release", "acq_rel"));
    role->is_atomic = access->kind == CHECK_ATOMIC || role->acquires || role->releases ||
                      ptx_has(instruction, "relaxed");
    role->is_volatile =
        !role->is_async && has_any(instruction, ANY_OF("volatile", "cg", "cv", "wt"));
    role->scope = scope_of(instruction);
    role->is_used = uses;
    role->decides = uses & USE_COMPARED;
    role->only_decides = uses == USE_COMPARED;
    role->span = (unsigned)access->bytes;
    if (access->is_mbarrier) {
        role->kind = ROLE_MBARRIER;
    } else if (access->kind == CHECK_READ) {
        read_load(reader, index, uses, role);
    } else if (access->kind == CHECK_WRITE) {
        read_store(reader, index, role);
    } else {
        role->is_swap = ptx_has(instruction, "cas");
        role->kind = role->is_swap ? ROLE_PEEK : ROLE_UPDATE;
        role->needs_value = role->is_used || !ptx_has(instruction, "exch");
        role->gives_value = true;
    }
}

// Other instructions

static bool is_arithmetic(const PtxInstruction *instruction) {
    return ptx_type_is_float(instruction->types[0]) && instruction->operand_count > 1 &&
           instruction->operand_count <= 4 &&
           (instruction_is(instruction, "cvt")
                ? ptx_type_is_float(instruction->types[1])
                : is_one_of(instruction, ANY_OF("add", "sub", "mul", "fma", "mad", "div", "rcp",
                                                "sqrt", "rsqrt", "lg2", "ex2", "sin", "cos", "tanh",
                                                "min", "max", "neg", "abs")));
}

uint64_t role_find_nan(const PtxInstruction *instruction) {
    uint64_t nan = instruction->types[0] == PTX_F64 ? UINT64_C(0xfff8000000000000) : INT32_MAX;
    for (size_t i = 1; ptx_type_is_float(instruction->types[0]) && i < instruction->operand_count;
         i++)
        if (instruction->operands[i].kind != PTX_REGISTER && instruction->operands[i].bits == nan)
            return nan;
    return 0;
}

// The maths library has no lines of its own, so one line of the caller's gets all of its code.
// That tells its NaN from the same constant in the user's source.
static bool is_refusal(const PtxFunction *function, const PtxInstruction *instruction) {
    const PtxLocation *here = instruction->location;
    if (!here || !is_one_of(instruction, ANY_OF("mov", "selp")) || !role_find_nan(instruction))
        return false;
    size_t index = (size_t)(instruction - function->instructions), on_line = 0;
    for (size_t i = index - MIN(index, LONGEST_MATHS); i < index; i++)
        on_line += function->instructions[i].location == here;
    return on_line >= SHORTEST_MATHS;
}

// False if it has no role.
static bool find_kind(const PtxFunction *function, const PtxInstruction *instruction,
                      RoleKind *kind) {
    if (instruction_is_meeting(instruction))
        *kind = ROLE_MEETING;
    else if (instruction_is_barrier(instruction))
        *kind = ptx_has(instruction, "cluster") ? ROLE_CLUSTER_BARRIER : ROLE_BARRIER;
    else if (is_one_of(instruction, ANY_OF("membar", "fence")) && !ptx_has(instruction, "proxy"))
        *kind = ROLE_FENCE;
    else if (is_arithmetic(instruction))
        *kind = ROLE_ARITHMETIC;
    else if (is_refusal(function, instruction))
        *kind = ROLE_REFUSAL;
    else if (is_one_of(instruction, ANY_OF("div", "rem")))
        *kind = ROLE_DIVISION;
    else if (instruction_is(instruction, "setp"))
        *kind = ROLE_COMPARISON;
    else
        return false;
    return *kind == ROLE_FENCE || *kind == ROLE_CLUSTER_BARRIER || instruction->operand_count;
}

static unsigned find_loop_end(const PtxFunction *function, unsigned position) {
    for (unsigned index = position; index < function->instruction_count; index++) {
        const PtxInstruction *later = &function->instructions[index];
        if (operands_jump_back(later->operands, later->operand_count, position - 1))
            position = index + 1;
    }
    return position;
}

bool role_is_named_barrier(const Role *role) {
    return role->instruction->operand_count > (ptx_has(role->instruction, "red") ? 3U : 1U);
}

// The whole

static void note_habits(Roles *roles, const Role *role) {
    bool orders = role->kind == ROLE_FENCE || role->kind == ROLE_CLUSTER_BARRIER ||
                  (role->releases && role->kind != ROLE_MBARRIER);
    if (role->loop_end && (!roles->first_loop_end || role->loop_end < roles->first_loop_end))
        roles->first_loop_end = role->loop_end;
    roles->has_arithmetic |= role->kind == ROLE_ARITHMETIC;
    roles->has_narrow_floats |= role->kind == ROLE_ARITHMETIC &&
                                role->instruction->types[0] != PTX_F32 &&
                                role->instruction->types[0] != PTX_F64;
    roles->signals |= orders || role->kind == ROLE_MBARRIER ||
                      (role->kind == ROLE_BARRIER && role_is_named_barrier(role));
    roles->signals_globally |= orders && role->scope == SCOPE_DEVICE;
    roles->signals_host |= orders && ptx_has(role->instruction, "sys");
    roles->polls |= role->decides && (role->is_atomic || role->is_volatile);
    roles->has_volatile_store |= role_writes(role) && role->site->sources &&
                                 (role->is_volatile || ptx_has(role->instruction, "sys"));
    roles->uses_atomic_results |= role->is_used && (role->is_atomic || role->kind == ROLE_PEEK);
    roles->has_own_lines |= role->own_line != NULL;
}

static void add(Reader *reader, size_t index, bool is_entry, Role role) {
    Roles *roles = reader->roles;
    const PtxLocation *outermost = role.instruction->location;
    while (outermost && outermost->inlined_at)
        outermost = outermost->inlined_at;
    role.number = roles->all->len;
    role.own_line = own_line_find(reader->places, role.instruction->location);
    role.position = is_entry ? (unsigned)index + 1 : 0;
    role.line = is_entry && outermost ? (unsigned)outermost->line : 0;
    if (role.kind == ROLE_BARRIER && is_entry)
        role.loop_end = find_loop_end(reader->code->function, role.position);
    if (!roles_find(roles, role.instruction))
        g_hash_table_insert(roles->first, (void *)role.instruction, GUINT_TO_POINTER(role.number));
    g_array_append_val(roles->all, role);
    note_habits(roles, &role);
}

static bool is_in_own_memory(const CheckSite *site) {
    return site->access.space == PTX_LOCAL || site->access.space == PTX_CONST;
}

static void read_instruction(Reader *reader, size_t index) {
    const PtxFunction *function = reader->code->function;
    const Step *step = &reader->code->steps[index];
    Role role = {.instruction = &function->instructions[index]};
    for (int i = 0; i < step->count; i++) {
        Role access = {.instruction = role.instruction, .site = &step->sites[i]};
        if (is_in_own_memory(access.site))
            continue;
        read_access(reader, index, &access);
        add(reader, index, function->is_entry, access);
    }
    if (step->count || !find_kind(function, role.instruction, &role.kind))
        return;
    role.scope = scope_of(role.instruction);
    add(reader, index, function->is_entry, role);
}

static void read_function(Roles *roles, const FunctionFacts *code, const json_t *places) {
    const PtxFunction *function = code->function;
    g_autofree GPtrArray **readers = g_new0(GPtrArray *, function->register_count);
    Reader reader = {roles, code, places, readers};
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        for (size_t j = instruction_target(instruction) != NULL; j < instruction->operand_count;
             j++)
            note_reads(&reader, instruction, &instruction->operands[j]);
    }
    for (size_t i = 0; i < function->instruction_count; i++)
        read_instruction(&reader, i);
    for (size_t i = 0; i < function->register_count; i++)
        g_clear_pointer(&readers[i], g_ptr_array_unref);
}

Roles *roles_new(const KernelFacts *facts) {
    Roles *roles = g_new(Roles, 1);
    *roles = (Roles){.all = g_array_new(false, true, sizeof(Role)),
                     .first = g_hash_table_new(NULL, NULL)};
    g_array_set_size(roles->all, 1);
    for (guint i = 0; i < facts->program.functions->len; i++)
        read_function(roles, &facts->functions[i], facts->program.places);
    roles->has_too_many = roles->all->len >> ROLE_BITS;
    return roles;
}

void roles_free(Roles *roles) {
    g_array_unref(roles->all);
    g_hash_table_unref(roles->first);
    g_free(roles);
}

const Role *roles_find(const Roles *roles, const PtxInstruction *instruction) {
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(roles->first, instruction));
    return number ? roles_at(roles, number) : NULL;
}

const Role *roles_next(const Roles *roles, const Role *role) {
    return role->number + 1 < roles->all->len && role[1].instruction == role->instruction ? role + 1
                                                                                          : NULL;
}
