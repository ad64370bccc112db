// fragment.h: a matrix that is spread over the registers of a warp, as on an Ampere GPU.
#pragma once
#include "runtime/cpu/interpreter/decoder.h"

enum {
    TILE = 8, // The lines of the tiles that a matrix is cut into.
    FRAGMENT_REGISTERS = 8,
    FRAGMENT_ELEMENTS = 128,
};

typedef enum { NUMBER_UNSIGNED, NUMBER_SIGNED, NUMBER_FLOAT, NUMBER_E4M3, NUMBER_E5M2 } NumberKind;

// PtxType lacks the narrowest of these.
typedef struct {
    const char *name;
    unsigned bits;
    NumberKind kind;
    PtxType type;        // Of a float, or the one that an fp8 is widened to.
    double least_normal; // Of `type`.
} MatrixType;

const MatrixType *matrix_type_named(const char *name); // NULL if there is none.
// The instruction's types, in order. Returns how many there are.
size_t matrix_types_of(const PtxInstruction *instruction, const MatrixType *types[4]);

typedef struct {
    unsigned m, n, k;
} MatrixShape;

// All zeros if it names none.
MatrixShape matrix_shape_of(const PtxInstruction *instruction);

typedef enum { MATRIX_A, MATRIX_B, MATRIX_SUM } MatrixRole;

// B is held turned, so that a line of it meets a line of A: its lines are its columns.
typedef struct {
    uint8_t line, along;
} MatrixPlace;

typedef struct {
    const MatrixType *type;
    unsigned lines, length;
    unsigned count, distinct; // Of one lane's elements. Those after the distinct ones are copies.
    MatrixPlace by_lane[LANES], by_element[FRAGMENT_ELEMENTS]; // An element is at their sum.
    Slot registers[FRAGMENT_REGISTERS];
} Fragment;

// Whether it is Volta's mma, in which each quarter of the warp has matrices of its own. A fragment
// has the four one under another.
bool matrix_is_quartered(const PtxInstruction *instruction);

// The fragment in an operand of mma or wmma. False if no such matrix fits a warp.
bool fragment_decode(Decoder *decoder, const PtxInstruction *instruction, size_t operand,
                     MatrixRole role, const MatrixType *type, Fragment *fragment);

LANE_HELPER MatrixPlace fragment_place(const Fragment *fragment, unsigned lane, unsigned element) {
    MatrixPlace a = fragment->by_lane[lane], b = fragment->by_element[element];
    return (MatrixPlace){a.line + b.line, a.along + b.along};
}

// The byte in which an element starts.
LANE_HELPER char *fragment_bytes(const Warp *warp, const Fragment *fragment, unsigned lane,
                                 unsigned element) {
    size_t offset = element * fragment->type->bits / 8;
    if (fragment->type->bits == 64)
        return (char *)lanes(warp, fragment->registers[element]) + lane * sizeof(uint64_t);
    return (char *)lanes(warp, fragment->registers[offset / 4]) + lane * 4 + offset % 4;
}

// False if the rest of the warp is still to come, or never will, which fails the launch.
bool matrix_has_whole_warp(Warp *warp, const Op *op);
