// Marking starts from the tests, and goes back through registers, parameters and the branches that
// decide whether an instruction runs. A kept load keeps every store that it may see. Once threads
// can hear from each other in that way, all that orders them is kept too.
#include "runtime/shared/twin/slice.h"

#include <string.h>

#include "runtime/shared/twin/instructions.h"

typedef struct {
    const FunctionFacts *code;
    Fate *fates;
    bool *needs_register, *runs; // The second is by block.
    bool **leading_to;           // By block, as flow_leading_to gives it; NULL until it is asked.
    bool is_called;
} Marks;

typedef struct {
    Marks *marks;
    size_t index;
} Place;

typedef struct {
    Slice *slice;
    const KernelFacts *facts;
    Marks *marks; // By function.
    guint function_count;
    GArray *pending;        // Of Place: kept, and yet to be followed.
    GArray *stores, *calls; // Of Place: all that the kernel has.
    GArray *orderings;      // The same.
    GHashTable *parameters; // Those that are needed.
    GHashTable *families;   // The opcodes whose instructions are all kept.
    bool is_ordered, listens;
} Slicer;

static const PtxInstruction *instruction_at(Place place) {
    return &place.marks->code->function->instructions[place.index];
}

static const Step *step_at(Place place) {
    return &place.marks->code->steps[place.index];
}

static Place place_in(const GArray *places, guint index) {
    return g_array_index(places, Place, index);
}

// Classes of instruction

static bool is_drivers(Place place) {
    return step_at(place)->count > 0 && step_at(place)->sites->origin.kind == ORIGIN_DRIVER;
}

static bool is_ordering(Place place) {
    static const char *const opcodes[] = {"bar", "barrier", "membar", "fence", "mbarrier", NULL};
    const PtxInstruction *instruction = instruction_at(place);
    const Step *step = step_at(place);
    return instruction_is_one_of(instruction, opcodes) || is_drivers(place) ||
           (step->count > 0 && step->sites[step->count - 1].access.is_mbarrier) ||
           (instruction_is(instruction, "cp") && !instruction_has_address(instruction));
}

// Lanes meet at these, and not always at the same one.
static bool is_collective(const PtxInstruction *instruction) {
    static const char *const opcodes[] = {"shfl", "vote", "match", "redux", "elect", "wgmma", NULL};
    return instruction_is_one_of(instruction, opcodes);
}

static bool reads_texture(const PtxInstruction *instruction) {
    static const char *const opcodes[] = {"tex", "tld4", "txq", "suld", "suq", NULL};
    return instruction_is_one_of(instruction, opcodes);
}

// Its global side has no address that could be moved to a copy, so it never runs.
static bool stores_tensor(const Step *step) {
    return step->count > 0 && step->sites->access.map && step->sites->access.kind == CHECK_READ;
}

static bool waits_for_mbarrier(const PtxInstruction *instruction) {
    return instruction_is(instruction, "mbarrier") &&
           (ptx_has(instruction, "try_wait") || ptx_has(instruction, "test_wait"));
}

// Such a pipeline counts on the kernel's own pace. In a twin, a block could end while another still
// signals it, which is a fault.
static bool signals_other_block(const PtxInstruction *instruction) {
    return ptx_has(instruction, "multicast::cluster") ||
           (instruction_is(instruction, "mbarrier") && ptx_has(instruction, "shared::cluster"));
}

static bool is_unsteady(const char *special) {
    static const char *const prefixes[] = {"%clock", "%globaltimer", "%smid", "%warpid", "%gridid"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(special, prefixes[i]))
            return true;
    return false;
}

// Marking

static void keep(Slicer *slicer, Place place) {
    Fate *fate = &place.marks->fates[place.index];
    bool is_assumed = !slicer->is_ordered && waits_for_mbarrier(instruction_at(place));
    if (*fate == FATE_KEPT || (*fate == FATE_ASSUMED && is_assumed))
        return;
    *fate = is_assumed ? FATE_ASSUMED : FATE_KEPT;
    g_array_append_val(slicer->pending, place);
}

static bool may_call(const Slicer *slicer, const PtxInstruction *call, const PtxFunction *callee) {
    const PtxOperand *target = instruction_callee(call);
    return target->function ? target->function == callee
                            : g_ptr_array_find(slicer->facts->pointed_at, callee, NULL);
}

