// Arguments and results lie in the frames, in local memory. The rest is on the call stack.
#include "runtime/cpu/interpreter/calls.h"

#include <inttypes.h>

#include "runtime/cpu/interpreter/block.h"
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/cpu/interpreter/device_heap.h"
#include "runtime/cpu/interpreter/device_printf.h"
#include "runtime/cpu/interpreter/machine.h"
#include "runtime/shared/text.h"

// The functions that kernels call without defining, such as `vprintf` and `malloc`.

typedef struct {
    const char *name;
    // For one lane, with each argument zero-extended. It may fail the launch.
    uint64_t (*call)(Warp *warp, const Op *op, unsigned lane, const uint64_t *arguments);
} Builtin;

static uint64_t call_vprintf(Warp *warp, const Op *op, unsigned lane, const uint64_t *arguments) {
    return (uint32_t)device_printf(warp, op, lane, arguments[0], arguments[1]);
}

static uint64_t call_assertfail(Warp *warp, const Op *op, unsigned lane,
                                const uint64_t *arguments) {
    g_autofree char *expression = device_string(warp, op, lane, arguments[0], SIZE_MAX);
    if (expression)
        warp_fail(warp, op, lane, cudaErrorAssert, ERROR_DEVICE_ASSERT, "fails assert(%s)",
                  expression);
    return 0;
}

static uint64_t allocate(Block *block, uint64_t bytes, uint64_t alignment) {
    const Observer *observer = block_observer(block);
    return observer ? observer->allocate(block, bytes) : device_heap_allocate(bytes, alignment);
}

static uint64_t call_malloc(Warp *warp, G_GNUC_UNUSED const Op *op, G_GNUC_UNUSED unsigned lane,
                            const uint64_t *arguments) {
    return allocate(warp->block, arguments[0], 1);
}

static uint64_t call_aligned_malloc(Warp *warp, G_GNUC_UNUSED const Op *op,
                                    G_GNUC_UNUSED unsigned lane, const uint64_t *arguments) {
    return allocate(warp->block, arguments[0], arguments[1]);
}

static uint64_t call_free(Warp *warp, const Op *op, unsigned lane, const uint64_t *arguments) {
    if (arguments[0] && !block_observer(warp->block) && !device_heap_free(arguments[0]))
        warp_fail(warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
                  "frees 0x%" PRIx64 ", which is already free or is not from device code's malloc",
                  arguments[0]);
    return 0;
}

static const Builtin builtins[] = {
    {"vprintf", call_vprintf}, {"__assertfail", call_assertfail},
    {"malloc", call_malloc},   {"__cuda_syscall_aligned_malloc", call_aligned_malloc},
    {"free", call_free},
};

// NULL if there is none.
static const Builtin *builtins_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
    return NULL;
}

// Calls

enum { BUILTIN_ARGUMENTS = 8 };

typedef struct {
    size_t offset, bytes; // In the caller's frame.
} Passed;

typedef struct {
    const Routine *caller;
    const Routine *callee;       // NULL for a call through slots[0], or of a function with no body.
    const PtxFunction *external; // That function.
    const Builtin *builtin;
    size_t result_count, argument_count;
    Passed passed[]; // The results, then the arguments.
} Call;

static const Program *program_of(const Warp *warp) {
    return warp->block->launch->grid->program;
}

static uint64_t *frame_pointer(const Warp *warp, unsigned lane) {
    return (uint64_t *)lanes(warp, program_of(warp)->frame_pointer) + lane;
}

static char *frame_of(const Warp *warp, unsigned lane) {
    return warp->local_memory + lane * warp->block->launch->local_bytes +
           *frame_pointer(warp, lane);
}

static const Routine *find_callee(Warp *warp, const Op *op, unsigned lane) {
    const Call *call = op->data;
    if (call->callee)
        return call->callee;
    uint64_t address = ((const uint64_t *)lanes(warp, op->slots[0]))[lane];
    const GPtrArray *routines = program_of(warp)->frames.routines;
    for (guint i = 0; address && i < routines->len; i++) {
        const Routine *routine = routines->pdata[i];
        if (routine->address == address &&
            routine->function->parameter_count == call->argument_count &&
            routine->function->result_count == call->result_count)
            return routine;
    }
    if (address - FUNCTION_WINDOW < FUNCTION_WINDOW_BYTES)
        warp_fail(warp, op, lane, cudaErrorNotSupported, ERROR_UNSUPPORTED,
                  "calls through a pointer to a function that was not compiled with it, which the "
                  "CPU device cannot follow");
    else
        warp_fail(warp, op, lane, cudaErrorInvalidPc, ERROR_INVALID_ACCESS,
                  "calls through a pointer that is not to a device function");
    return NULL;
}

