#include "runtime/cpu/interpreter/frames.h"

#include "runtime/cpu/interpreter/code.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/ptx/function_table.h"

enum { FRAME_ALIGNMENT = 64 };

#define UNUSED SIZE_MAX
#define USED (SIZE_MAX - 1)

typedef struct {
    const PtxModule *module;
    Frames *frames;
    GPtrArray *callees; // For each routine, an array of the routines that it calls.
    GPtrArray *pointed_at;
} Survey;

static void free_routine(void *routine) {
    g_array_unref(((Routine *)routine)->registers);
    g_free(routine);
}

static Routine *routine_for(Frames *frames, const PtxFunction *function) {
    Routine **routine = &frames->routine_of[function->index];
    if (!*routine) {
        *routine = g_new(Routine, 1);
        **routine =
            (Routine){function, .registers = g_array_new(FALSE, FALSE, sizeof(SavedRegister))};
        g_ptr_array_add(frames->routines, *routine);
    }
    return *routine;
}

static bool is_call(const PtxInstruction *instruction) {
    return g_str_equal(instruction->opcode, "call");
}

static void note_variables(Frames *frames, const PtxOperand *operands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (operands[i].kind == PTX_VARIABLE)
            frames->offsets[operands[i].variable->index] = USED;
        if (operands[i].kind == PTX_SPECIAL && g_str_has_prefix(operands[i].name, "%reserved_smem"))
            frames->uses_reserved_shared = true;
        note_variables(frames, operands[i].items, operands[i].item_count);
    }
}

static void note_call(Survey *survey, const PtxInstruction *call, GPtrArray *callees) {
    size_t position = call->operand_count > 1 && call->operands[0].kind == PTX_LIST;
    const PtxFunction *direct = call->operand_count ? call->operands[position].function : NULL;
    if (direct && direct->has_body && !direct->is_entry)
        g_ptr_array_add(callees, routine_for(survey->frames, direct));
    if (direct)
        return;
    if (!survey->pointed_at)
        survey->pointed_at = ptx_list_pointed_at(survey->module);
    for (guint i = 0; i < survey->pointed_at->len; i++) {
        Routine *routine = routine_for(survey->frames, survey->pointed_at->pdata[i]);
        if (!routine->address)
            routine->address = frames_function_address(routine->function);
        g_ptr_array_add(callees, routine);
    }
}

static void survey_routine(Survey *survey, const PtxFunction *function) {
    GPtrArray *callees = g_ptr_array_new();
    g_ptr_array_add(survey->callees, callees);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        note_variables(survey->frames, instruction->operands, instruction->operand_count);
        if (is_call(instruction))
            note_call(survey, instruction, callees);
    }
}

static bool calls_itself(const Survey *survey, const Routine *routine) {
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(reached, (void *)routine);
    for (guint i = 0, position = 0; i < reached->len; i++) {
        g_ptr_array_find(survey->frames->routines, reached->pdata[i], &position);
        const GPtrArray *callees = survey->callees->pdata[position];
        for (guint j = 0; j < callees->len; j++)
            if (g_hash_table_add(seen, callees->pdata[j]))
                g_ptr_array_add(reached, callees->pdata[j]);
    }
    return g_hash_table_contains(seen, routine);
}

static void place(Frames *frames, const PtxVariable *variable, size_t *end) {
    frames->offsets[variable->index] = round_up(*end, MAX(variable->alignment, 1));
    *end = frames->offsets[variable->index] + variable->bytes;
}

static void place_variables(Frames *frames, const PtxModule *module, const PtxFunction *entry) {
    for (size_t i = 0; i < entry->parameter_count; i++)
        place(frames, entry->parameters[i], &frames->parameter_bytes);
    size_t dynamic_alignment = SHARED_ALIGNMENT;
    for (size_t i = 0; i < module->variable_count; i++) {
        const PtxVariable *variable = module->variables[i];
        Routine *owner = variable->function ? frames->routine_of[variable->function->index] : NULL;
        if (variable->space == PTX_SHARED && variable->bytes == 0)
            dynamic_alignment = MAX(dynamic_alignment, variable->alignment);
        else if (variable->space == PTX_SHARED && frames->offsets[i] == USED)
            place(frames, variable, &frames->shared_bytes);
        else if (owner && frames->offsets[i] >= USED &&
                 (variable->space == PTX_LOCAL || variable->space == PTX_PARAM))
            place(frames, variable, &owner->frame_bytes);
    }
    frames->dynamic_shared_offset = round_up(frames->shared_bytes, dynamic_alignment);
    for (size_t i = 0; i < module->variable_count; i++)
        if (module->variables[i]->space == PTX_SHARED && module->variables[i]->bytes == 0)
            frames->offsets[i] = frames->dynamic_shared_offset;
}

Frames frames_lay_out(const PtxModule *module, const PtxFunction *entry) {
    Frames frames = {.routines = g_ptr_array_new_with_free_func(free_routine),
                     .routine_of = g_new0(Routine *, module->function_count),
                     .offsets = g_new(size_t, module->variable_count + 1)};
    for (size_t i = 0; i < module->variable_count; i++)
        frames.offsets[i] = UNUSED;
    g_autoptr(GPtrArray) callees =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    Survey survey = {module, &frames, callees, NULL};
    routine_for(&frames, entry);
    for (guint i = 0; i < frames.routines->len; i++)
        survey_routine(&survey, ((Routine *)frames.routines->pdata[i])->function);
    g_clear_pointer(&survey.pointed_at, g_ptr_array_unref);

    place_variables(&frames, module, entry);
    for (guint i = 0; i < frames.routines->len; i++) {
        Routine *routine = frames.routines->pdata[i];
        if (frames.routines->len > 1) // No frame is empty, so that endless recursion runs out.
            routine->frame_bytes = round_up(routine->frame_bytes + 1, FRAME_ALIGNMENT);
        routine->is_reentrant = calls_itself(&survey, routine);
        frames.recurses |= routine->is_reentrant;
        frames.local_bytes += routine->frame_bytes;
    }
    return frames;
}

void frames_clear(Frames *frames) {
    g_ptr_array_unref(frames->routines);
    g_free(frames->routine_of);
    g_free(frames->offsets);
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

// A digest of the code, so that a pointer stored by one cell finds the same function in another
// cell's module, and never an edited one.
uint64_t frames_function_address(const PtxFunction *function) {
    uint64_t hash = g_str_hash(function->name);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        hash = mix(hash, g_str_hash(instruction->spelling));
        for (size_t j = 0; j < instruction->operand_count; j++) {
            const PtxOperand *operand = &instruction->operands[j];
            hash = mix(hash, operand->bits + (uint64_t)operand->offset + (uint64_t)operand->index);
        }
    }
    return FUNCTION_WINDOW + (hash >> 28 << 4);
}