// Keeps what decides whether the instruction at `place` is reached.
static void need_arrival(Slicer *slicer, Place place) {
    Marks *marks = place.marks;
    const Flow *flow = &marks->code->flow;
    unsigned block = flow->block_of[place.index];
    if (marks->runs[block])
        return;
    marks->runs[block] = true;
    const GArray *deciders = flow->blocks[block].deciders;
    for (guint i = 0; i < deciders->len; i++)
        keep(slicer, (Place){marks, flow->blocks[g_array_index(deciders, unsigned, i)].end - 1});
    for (guint i = 0; !marks->is_called && i < slicer->calls->len; i++)
        if (may_call(slicer, instruction_at(place_in(slicer->calls, i)), marks->code->function))
            keep(slicer, place_in(slicer->calls, i));
    marks->is_called = true;
}

static const PtxOperand *arguments_of(const PtxInstruction *call) {
    static const PtxOperand none = {.kind = PTX_LIST};
    const PtxOperand *after = instruction_callee(call) + 1;
    return after < call->operands + call->operand_count && after->kind == PTX_LIST ? after : &none;
}

static void need(Slicer *slicer, Marks *marks, const PtxOperand *operand);

static void need_variable(Slicer *slicer, Marks *marks, const PtxVariable *variable) {
    need(slicer, marks, &(PtxOperand){PTX_VARIABLE, .variable = variable});
}

static void need_formal(Slicer *slicer, const PtxFunction *function, size_t position) {
    if (function == slicer->facts->program.entry)
        memset(slicer->slice->uses_byte[position], true, function->parameters[position]->bytes);
    for (guint i = 0; i < slicer->calls->len; i++) {
        Place call = place_in(slicer->calls, i);
        const PtxOperand *arguments = arguments_of(instruction_at(call));
        if (may_call(slicer, instruction_at(call), function) && position < arguments->item_count)
            need(slicer, call.marks, &arguments->items[position]);
    }
}

static void need_result(Slicer *slicer, Place call) {
    keep(slicer, call);
    for (Marks *callee = slicer->marks; callee < slicer->marks + slicer->function_count; callee++) {
        const PtxFunction *function = callee->code->function;
        for (size_t i = 0; i < function->result_count; i++)
            if (may_call(slicer, instruction_at(call), function))
                need_variable(slicer, callee, function->results[i]);
    }
}

// A variable in .param space: a function's parameter or result, or what a call passes for one.
static void need_parameter(Slicer *slicer, Marks *marks, const PtxVariable *variable) {
    const PtxFunction *function = marks->code->function;
    for (size_t i = 0; i < function->parameter_count; i++)
        if (function->parameters[i] == variable)
            need_formal(slicer, function, i);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        const PtxOperand *first = instruction->operand_count ? instruction->operands : NULL;
        if (!first || !first->item_count || first->items->variable != variable)
            continue;
        if (instruction_passes_argument(instruction))
            keep(slicer, (Place){marks, i});
        else if (instruction_callee(instruction))
            need_result(slicer, (Place){marks, i});
    }
}

// Accepts NULL.
static void need(Slicer *slicer, Marks *marks, const PtxOperand *operand) {
    if (!operand)
        return;
    for (size_t i = 0; i < operand->item_count; i++)
        need(slicer, marks, &operand->items[i]);
    if (operand->kind == PTX_SPECIAL)
        slicer->slice->is_unsteady |= operand->name && is_unsteady(operand->name);
    if (operand->kind == PTX_VARIABLE && operand->variable->space == PTX_PARAM &&
        g_hash_table_add(slicer->parameters, (void *)operand->variable))
        need_parameter(slicer, marks, operand->variable);
    if (operand->kind != PTX_REGISTER || marks->needs_register[operand->index])
        return;
    marks->needs_register[operand->index] = true;
    const GArray *setters = pointers_setters_of(marks->code->pointers, operand->index);
    for (guint i = 0; setters && i < setters->len; i++) {
        Place setter = {marks, g_array_index(setters, size_t, i)};
        if (instruction_is(instruction_at(setter), "atom")) // It may have been kept as a store.
            marks->fates[setter.index] = FATE_DROPPED;
        keep(slicer, setter);
    }
}

static void keep_all(Slicer *slicer, const char *opcode) {
    if (!g_hash_table_add(slicer->families, (char *)opcode))
        return;
    for (Marks *marks = slicer->marks; marks < slicer->marks + slicer->function_count; marks++)
        for (size_t i = 0; i < marks->code->function->instruction_count; i++)
            if (instruction_is(&marks->code->function->instructions[i], opcode))
                keep(slicer, (Place){marks, i});
}

