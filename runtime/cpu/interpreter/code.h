// code.h: the inside of a Program, for the decoder that makes it and the scheduler that runs it.
#pragma once
#include "runtime/cpu/interpreter/frames.h"
#include "runtime/cpu/interpreter/program.h"
#include "runtime/cpu/interpreter/specials.h"

// Where pointers to functions point.
#define FUNCTION_WINDOW UINT64_C(0x160000000000)
#define FUNCTION_WINDOW_BYTES (UINT64_C(1) << 40)

typedef enum { PRESET_CONSTANT, PRESET_PARAMETER, PRESET_SPECIAL } PresetKind;

// A register that no instruction writes, filled in before a warp starts.
typedef struct {
    PresetKind kind;
    Slot slot;
    size_t lane_bytes; // 4 or 8; 0 for a predicate.
    uint64_t bits;     // The constant, or the parameter's offset.
    size_t bytes;      // Of the parameter.
    const Special *special;
} Preset;

// A register that an instruction names. Not all such are in the slots of its Ops.
typedef struct {
    const PtxInstruction *instruction;
    Slot slot;
} Mention;

struct Program {
    const PtxFunction *entry;
    const uint64_t *addresses;
    Frames frames;
    GArray *ops; // One with no handler is a branch, to the op at its `offset`.
    GArray *presets;
    GArray *block_presets; // Those that change from block to block.
    GArray *mentions;
    size_t register_bytes;
    Slot frame_pointer; // By lane, where the running routine's frame starts in local memory.
    GPtrArray *kept;
    bool may_synchronise; // With other blocks, or the host; see backlog.h.
};
