#include "runtime/cpu/interpreter/program.h"

#include "runtime/cpu/interpreter/backlog.h"
#include "runtime/cpu/interpreter/decoding.h"

typedef struct {
    const InstructionRow *rows;
    OpRole role; // The least that its Ops have.
} Family;

static const Family families[] = {
    {control_instructions, OP_TURNING},
    {memory_instructions, OP_PLAIN},
    {move_instructions, OP_PLAIN},
    {barrier_instructions, OP_TURNING},
    {arithmetic_instructions, OP_PLAIN},
    {integer_form_instructions, OP_PLAIN},
    {predicate_instructions, OP_PLAIN},
    {float_instructions, OP_PLAIN},
    {float_comparison_instructions, OP_PLAIN},
    {conversion_instructions, OP_PLAIN},
    {video_instructions, OP_PLAIN},
    {matrix_move_instructions, OP_MEETING},
    {collective_instructions, OP_MEETING},
    {atomic_instructions, OP_PLAIN},
    {async_instructions, OP_PLAIN},
    {cluster_instructions, OP_TURNING},
    {matrix_product_instructions, OP_MEETING},
    {texture_instructions, OP_PLAIN},
    {bit_instructions, OP_PLAIN},
};

typedef struct {
    Decode *decode;
    OpRole role;
} Candidate;

// From an opcode to its Candidates.
static void *index_rows(void *unused) {
    (void)unused;
    GHashTable *index = g_hash_table_new(g_str_hash, g_str_equal);
    for (const Family *family = families; family < families + G_N_ELEMENTS(families); family++) {
        for (const InstructionRow *row = family->rows; row->opcode; row++) {
            GSList *rows = g_hash_table_lookup(index, row->opcode);
            Candidate *added = g_memdup2(&(Candidate){row->decode, family->role}, sizeof *added);
            g_hash_table_insert(index, (void *)row->opcode, g_slist_append(rows, added));
        }
    }
    return index;
}

static void unsupported(Warp *warp, const Op *op) {
    warp_fail(warp, op, (unsigned)__builtin_ctz(warp->active), cudaErrorNotSupported,
              ERROR_UNSUPPORTED, "the CPU device cannot run the instruction %s",
              op->source->spelling);
}

// Returns the guard's slot, or 0.
static Slot start_instruction(Decoder *decoder, guint first_op) {
    g_array_set_size(decoder->program->ops, first_op);
    g_array_set_size(decoder->afterwards, 0);
    decoder->temporaries_used = 0;
    decoder->is_malformed = false;
    decoder->role = OP_PLAIN;
    if (!decoder->instruction->guard)
        return 0;
    PtxOperand plain = *decoder->instruction->guard;
    plain.negated = false;
    return decoder_source(decoder, &plain, PTX_PRED);
}

// Offers the instruction to each row for `opcode`. One that declines leaves no Ops behind.
static bool offer(Decoder *decoder, const char *opcode, guint first_op) {
    static GOnce once = G_ONCE_INIT;
    const GSList *rows = g_hash_table_lookup(g_once(&once, index_rows, NULL), opcode);
    for (; rows; rows = rows->next) {
        const Candidate *row = rows->data;
        decoder->role = row->role;
        if (row->decode(decoder, decoder->instruction) && !decoder->is_malformed)
            return true;
        start_instruction(decoder, first_op);
    }
    return false;
}

static void decode_instruction(Decoder *decoder, const PtxInstruction *instruction) {
    GArray *ops = decoder->program->ops;
    guint first = ops->len;
    decoder->instruction = instruction;
    const Tap *tap = decoder->tap;
    Slot guard = start_instruction(decoder, first);
    if (tap)
        tap->before(tap->state, decoder, instruction);
    guint own = ops->len;
    if (!tap && !backlog_can_go_with(instruction)) // An observed launch has no backlog.
        decoder->program->may_synchronise = true;
    if (!offer(decoder, instruction->opcode, own) && !offer(decoder, ANY_OPCODE, own)) {
        if (tap)
            tap->instead(tap->state, decoder, instruction);
        else
            decoder_emit(decoder, (Op){.run = unsupported});
    }
    for (guint i = 0; i < decoder->afterwards->len; i++)
        decoder_emit(decoder, g_array_index(decoder->afterwards, Op, i));
    if (tap)
        tap->after(tap->state, decoder, instruction);
    for (guint i = first; guard && i < ops->len; i++) {
        g_array_index(ops, Op, i).guard = guard;
        g_array_index(ops, Op, i).guard_flip = instruction->guard->negated ? ALL_LANES : 0;
    }
}