static void keep_order(Slicer *slicer) {
    if (slicer->is_ordered)
        return;
    slicer->is_ordered = true;
    for (guint i = 0; i < slicer->orderings->len; i++)
        keep(slicer, place_in(slicer->orderings, i));
}

// Memory

// PTX_GENERIC if it may be in any.
static PtxSpace space_of(const CheckSite *site) {
    if (site->kind == SITE_VARIABLE || (site->kind == SITE_TRUSTED && site->origin.variable))
        return site->origin.variable->space;
    if (site->access.space != PTX_GENERIC)
        return site->access.space;
    if (site->kind == SITE_TRUSTED)
        return PTX_LOCAL;
    return site->sources & SOURCE_UNKNOWN ? PTX_GENERIC : PTX_GLOBAL;
}

// Dynamic shared arrays are names for the same memory.
static bool are_apart(const CheckSite *a, const CheckSite *b) {
    Origin first = a->origin, second = b->origin;
    if (!first.variable || !second.variable || (!first.bytes && !second.bytes))
        return false;
    return first.variable != second.variable || first.start + first.bytes <= second.start ||
           second.start + second.bytes <= first.start;
}

// Through anything but an allocation: shared or local memory, or a variable of the module's.
static bool may_meet_nearby(const CheckSite *load, const CheckSite *store) {
    PtxSpace from = space_of(load), to = space_of(store);
    if (from == PTX_CONST || from == PTX_PARAM ||
        (from == PTX_GLOBAL && load->kind != SITE_VARIABLE) || (to == PTX_GLOBAL && store->sources))
        return false;
    return (from == to || from == PTX_GENERIC || to == PTX_GENERIC) && !are_apart(load, store);
}

static bool may_meet_in_array(const Slicer *slicer, SourceSet load, SourceSet store) {
    SourceSet aliased = slicer->slice->aliased;
    return load && store &&
           (load & store || (load | store) & SOURCE_UNKNOWN || (load & aliased && store & aliased));
}

// Whether a thread can come to `later` after `earlier`. Calls are not followed.
static bool may_precede(Place earlier, Place later) {
    Marks *marks = later.marks;
    const Flow *flow = &marks->code->flow;
    if (earlier.marks != marks || !marks->code->function->is_entry)
        return true;
    unsigned from = flow->block_of[earlier.index], to = flow->block_of[later.index];
    if (!marks->leading_to[to])
        marks->leading_to[to] = flow_leading_to(flow, to);
    return (from == to && earlier.index < later.index) || marks->leading_to[to][from];
}

// Any other load could see another thread's store only in a race, which it may as well win.
static bool hears_other_threads(const Slicer *slicer, Place load) {
    bool hears = instruction_reads_afresh(instruction_at(load));
    for (guint i = 0; !hears && i < slicer->orderings->len; i++)
        hears = may_precede(place_in(slicer->orderings, i), load);
    return hears;
}

static void keep_feeding_stores(Slicer *slicer, Place place, const CheckSite *load) {
    bool hears = load->sources && hears_other_threads(slicer, place);
    for (guint i = 0; i < slicer->stores->len; i++) {
        Place other = place_in(slicer->stores, i);
        const CheckSite *store = step_at(other)->sites;
        bool is_in_array = may_meet_in_array(slicer, load->sources, store->sources) &&
                           (hears || may_precede(other, place));
        if (!is_in_array && !may_meet_nearby(load, store))
            continue;
        keep(slicer, other);
        slicer->slice->fed |= is_in_array ? load->sources : 0;
        slicer->slice->feeding |= is_in_array ? store->sources : 0;
        if (space_of(load) != PTX_LOCAL && space_of(store) != PTX_LOCAL)
            keep_order(slicer);
    }
}

static void note_variables_read(Slicer *slicer, const CheckSite *load) {
    Slice *slice = slicer->slice;
    const GPtrArray *variables = slicer->facts->variables;
    PtxSpace space = space_of(load);
    for (guint i = 0; i < variables->len; i++) {
        const PtxVariable *variable = variables->pdata[i];
        bool is_read = load->origin.variable ? load->origin.variable == variable
                                             : space == variable->space || space == PTX_GENERIC;
        if (!is_read || (space == PTX_GLOBAL && load->sources && load->sources < SOURCE_UNKNOWN) ||
            (variable->space != PTX_CONST && !facts_is_state(variable)) ||
            g_ptr_array_find(slice->variables, variable, NULL))
            continue;
        g_ptr_array_add(slice->variables, (void *)variable);
        slice->is_unsteady |= variable->space != PTX_CONST;
    }
}

