#include "runtime/check/watch/roles.h"

#include "runtime/check/watch/values.h"
#include "runtime/shared/schema.h"
#include "runtime/shared/twin/instructions.h"

enum { DEEPEST_USE = 4, COPY_REACH_BYTES = 64 };
enum { SHORTEST_MATHS = 24, LONGEST_MATHS = 256 }; // In instructions.

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    Roles *roles;
    const FunctionFacts *code;
    const json_t *places;
    Values *values;
} Reader;

static bool has_any(const PtxInstruction *instruction, const char *const *modifiers) {
    return ptx_choice(instruction, modifiers) >= 0;
}

bool roles_spell_one_element(const Role *a, const Role *b) {
    return a->site->access.address->offset == b->site->access.address->offset &&
           values_are_alike(a->base, b->base);
}

// A struct is copied in pieces, of which some may be all padding. Such a piece is only stored
// again, and the same line loads its neighbours through the same pointer.
static void find_whole_value(const Reader *reader, size_t index, Role *role) {
    const CheckedAccess *load = &role->site->access;
    const PtxLocation *here = role->instruction->location;
    int64_t begin = 0, end = (int64_t)load->bytes, apart;
    for (int distance = -NEIGHBOUR_REACH; distance <= NEIGHBOUR_REACH; distance++) {
        const CheckedAccess *other = values_neighbour(reader->values, index, distance);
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

// Accesses

static Scope scope_of(const PtxInstruction *instruction) {
    return ptx_has(instruction, "cta") ? SCOPE_BLOCK : SCOPE_DEVICE;
}

static void read_load(const Reader *reader, size_t index, unsigned uses, Role *role) {
    role->kind = role->is_atomic || (role->is_volatile && role->decides) ? ROLE_PEEK : ROLE_READ;
    role->needs_value = true;
    if (role->kind == ROLE_READ && (uses & ~(unsigned)USE_COMPUTED) == USE_COMPARED &&
        values_meet_again(reader->values, index, 1))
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
    role->constant = values_stored_constant(reader->values, index);
    role->may_be_merged = values_is_set_by(reader->values, value, NULL);
    const CheckedAccess *load = values_meet_again(reader->values, index, -1);
    role->writes_back = load;
    role->marks =
        load && load->loaded && values_uses(reader->values, load->loaded, 0) == USE_COMPARED;
    role->modifies = load && values_ingredients(reader->values, value, load) & FROM_LOAD;
    role->accumulates = role->modifies &&
                        values_is_set_by(reader->values, value, ANY_OF("add", "sub", "fma", "mad"));
    role->ignores_block =
        values_ingredients(reader->values, role->site->access.address, NULL) == FROM_THREAD;
}

static void read_access(const Reader *reader, size_t index, Role *role) {
    const PtxInstruction *instruction = role->instruction;
    const CheckedAccess *access = &role->site->access;
    unsigned uses = access->loaded ? values_uses(reader->values, access->loaded, DEEPEST_USE) : 0;
    role->base = values_base(reader->values, access);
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
                : instruction_is_one_of(instruction,
                                        ANY_OF("add", "sub", "mul", "fma", "mad", "div", "rcp",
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
    if (!here || !instruction_is_one_of(instruction, ANY_OF("mov", "selp")) ||
        !role_find_nan(instruction))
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
    else if (instruction_is_one_of(instruction, ANY_OF("membar", "fence")) &&
             !ptx_has(instruction, "proxy"))
        *kind = ROLE_FENCE;
    else if (is_arithmetic(instruction))
        *kind = ROLE_ARITHMETIC;
    else if (is_refusal(function, instruction))
        *kind = ROLE_REFUSAL;
    else if (instruction_is_one_of(instruction, ANY_OF("div", "rem")))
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
    roles->has_volatile_store |= role->site && role_writes(role) && role->site->sources &&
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
    Reader reader = {roles, code, places, values_trace(code)};
    roles->is_unsteady |= values_read_clock(reader.values);
    for (size_t i = 0; i < function->instruction_count; i++)
        read_instruction(&reader, i);
    values_free(reader.values);
}

static void find_flags(Roles *roles) {
    const PtxOperand *constants[SOURCES_MAX + 1] = {0};
    SourceSet mixed = 0;
    ARRAY_EACH (const Role, role, roles->all) {
        for (SourceSet left = role_writes(role) ? role->site->sources : 0; left; left &= left - 1) {
            const PtxOperand **known = &constants[__builtin_ctzll(left)];
            if (!role->constant || (*known && (*known)->bits != role->constant->bits))
                mixed |= left & -left;
            *known = role->constant;
        }
    }
    ARRAY_EACH (Role, role, roles->all)
        role->marks |= role->constant && role->site->sources && !(role->site->sources & mixed);
}

Roles *roles_new(const KernelFacts *facts) {
    Roles *roles = g_new(Roles, 1);
    *roles = (Roles){.all = g_array_new(false, true, sizeof(Role)),
                     .first = g_hash_table_new(NULL, NULL)};
    g_array_set_size(roles->all, 1);
    for (guint i = 0; i < facts->program.functions->len; i++)
        read_function(roles, &facts->functions[i], facts->program.places);
    find_flags(roles);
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
