#include "runtime/shared/twin/facts.h"

#include <string.h>

#include "runtime/shared/ptx/function_table.h"
#include "runtime/shared/twin/instructions.h"

// The maths library's own functions and tables.
#define LIBRARY_FUNCTION "__internal_"
#define LIBRARY_TABLE "__cudart_"

static bool add_once(GPtrArray *set, const void *member) {
    if (g_ptr_array_find(set, member, NULL))
        return false;
    g_ptr_array_add(set, (void *)member);
    return true;
}

static bool is_library_table(const PtxVariable *variable) {
    return variable && g_str_has_prefix(variable->name, LIBRARY_TABLE);
}

bool facts_is_state(const PtxVariable *variable) {
    return variable->space == PTX_GLOBAL && !variable->function && !variable->address_count &&
           variable->name[0] != '$' && !g_str_has_prefix(variable->name, "__unnamed") &&
           !is_library_table(variable);
}

bool facts_is_device_launch(const PtxFunction *external) {
    return strstr(external->name, "GetParameterBuffer") || strstr(external->name, "LaunchDevice");
}

static void note_gap(KernelFacts *facts, const char *subject, const char *rest) {
    g_autofree char *words = facts->gap ? NULL : g_strconcat(subject, rest, NULL);
    if (words)
        facts->gap = g_intern_string(words);
}

// What the kernel reaches

static void reach_external(KernelFacts *facts, const PtxFunction *function) {
    if (g_str_equal(function->name, "vprintf")) {
        facts->prints = true;
    } else if (g_str_equal(function->name, "malloc") || g_str_equal(function->name, "free")) {
        facts->uses_heap = true;
    } else if (!g_str_equal(function->name, "__assertfail")) {
        facts->written |= SOURCE_UNKNOWN;
        note_gap(facts, "launches from the device", " are not checked");
    }
}

static void reach_function(KernelFacts *facts, const PtxFunction *function) {
    g_hash_table_add(facts->function_names, (char *)function->name);
    if (!function->has_body)
        reach_external(facts, function);
    else if (!function->is_entry || function == facts->program.entry)
        add_once(facts->program.functions, function);
}

// Another kernel may have stored the address of any of them.
static void reach_pointed_at(KernelFacts *facts) {
    if (facts->pointed_at->len)
        return;
    g_ptr_array_extend_and_steal(facts->pointed_at, ptx_list_pointed_at(facts->program.module));
    for (guint i = 0; i < facts->pointed_at->len; i++)
        reach_function(facts, facts->pointed_at->pdata[i]);
}

static void reach_address_of(KernelFacts *facts, const PtxFunction *function) {
    reach_function(facts, function);
    if (function->has_body && !function->is_entry)
        reach_pointed_at(facts);
}

static void reach_variable(KernelFacts *facts, const PtxVariable *variable) {
    if (variable->space == PTX_PARAM || !add_once(facts->variables, variable))
        return;
    for (size_t i = 0; i < variable->address_count; i++) {
        if (variable->addresses[i].function)
            reach_address_of(facts, variable->addresses[i].function);
        else
            reach_variable(facts, variable->addresses[i].variable);
    }
}

static void reach_operand(KernelFacts *facts, const PtxOperand *operand, bool is_callee) {
    if (operand->kind == PTX_VARIABLE)
        reach_variable(facts, operand->variable);
    if (operand->kind == PTX_FUNCTION) {
        g_hash_table_add(facts->function_names, (char *)operand->name);
        (is_callee ? reach_function : reach_address_of)(facts, operand->function);
    }
    if (operand->kind == PTX_REGISTER && is_callee) {
        facts->written |= SOURCE_UNKNOWN; // The code may be another module's.
        reach_pointed_at(facts);
    }
    if (operand->kind == PTX_SPECIAL && g_str_has_prefix(operand->name, "%reserved_smem"))
        facts->has_other_shared = true;
    for (size_t i = 0; i < operand->item_count; i++)
        reach_operand(facts, &operand->items[i], false);
}

static void reach_body(KernelFacts *facts, const PtxFunction *function) {
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        const PtxOperand *callee = instruction_callee(instruction);
        facts->maps_cluster |= instruction_is(instruction, "mapa");
        for (size_t j = 0; j < instruction->operand_count; j++)
            reach_operand(facts, &instruction->operands[j], &instruction->operands[j] == callee);
    }
}

// Whether its declaration can move to module scope.
static bool stands_alone(const KernelFacts *facts, const PtxVariable *variable) {
    for (guint i = 0; variable->function && i < facts->variables->len; i++) {
        const PtxVariable *other = facts->variables->pdata[i];
        if (other != variable && g_str_equal(other->name, variable->name))
            return false;
    }
    return true;
}