static void follow_access(Slicer *slicer, Place place, const CheckSite *site) {
    Slice *slice = slicer->slice;
    const PtxInstruction *instruction = instruction_at(place);
    if (site->access.is_mbarrier || site->origin.kind == ORIGIN_DRIVER)
        return;
    slice->stores_globally |= site->sources && site->access.kind != CHECK_READ;
    bool gives_result = site->access.kind == CHECK_ATOMIC && site->access.loaded &&
                        (site->access.loaded->kind != PTX_REGISTER ||
                         place.marks->needs_register[site->access.loaded->index]);
    if (site->access.kind != CHECK_READ && !gives_result)
        return;
    // The difference between two pointers can lead from one array into another.
    slice->reads |= site->sources;
    slice->is_unsteady |= site->sources && source_set_only(site->sources) < 0;
    slicer->listens |= site->sources && instruction_reads_afresh(instruction);
    note_variables_read(slicer, site);
    keep_feeding_stores(slicer, place, site);
}

// For what reads a space with no address of its own.
static void follow_reader_of(Slicer *slicer, Place place, PtxSpace space) {
    keep_feeding_stores(slicer, place, &(CheckSite){.kind = SITE_ALIGNED, .access.space = space});
}

static void follow_call(Slicer *slicer, Place place) {
    const PtxInstruction *call = instruction_at(place);
    const PtxOperand *callee = instruction_callee(call), *arguments = arguments_of(call);
    bool is_external = callee->function && !callee->function->has_body;
    bool prints = instruction_calls(call, "vprintf") && slicer->slice->kind == SLICE_WHOLE;
    bool allocates = instruction_calls(call, "malloc");
    need(slicer, place.marks, callee);
    for (size_t i = 0; i < arguments->item_count; i++)
        if (prints || allocates || arguments->items[i].kind == PTX_REGISTER)
            need(slicer, place.marks, &arguments->items[i]);
    if (prints)
        follow_reader_of(slicer, place, PTX_LOCAL);
    slicer->slice->allocates |= allocates;
    slicer->slice->has_calls |= !is_external || allocates;
    slicer->slice->calls_pointers |= !callee->function;
}

// True if it is a load of the kernel's own parameters, at a known place.
static bool follow_parameter_load(Slicer *slicer, Place place) {
    const PtxInstruction *load = instruction_at(place);
    Source source;
    if (!instruction_is(load, "ld") || load->operand_count < 2 ||
        !pointers_find_parameter(place.marks->code->pointers, &load->operands[1], &source) ||
        load->operands[1].items->kind != PTX_VARIABLE)
        return false;
    size_t room = slicer->facts->program.entry->parameters[source.parameter]->bytes - source.at;
    size_t bytes = ptx_type_bytes(load->types[0]) * ptx_vector_length(load);
    memset(slicer->slice->uses_byte[source.parameter] + source.at, true, MIN(bytes, room));
    return true;
}

// The carry flag comes from the nearest instruction that sets it.
static void keep_carry(Slicer *slicer, Place place) {
    while (place.index-- > 0)
        if (ptx_has(instruction_at(place), "cc")) {
            keep(slicer, place);
            return;
        }
}

static bool is_opaque_to_proof(Place place) {
    const PtxInstruction *instruction = instruction_at(place);
    Source source;
    if (instruction_has_address(instruction))
        return instruction->operand_count < 2 ||
               !pointers_find_parameter(place.marks->code->pointers, &instruction->operands[1],
                                        &source);
    return is_collective(instruction) || instruction_is_barrier(instruction) ||
           ptx_type_is_float(instruction->types[0]) || ptx_type_is_float(instruction->types[1]);
}