static void decode_routine(Decoder *decoder, Routine *routine) {
    static const char *const none[] = {NULL};
    static const PtxInstruction implied_return = {
        .spelling = "ret", .opcode = "ret", .modifiers = none};
    const PtxFunction *function = routine->function;
    GArray *ops = decoder->program->ops;
    g_autofree guint *starts = g_new(guint, function->instruction_count + 1);
    decoder_start_routine(decoder, routine);
    routine->first_op = ops->len;
    for (size_t i = 0; i <= function->instruction_count; i++) {
        starts[i] = ops->len;
        decode_instruction(decoder, i < function->instruction_count ? &function->instructions[i]
                                                                    : &implied_return);
    }
    for (guint i = routine->first_op; i < ops->len; i++) {
        Op *op = &g_array_index(ops, Op, i);
        if (!op->run)
            op->offset = starts[op->offset];
    }
}

Program *program_decode(const PtxModule *module, const PtxFunction *entry,
                        const uint64_t *addresses, const Tap *tap) {
    Program *program = g_new(Program, 1);
    *program = (Program){.entry = entry,
                         .addresses = addresses,
                         .frames = frames_lay_out(module, entry),
                         .ops = g_array_new(FALSE, FALSE, sizeof(Op)),
                         .presets = g_array_new(FALSE, FALSE, sizeof(Preset)),
                         .block_presets = g_array_new(FALSE, FALSE, sizeof(Preset)),
                         .mentions = g_array_new(FALSE, FALSE, sizeof(Mention)),
                         .kept = g_ptr_array_new_with_free_func(g_free)};
    Decoder decoder = decoder_start(program);
    decoder.tap = tap;
    for (guint i = 0; i < program->frames.routines->len; i++)
        decode_routine(&decoder, program->frames.routines->pdata[i]);
    decoder_finish(&decoder);
    return program;
}

void program_free(Program *program) {
    if (!program)
        return;
    frames_clear(&program->frames);
    g_array_unref(program->ops);
    g_array_unref(program->presets);
    g_array_unref(program->block_presets);
    g_array_unref(program->mentions);
    g_ptr_array_unref(program->kept);
    g_free(program);
}

size_t program_shared_bytes(const Program *program) {
    return program->frames.shared_bytes;
}

size_t program_parameter_offset(const Program *program, size_t index) {
    return program->frames.offsets[program->entry->parameters[index]->index];
}

size_t program_parameter_bytes(const Program *program) {
    return program->frames.parameter_bytes;
}

void program_pack_arguments(const Program *program, void *const *arguments, char *parameters) {
    for (size_t i = 0; i < program->entry->parameter_count; i++)
        memcpy(parameters + program_parameter_offset(program, i), arguments[i],
               program->entry->parameters[i]->bytes);
}

void program_initialise_variable(const PtxVariable *variable, const uint64_t *addresses,
                                 char *bytes) {
    if (variable->initial)
        memcpy(bytes, variable->initial, variable->bytes);
    for (size_t i = 0; i < variable->address_count; i++) {
        const PtxInitialAddress *use = &variable->addresses[i];
        uint64_t address = use->variable ? addresses[use->variable->index]
                                         : frames_function_address(use->function);
        address += (uint64_t)use->addend;
        if (use->byte < 0)
            memcpy(bytes + use->offset, &address, sizeof address);
        else
            bytes[use->offset] = (char)(address >> 8 * use->byte);
    }
}