// Those of `among` that have the first one's word.
VECTORISED static Mask lanes_like_first(const uint32_t *words, Mask among) {
    return among & lanes_with(words, words[__builtin_ctz(among)]);
}

// Within each lane's own local memory, by offsets from its frame.
static void copy_passed(const Warp *warp, Mask lanes, size_t to, size_t from, size_t bytes) {
    char *memory = warp->local_memory;
    size_t stride = warp->block->launch->local_bytes;
    const uint64_t *frames = frame_pointer(warp, 0);
    EACH_LANE (lane, lanes) {
        char *frame = memory + lane * stride + frames[lane];
        if (bytes == sizeof(uint32_t))
            memcpy(frame + to, frame + from, sizeof(uint32_t));
        else if (bytes == sizeof(uint64_t))
            memcpy(frame + to, frame + from, sizeof(uint64_t));
        else
            memcpy(frame + to, frame + from, bytes);
    }
}

static size_t offset_in_callee(const Warp *warp, const Call *call, const PtxVariable *variable) {
    return call->caller->frame_bytes + program_of(warp)->frames.offsets[variable->index];
}

static bool enter(Warp *warp, const Op *op, const Routine *callee) {
    const Call *call = op->data;
    uint64_t *frames = frame_pointer(warp, 0), step = call->caller->frame_bytes;
    EACH_LANE (lane, warp->active) {
        if (frames[lane] + step + callee->frame_bytes <= warp->block->launch->local_bytes)
            continue;
        warp_fail(
            warp, op, lane, cudaErrorIllegalAddress, ERROR_INVALID_ACCESS,
            "overflows its stack; cudaDeviceSetLimit(cudaLimitStackSize, bytes) gives it more");
        return false;
    }
    call_stack_push(&warp->schedule->calls, warp, callee, warp_place_of(warp, op));
    for (size_t i = 0; i < call->argument_count; i++) {
        const PtxVariable *parameter = callee->function->parameters[i];
        Passed argument = call->passed[call->result_count + i];
        copy_passed(warp, warp->active, offset_in_callee(warp, call, parameter), argument.offset,
                    MIN(argument.bytes, parameter->bytes));
    }
    EACH_LANE (lane, warp->active)
        frames[lane] += step;
    warp_jump(warp, warp->active, callee->first_op);
    return true;
}

// Lanes go together if they are at one depth, and have one callee.
static void call_routine(Warp *warp, const Op *op) {
    const uint64_t *pointers = lanes(warp, op->slots[0]);
    warp->schedule->fuel--; // Recursion can be as endless as a loop.
    for (Mask left = warp->active; left; left &= ~warp->active) {
        unsigned first = (unsigned)__builtin_ctz(left);
        warp->active = lanes_like_first(warp->schedule->calls.heights, left);
        EACH_LANE (lane, op->slots[0] ? warp->active : 0)
            warp->active &= ~((Mask)(pointers[lane] != pointers[first]) << lane);
        const Routine *callee = find_callee(warp, op, first);
        if (!callee || !enter(warp, op, callee))
            return;
    }
}

static void go_back(Warp *warp, const Routine *callee, Mask lanes, uint32_t place) {
    const Call *call = g_array_index(program_of(warp)->ops, Op, place).data;
    uint64_t *frames = frame_pointer(warp, 0), step = call->caller->frame_bytes;
    EACH_LANE (lane, lanes)
        frames[lane] -= step;
    for (size_t i = 0; i < call->result_count; i++) {
        const PtxVariable *result = callee->function->results[i];
        copy_passed(warp, lanes, call->passed[i].offset, offset_in_callee(warp, call, result),
                    MIN(call->passed[i].bytes, result->bytes));
    }
    warp_jump(warp, lanes, place + 1);
}

