#include "runtime/instrument/survey.h"

#include "runtime/instrument/instructions.h"

static bool add_once(GPtrArray *set, const void *member) {
    if (g_ptr_array_find(set, member, NULL))
        return false;
    g_ptr_array_add(set, (void *)member);
    return true;
}

const PtxOperand *survey_callee(const PtxInstruction *instruction) {
    if (!instruction_is(instruction, "call") || !instruction->operand_count)
        return NULL;
    bool has_results = instruction->operand_count > 1 && instruction->operands[0].kind == PTX_LIST;
    return &instruction->operands[has_results];
}

bool survey_calls(const PtxInstruction *instruction, const char *external) {
    const PtxOperand *callee = survey_callee(instruction);
    return callee && callee->function && !callee->function->has_body &&
           g_str_equal(callee->function->name, external);
}

bool survey_is_shared_state(const PtxVariable *variable) {
    return variable->space == PTX_GLOBAL && !variable->function && !variable->address_count &&
           variable->name[0] != '$' && !g_str_has_prefix(variable->name, "__unnamed");
}

static void reach_function(Survey *survey, const PtxFunction *function, bool is_pointed_at) {
    g_hash_table_add(survey->function_names, (char *)function->name);
    survey->traits.uses_function_pointers |= is_pointed_at;
    if (is_pointed_at && function->has_body && !function->is_entry)
        add_once(survey->pointed_at, function);
    if (function->has_body)
        add_once(survey->program.functions, function);
    else if (g_str_equal(function->name, "vprintf"))
        survey->traits.prints = true;
    else if (!g_str_equal(function->name, "__assertfail"))
        survey->traits.uses_heap = true;
}

static void reach_variable(Survey *survey, const PtxVariable *variable) {
    if (variable->space == PTX_PARAM || !add_once(survey->variables, variable))
        return;
    for (size_t i = 0; i < variable->address_count; i++) {
        if (variable->addresses[i].function)
            reach_function(survey, variable->addresses[i].function, true);
        else
            reach_variable(survey, variable->addresses[i].variable);
    }
}

static void reach_operand(Survey *survey, const PtxOperand *operand, bool is_callee) {
    if (operand->kind == PTX_VARIABLE)
        reach_variable(survey, operand->variable);
    if (operand->kind == PTX_FUNCTION) {
        g_hash_table_add(survey->function_names, (char *)operand->name);
        reach_function(survey, operand->function, !is_callee);
    }
    if (operand->kind == PTX_REGISTER && is_callee)
        survey->traits.uses_function_pointers = true;
    if (operand->kind == PTX_SPECIAL && g_str_has_prefix(operand->name, "%reserved_smem"))
        survey->has_other_shared = true;
    for (size_t i = 0; i < operand->item_count; i++)
        reach_operand(survey, &operand->items[i], false);
}

static void note_effects(TwinTraits *traits, const PtxInstruction *instruction) {
    static const char *const spare_global_memory[] = {
        "tex", "tld4", "txq", "suld", "suq", "ldmatrix", "stmatrix", "mbarrier", "ld", NULL};
    CheckedAccess accesses[CHECKED_ACCESSES_MAX];
    if (checked_accesses_of(instruction, accesses) >= 0)
        return;
    if (!traits->unchecked)
        traits->unchecked = instruction->spelling;
    bool only_arrives = ptx_has(instruction, "mbarrier") && ptx_has(instruction, "arrive");
    if (!only_arrives && !g_strv_contains(spare_global_memory, instruction->opcode))
        traits->writes_unchecked = true;
}

static bool needs_its_threads(const PtxInstruction *instruction) {
    bool is_barrier = instruction_is_barrier(instruction);
    if (!is_barrier)
        return ptx_has(instruction, "aligned") || instruction_is(instruction, "mbarrier");
    size_t operands_without_count = ptx_has(instruction, "red") ? 3 : 1;
    return instruction->operand_count > operands_without_count || ptx_has(instruction, "cluster");
}

static void survey_function(Survey *survey, const PtxFunction *function) {
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        const PtxOperand *callee = survey_callee(instruction);
        note_effects(&survey->traits, instruction);
        survey->may_leave_anywhere &= !survey->traits.unchecked && !needs_its_threads(instruction);
        for (size_t j = 0; j < instruction->operand_count; j++)
            reach_operand(survey, &instruction->operands[j], &instruction->operands[j] == callee);
    }
}

// Whether its declaration can move to module scope.
static bool stands_alone(const Survey *survey, const PtxVariable *variable) {
    for (guint i = 0; variable->function && i < survey->variables->len; i++) {
        const PtxVariable *other = survey->variables->pdata[i];
        if (other != variable && g_str_equal(other->name, variable->name))
            return false;
    }
    return true;
}

// In the order of their declarations, which decides where they lie.
static void list_shared(Survey *survey) {
    const PtxModule *module = survey->program.module;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        if (variable->space != PTX_SHARED || !g_ptr_array_find(survey->variables, variable, NULL))
            continue;
        if (stands_alone(survey, variable))
            g_ptr_array_add(survey->program.shared, (void *)variable);
        else
            survey->has_other_shared = true;
    }
}

Survey survey_kernel(const PtxModule *module, const PtxFunction *entry, json_t *places) {
    Survey survey = {
        .program = {module, entry, g_ptr_array_new(), g_ptr_array_new(), json_incref(places)},
        .variables = g_ptr_array_new(),
        .pointed_at = g_ptr_array_new(),
        .function_names = g_hash_table_new(g_str_hash, g_str_equal),
        .may_leave_anywhere = true};
    reach_function(&survey, entry, false);
    for (guint i = 0; i < survey.program.functions->len; i++)
        survey_function(&survey, survey.program.functions->pdata[i]);
    list_shared(&survey);
    return survey;
}

void survey_clear(Survey *survey) {
    g_ptr_array_unref(survey->program.functions);
    g_ptr_array_unref(survey->program.shared);
    json_decref(survey->program.places);
    g_ptr_array_unref(survey->variables);
    g_ptr_array_unref(survey->pointed_at);
    g_hash_table_unref(survey->function_names);
}