static void follow(Slicer *slicer, Place place) {
    static const char *const carriers[] = {"addc", "subc", "madc", NULL};
    const PtxInstruction *instruction = instruction_at(place);
    const Step *step = step_at(place);
    need_arrival(slicer, place);
    need(slicer, place.marks, instruction->guard);
    if (place.marks->fates[place.index] == FATE_ASSUMED || follow_parameter_load(slicer, place) ||
        (slicer->slice->kind == SLICE_BOUNDS && is_opaque_to_proof(place)))
        return;
    if (instruction_callee(instruction)) {
        follow_call(slicer, place);
        return;
    }
    for (size_t i = instruction_target(instruction) != NULL; i < instruction->operand_count; i++)
        need(slicer, place.marks, &instruction->operands[i]);
    if (instruction_is_one_of(instruction, carriers))
        keep_carry(slicer, place);
    if (slicer->slice->kind == SLICE_BOUNDS)
        return;
    for (int i = 0; i < step->count; i++)
        follow_access(slicer, place, &step->sites[i]);
    if (is_ordering(place))
        keep_order(slicer);
    if (is_collective(instruction))
        keep_all(slicer, instruction->opcode);
    if (instruction_is(instruction, "wgmma"))
        follow_reader_of(slicer, place, PTX_SHARED);
    if (signals_other_block(instruction))
        slicer->slice->obstacle = "its addresses depend on a pipeline that the check cannot repeat";
    slicer->slice->is_unsteady |= reads_texture(instruction);
    if (step->count < 0 ||
        (instruction_is(instruction, "suld") && slicer->facts->written & SOURCE_UNKNOWN))
        slicer->slice->obstacle = "its addresses depend on memory that the check cannot follow";
}

// Where marking starts

static void need_test(Slicer *slicer, Place place, const CheckSite *site) {
    const PtxOperand *operands[] = {instruction_at(place)->guard, site->access.address,
                                    site->access.byte_count, site->access.stride};
    need_arrival(slicer, place);
    for (size_t i = 0; i < G_N_ELEMENTS(operands); i++)
        need(slicer, place.marks, operands[i]);
    if (site->map >= 0) {
        Source map = g_array_index(slicer->facts->sources, Source, site->map);
        need_variable(slicer, place.marks, slicer->facts->program.entry->parameters[map.parameter]);
    }
}

static bool is_kept_whole(Place place) {
    const PtxInstruction *instruction = instruction_at(place);
    return (step_at(place)->count > 0 && !stores_tensor(step_at(place))) || is_ordering(place) ||
           flow_is_jump(instruction) || is_collective(instruction) ||
           instruction_calls(instruction, "vprintf");
}

static void start_from(Slicer *slicer, Place place) {
    const PtxInstruction *instruction = instruction_at(place);
    const PtxOperand *callee = instruction_callee(instruction);
    const Step *step = step_at(place);
    for (int i = 0; i < step->count; i++)
        if (step->sites[i].kind != SITE_TRUSTED)
            need_test(slicer, place, &step->sites[i]);
    if (instruction_fails(instruction) ||
        (slicer->slice->kind == SLICE_SCREEN && instruction_synchronises(instruction))) {
        need_arrival(slicer, place);
        need(slicer, place.marks, instruction->guard);
    }
    bool leaves_caller =
        instruction_is(instruction, "exit") && !place.marks->code->function->is_entry;
    if (leaves_caller || (callee && !callee->function) ||
        (slicer->slice->kind == SLICE_WHOLE && is_kept_whole(place)))
        keep(slicer, place);
}

static bool uses_device_runtime(const PtxInstruction *call) {
    static const char *const harmless[] = {"vprintf", "__assertfail", "malloc", "free", NULL};
    const PtxFunction *function = instruction_callee(call)->function;
    return function && !function->has_body && !g_strv_contains(harmless, function->name) &&
           !facts_is_device_launch(function);
}

static void list_places(Slicer *slicer, Marks *marks) {
    for (Place place = {marks, 0}; place.index < marks->code->function->instruction_count;
         place.index++) {
        const Step *step = step_at(place);
        if (instruction_callee(instruction_at(place))) {
            g_array_append_val(slicer->calls, place);
            if (uses_device_runtime(instruction_at(place)))
                slicer->slice->obstacle = "it calls the runtime from the device";
        }
        if (is_ordering(place))
            g_array_append_val(slicer->orderings, place);
        else if (step->count > 0 && step->sites->access.kind != CHECK_READ)
            g_array_append_val(slicer->stores, place);
        if (is_ordering(place) && step->count > 1) // A copy that tells an mbarrier.
            g_array_append_val(slicer->stores, place);
    }
}

// The end