void calls_return(Warp *warp, const Op *op) {
    for (Mask left = warp->active; left; left &= ~warp->active) {
        warp->active = lanes_like_first(warp->schedule->calls.heights, left);
        const uint32_t *places = call_stack_pop(&warp->schedule->calls, warp, op->data);
        for (Mask returning = warp->active, alike; returning; returning &= ~alike) {
            alike = lanes_like_first(places, returning);
            go_back(warp, op->data, alike, places[__builtin_ctz(alike)]);
        }
    }
}

void calls_unwind(Warp *warp, const Op *op) {
    (void)op;
    EACH_LANE (lane, warp->active) {
        warp->schedule->calls.heights[lane] = 0;
        *frame_pointer(warp, lane) = 0;
    }
}

static void call_builtin(Warp *warp, const Op *op) {
    const Call *call = op->data;
    EACH_LANE (lane, warp->active) {
        char *frame = frame_of(warp, lane);
        uint64_t arguments[BUILTIN_ARGUMENTS] = {0};
        for (size_t i = 0; i < MIN(call->argument_count, BUILTIN_ARGUMENTS); i++) {
            Passed argument = call->passed[call->result_count + i];
            memcpy(&arguments[i], frame + argument.offset, MIN(argument.bytes, sizeof *arguments));
        }
        uint64_t result = call->builtin->call(warp, op, lane, arguments);
        if (warp->block->has_failed)
            return;
        if (call->result_count > 0)
            memcpy(frame + call->passed[0].offset, &result,
                   MIN(call->passed[0].bytes, sizeof result));
    }
}

static void call_unknown(Warp *warp, const Op *op) {
    g_autofree char *name = text_demangle(((const Call *)op->data)->external->name);
    unsigned lane = (unsigned)__builtin_ctz(warp->active);
    if (g_str_has_prefix(name, "__cudaCDP"))
        warp_fail(warp, op, lane, cudaErrorNotSupported, ERROR_UNSUPPORTED,
                  "uses dynamic parallelism (a launch or a runtime call in device code), which "
                  "needs a GPU");
    else
        warp_fail(warp, op, lane, cudaErrorNotSupported, ERROR_UNSUPPORTED,
                  "calls %s, which the CPU device does not have", name);
}

static bool list_passed(const Decoder *decoder, const PtxOperand *list, Passed *passed) {
    for (size_t i = 0; i < list->item_count; i++) {
        const PtxVariable *variable = list->items[i].variable;
        if (!variable || variable->space != PTX_PARAM ||
            variable->function != decoder->routine->function ||
            decoder_is_kernel_parameter(decoder, variable))
            return false;
        passed[i] = (Passed){decoder->program->frames.offsets[variable->index], variable->bytes};
    }
    return true;
}

// call (results)?, function, (arguments)?, prototype?
bool calls_decode(Decoder *decoder, const PtxInstruction *instruction) {
    static const PtxOperand none = {.kind = PTX_LIST};
    size_t position = decoder_operand(decoder, 0)->kind == PTX_LIST;
    const PtxOperand *target = decoder_operand(decoder, position);
    const PtxOperand *results = position ? decoder_operand(decoder, 0) : &none;
    const PtxOperand *arguments =
        position + 1 < instruction->operand_count && target[1].kind == PTX_LIST ? &target[1]
                                                                                : &none;
    size_t bytes = sizeof(Call) + (results->item_count + arguments->item_count) * sizeof(Passed);
    g_autofree Call *call = g_malloc(bytes);
    const PtxFunction *function = target->function;
    *call = (Call){decoder->routine,
                   function ? decoder->program->frames.routine_of[function->index] : NULL,
                   function,
                   function ? builtins_find(function->name) : NULL,
                   results->item_count,
                   arguments->item_count};
    if (!list_passed(decoder, results, call->passed) ||
        !list_passed(decoder, arguments, call->passed + call->result_count))
        return false;
    if (function && call->callee &&
        (function->is_entry || function->parameter_count != call->argument_count ||
         function->result_count != call->result_count))
        return false;
    Handler *run = call->callee || !function ? call_routine
                   : call->builtin           ? call_builtin
                                             : call_unknown;
    Slot pointer = function ? 0 : decoder_source(decoder, target, PTX_U64);
    return decoder_emit(decoder, (Op){run, {pointer}, .data = decoder_keep(decoder, call, bytes)});
}
