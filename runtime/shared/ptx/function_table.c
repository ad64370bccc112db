#include "runtime/shared/ptx/function_table.h"

static void note(GPtrArray *found, const PtxFunction *function) {
    if (function && function->has_body && !function->is_entry &&
        !g_ptr_array_find(found, function, NULL))
        g_ptr_array_add(found, (void *)function);
}

GPtrArray *ptx_list_pointed_at(const PtxModule *module) {
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < module->variable_count; i++)
        for (size_t j = 0; j < module->variables[i]->address_count; j++)
            note(found, module->variables[i]->addresses[j].function);
    for (size_t i = 0; i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        for (size_t j = 0; j < function->instruction_count; j++) {
            const PtxInstruction *instruction = &function->instructions[j];
            if (instruction->operand_count > 1 && !g_str_equal(instruction->opcode, "call"))
                note(found, instruction->operands[1].function);
        }
    }
    return found;
}

char *ptx_add_function_table(const PtxModule *module) {
    g_autoptr(GPtrArray) functions = ptx_list_pointed_at(module);
    if (!functions->len)
        return NULL;
    GString *text = g_string_new(module->text);
    g_string_append_printf(
        text, "\n.visible .global .align 8 .u64 " PTX_FUNCTION_TABLE "[%u] = ", functions->len);
    for (guint i = 0; i < functions->len; i++)
        g_string_append_printf(text, "%c%s", i ? ',' : '{',
                               ((const PtxFunction *)functions->pdata[i])->name);
    return g_string_free(g_string_append(text, "};\n"), false);
}