// Whether `marks` can come to call a function that is on the way to it, in `path`.
static bool recurses(const Slicer *slicer, const Marks *marks, char *path) {
    enum { UNSEEN, ON_PATH, DONE };
    char *state = &path[marks - slicer->marks];
    if (*state != UNSEEN)
        return *state == ON_PATH;
    *state = ON_PATH;
    for (guint i = 0; i < slicer->calls->len; i++) {
        Place call = place_in(slicer->calls, i);
        for (guint j = 0; call.marks == marks && j < slicer->function_count; j++)
            if (marks->fates[call.index] &&
                may_call(slicer, instruction_at(call), slicer->marks[j].code->function) &&
                recurses(slicer, &slicer->marks[j], path))
                return true;
    }
    *state = DONE;
    return false;
}

static bool has_loop(const Marks *marks) {
    const PtxFunction *function = marks->code->function;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        if (marks->runs[marks->code->flow.block_of[i]] &&
            operands_jump_back(instruction->operands, instruction->operand_count, i))
            return true;
    }
    return false;
}

static Marks marks_new(const FunctionFacts *code) {
    return (Marks){code,
                   g_new0(Fate, code->function->instruction_count),
                   g_new0(bool, code->function->register_count),
                   g_new0(bool, code->flow.count),
                   g_new0(bool *, code->flow.count),
                   false};
}

static void marks_clear(Marks *marks) {
    for (unsigned i = 0; i < marks->code->flow.count; i++)
        g_free(marks->leading_to[i]);
    g_free(marks->leading_to);
    g_free(marks->needs_register);
    g_free(marks->runs);
}

static void mark(Slicer *slicer) {
    Marks *end = slicer->marks + slicer->function_count;
    for (Marks *marks = slicer->marks; marks < end; marks++)
        list_places(slicer, marks);
    for (Marks *marks = slicer->marks; marks < end; marks++)
        for (size_t i = 0; i < marks->code->function->instruction_count; i++)
            start_from(slicer, (Place){marks, i});
    while (slicer->pending->len) {
        Place place = place_in(slicer->pending, slicer->pending->len - 1);
        g_array_set_size(slicer->pending, slicer->pending->len - 1);
        follow(slicer, place);
    }
    Slice *slice = slicer->slice;
    g_autofree char *path = g_malloc0(slicer->function_count);
    slice->has_open_stack = slice->calls_pointers || recurses(slicer, slicer->marks, path);
    // An instruction that is dropped for not being understood may have been due at a barrier.
    slicer->listens |= slicer->is_ordered && slicer->facts->gap;
    for (const Marks *marks = slicer->marks; marks < end; marks++)
        slice->polls |= slicer->listens && has_loop(marks);
}

Slice *slice_new(const KernelFacts *facts, SliceKind kind, SourceSet aliased) {
    const PtxFunction *entry = facts->program.entry;
    guint count = facts->program.functions->len;
    Slice *slice = g_new(Slice, 1);
    *slice = (Slice){facts,
                     kind,
                     aliased,
                     g_new(Fate *, count),
                     g_new(bool *, entry->parameter_count),
                     .variables = g_ptr_array_new()};
    for (size_t i = 0; i < entry->parameter_count; i++)
        slice->uses_byte[i] = g_new0(bool, entry->parameters[i]->bytes);
    g_autofree Marks *marks = g_new(Marks, count);
    for (guint i = 0; i < count; i++) {
        marks[i] = marks_new(&facts->functions[i]);
        slice->fates[i] = marks[i].fates;
    }
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Place));
    g_autoptr(GArray) stores = g_array_new(false, false, sizeof(Place));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Place));
    g_autoptr(GArray) orderings = g_array_new(false, false, sizeof(Place));
    g_autoptr(GHashTable) parameters = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) families = g_hash_table_new(g_str_hash, g_str_equal);
    mark(&(Slicer){slice, facts, marks, count, pending, stores, calls, orderings, parameters,
                   .families = families});
    for (guint i = 0; i < count; i++)
        marks_clear(&marks[i]);
    return slice;
}

void slice_free(Slice *slice) {
    for (guint i = 0; i < slice->facts->program.functions->len; i++)
        g_free(slice->fates[i]);
    for (size_t i = 0; i < slice->facts->program.entry->parameter_count; i++)
        g_free(slice->uses_byte[i]);
    g_free(slice->fates);
    g_free(slice->uses_byte);
    g_ptr_array_unref(slice->variables);
    g_free(slice);
}

bool slice_discovers(const Slice *slice) {
    return slice->feeding & slice->fed & SOURCE_UNKNOWN;
}

bool slice_may_stop(const Slice *slice) {
    return slice->polls || slice->allocates || slice->has_open_stack || slice_discovers(slice);
}
