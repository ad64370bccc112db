#include "runtime/cpu/cpu_variables.h"

#include <string.h>

#include "runtime/cpu/interpreter/program.h"
#include "runtime/cpu/interpreter/regions.h"

enum { ALIGNMENT_BYTES = 256 };

static bool has_storage(const PtxVariable *variable) {
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && !variable->is_extern;
}

static size_t room_for(const PtxVariable *variable) {
    return has_storage(variable) ? (variable->bytes / ALIGNMENT_BYTES + 1) * ALIGNMENT_BYTES : 0;
}

static void initialise(const PtxVariable *variable, char *bytes, const uint64_t *addresses) {
    if (variable->initial)
        memcpy(bytes, variable->initial, variable->bytes);
    for (size_t i = 0; i < variable->address_count; i++) {
        const PtxInitialAddress *use = &variable->addresses[i];
        uint64_t address = use->variable ? addresses[use->variable->index]
                                         : program_function_address(use->function);
        address += (uint64_t)use->addend;
        if (use->byte < 0)
            memcpy(bytes + use->offset, &address, sizeof address);
        else
            bytes[use->offset] = (char)(address >> 8 * use->byte);
    }
}

uint64_t *cpu_variables_create(const PtxModule *module) {
    // The extra entry points at the storage, for a leak checker: regions know only an offset to it.
    g_autofree uint64_t *addresses = g_new0(uint64_t, module->variable_count + 1);
    size_t total = ALIGNMENT_BYTES;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        if (has_storage(variable) && !(addresses[i] = regions_hidden_address(variable->bytes)))
            return NULL;
        total += room_for(variable);
    }
    char *bytes = g_try_malloc0(total);
    if (!bytes)
        return NULL;
    addresses[module->variable_count] = (uint64_t)bytes;
    bytes += -(uintptr_t)bytes % ALIGNMENT_BYTES;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        if (!has_storage(variable))
            continue;
        initialise(variable, bytes, addresses);
        regions_add(
            (Region){addresses[i], addresses[i] + variable->bytes, (uint64_t)bytes - addresses[i]});
        bytes += room_for(variable);
    }
    return g_steal_pointer(&addresses);
}