// In the order of their declarations, which decides where they lie.
static void list_shared(KernelFacts *facts) {
    const PtxModule *module = facts->program.module;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        if (variable->space != PTX_SHARED || !g_ptr_array_find(facts->variables, variable, NULL))
            continue;
        if (stands_alone(facts, variable))
            g_ptr_array_add(facts->program.shared, (void *)variable);
        else
            facts->has_other_shared = true;
    }
}

// Its accesses

static SiteKind kind_of(PtxSpace space, Origin origin) {
    static const SiteKind by_space[] = {[PTX_GENERIC] = SITE_GENERIC,
                                        [PTX_GLOBAL] = SITE_GLOBAL,
                                        [PTX_SHARED] = SITE_BLOCK,
                                        [PTX_LOCAL] = SITE_ALIGNED,
                                        [PTX_CONST] = SITE_ALIGNED};
    const PtxVariable *variable = origin.variable;
    if (origin.kind == ORIGIN_DRIVER || (variable && variable->space == PTX_PARAM) ||
        is_library_table(variable))
        return SITE_TRUSTED;
    bool has_bounds = variable && (variable->bytes || variable->space == PTX_SHARED);
    return has_bounds && (space == variable->space || space == PTX_GENERIC) ? SITE_VARIABLE
                                                                            : by_space[space];
}

static CheckSite classify(const KernelFacts *facts, const FunctionFacts *code,
                          const CheckedAccess *access) {
    const PtxOperand *base = access->address->items;
    const GPtrArray *shared = facts->program.shared;
    CheckSite site = {.access = *access, .origin = origins_of(code->origins, base)};
    site.kind = g_str_has_prefix(code->function->name, LIBRARY_FUNCTION)
                    ? SITE_TRUSTED
                    : kind_of(access->space, site.origin);
    if (site.kind == SITE_BLOCK && !facts->has_other_shared && shared->len == 1) {
        const PtxVariable *only = shared->pdata[0];
        site.kind = SITE_VARIABLE;
        site.origin = (Origin){ORIGIN_VARIABLE, only, 0, only->bytes};
    }
    if (site.kind == SITE_VARIABLE)
        site.access.variable = site.origin.variable;
    if (site.kind == SITE_GLOBAL || site.kind == SITE_GENERIC)
        site.sources = pointers_sources_of(code->pointers, base);
    site.access.is_in_cluster |= facts->maps_cluster && access->space == PTX_GENERIC;
    site.map = access->map ? pointers_map_of(code->pointers, access->map) : -1;
    return site;
}

static bool is_same_array(Origin a, Origin b) {
    return a.variable && a.variable == b.variable && a.start == b.start;
}

// sinf and its kin reduce a large angle in a local array, which they fill from a table. Its indices
// are sound, but depend on the data in a way that would make every check follow the data too.
static void trust_library_arrays(FunctionFacts *code) {
    const PtxFunction *function = code->function;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxVariable *table =
            code->steps[i].count == 1 ? code->steps[i].sites->origin.variable : NULL;
        if (!table || !g_str_has_prefix(table->name, LIBRARY_TABLE "i2opi"))
            continue;
        size_t store = i + 1, end = code->flow.blocks[code->flow.block_of[i]].end;
        while (store < end && code->steps[store].count < 1)
            store++;
        if (store == end || function->instructions[store].space != PTX_LOCAL)
            continue;
        Origin array = code->steps[store].sites->origin;
        for (Step *step = code->steps; step < code->steps + function->instruction_count; step++)
            if (step->count == 1 && is_same_array(step->sites->origin, array))
                step->sites->kind = SITE_TRUSTED;
    }
}

static void note_step(KernelFacts *facts, const PtxInstruction *instruction, const Step *step) {
    if (step->count < 0)
        note_gap(facts, instruction->spelling, " is not checked");
    if (instruction_is(instruction, "wgmma"))
        note_gap(facts, "what wgmma reads in shared memory", " is not checked");
    if (step->count < 0 || instruction_is(instruction, "sust") ||
        instruction_is(instruction, "sured"))
        facts->written |= SOURCE_UNKNOWN;
    for (int i = 0; i < step->count; i++) {
        const CheckSite *site = &step->sites[i];
        facts->used |= site->sources | (site->map < 0 ? 0 : UINT64_C(1) << site->map);
        facts->read |= site->access.kind == CHECK_WRITE ? 0 : site->sources;
        facts->searches |= site->sources && source_set_only(site->sources) < 0;
        if (site->access.map && site->map < 0)
            note_gap(facts, "the box of a tensor map that is not a parameter", " is not checked");
        if (site->access.map && site->access.kind == CHECK_READ)
            facts->written |= site->map < 0 ? SOURCE_UNKNOWN : UINT64_C(1) << site->map;
        // The difference between two pointers can lead from one array into another.
        if (site->sources && site->access.kind != CHECK_READ)
            facts->written |=
                site->sources | (source_set_only(site->sources) < 0 ? SOURCE_UNKNOWN : 0);
    }
}

static void read_function(KernelFacts *facts, const PtxFunction *function, FunctionFacts *code) {
    *code =
        (FunctionFacts){function, origins_trace(function), pointers_trace(function, facts->sources),
                        flow_of(function), g_new0(Step, function->instruction_count)};
    for (size_t i = 0; i < function->instruction_count; i++) {
        CheckedAccess accesses[CHECKED_ACCESSES_MAX];
        Step *step = &code->steps[i];
        step->count = checked_accesses_of(&function->instructions[i], accesses);
        step->sites = g_new(CheckSite, MAX(step->count, 0));
        for (int j = 0; j < step->count; j++)
            step->sites[j] = classify(facts, code, &accesses[j]);
        note_step(facts, &function->instructions[i], step);
    }
    trust_library_arrays(code);
}

// Its habits

// The compiler gives an atomic a result even where the source ignores it, as a histogram's does.
static bool result_is_used(const PtxFunction *function, const PtxInstruction *instruction) {
    if (instruction->operands[0].kind != PTX_REGISTER)
        return true;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *other = &function->instructions[i];
        if (other != instruction &&
            operands_mention(other->operands, other->operand_count, instruction->operands[0].index))
            return true;
    }
    return false;
}

static void find_habits(KernelFacts *facts) {
    bool has_loop = false, listens = false, calls = false;
    unsigned accesses = 0;
    for (guint f = 0; f < facts->program.functions->len; f++) {
        const FunctionFacts *code = &facts->functions[f];
        for (size_t i = 0; i < code->function->instruction_count; i++) {
            const PtxInstruction *instruction = &code->function->instructions[i];
            const Step *step = &code->steps[i];
            has_loop |= operands_jump_back(instruction->operands, instruction->operand_count, i);
            calls |= instruction_is(instruction, "call") || instruction_fails(instruction);
            accesses += step->count != 0;
            listens =
                listens || instruction_is(instruction, "membar") ||
                (instruction_is(instruction, "fence") && ptx_has(instruction, "sys")) ||
                (step->count > 0 && step->sites->sources && instruction_reads_afresh(instruction) &&
                 result_is_used(code->function, instruction));
        }
    }
    facts->has_loop = has_loop;
    facts->may_wait = has_loop && listens;
    facts->only_stores = accesses <= 1 && !calls;
}

KernelFacts *facts_new(const PtxModule *module, const PtxFunction *entry, json_t *places) {
    KernelFacts *facts = g_new(KernelFacts, 1);
    *facts = (KernelFacts){
        .program = {module, entry, g_ptr_array_new(), g_ptr_array_new(), json_incref(places)},
        .variables = g_ptr_array_new(),
        .pointed_at = g_ptr_array_new(),
        .function_names = g_hash_table_new(g_str_hash, g_str_equal),
        .sources = g_array_new(false, false, sizeof(Source))};
    const GPtrArray *functions = facts->program.functions;
    reach_function(facts, entry);
    for (guint i = 0; i < functions->len; i++)
        reach_body(facts, functions->pdata[i]);
    list_shared(facts);
    facts->functions = g_new(FunctionFacts, functions->len);
    for (guint i = 0; i < functions->len; i++)
        read_function(facts, functions->pdata[i], &facts->functions[i]);
    find_habits(facts);
    return facts;
}

static void clear_function(FunctionFacts *code) {
    for (size_t i = 0; i < code->function->instruction_count; i++)
        g_free(code->steps[i].sites);
    g_free(code->steps);
    flow_clear(&code->flow);
    pointers_free(code->pointers);
    origins_free(code->origins);
}

void facts_free(KernelFacts *facts) {
    for (guint i = 0; i < facts->program.functions->len; i++)
        clear_function(&facts->functions[i]);
    g_free(facts->functions);
    g_ptr_array_unref(facts->program.functions);
    g_ptr_array_unref(facts->program.shared);
    json_decref(facts->program.places);
    g_ptr_array_unref(facts->variables);
    g_ptr_array_unref(facts->pointed_at);
    g_hash_table_unref(facts->function_names);
    g_array_unref(facts->sources);
    g_free(facts);
}
