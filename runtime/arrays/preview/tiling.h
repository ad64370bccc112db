// tiling.h: cuts an array of numbers into boxes, each within one cell of its picture, and lays
// threads over a box so that a warp reads neighbouring addresses.
#pragma once
#include "runtime/arrays/view.h"
#include "runtime/include/device/icuda/summary_abi.h"

typedef struct {
    IcudaTiling plan;
    IcudaScalar scalar;
    const GArray *left_out; // As in its View.
    uint64_t shift;         // From an address to where a walk finds its number.
} Tiling;

// `cells` says into how many parts the picture divides each dimension: from 1 to its length.
typedef struct {
    unsigned along[ICUDA_SUMMARY_RANK];
} Cells;
#define CELLS_ONE ((Cells){{1, 1, 1, 1}})

// For a view of single numbers that is not empty. A large one gets enough tiles to fill a GPU.
Tiling tiling_for_blocks(const View *numbers, Cells cells);
// One tile, and one thread, for each cell.
Tiling tiling_for_threads(const View *numbers, Cells cells);

// Which of the `cells` along `dimension` holds `tile`.
unsigned tiling_cell(const Tiling *tiling, unsigned tile, Cells cells, int dimension);
uint64_t tiling_count(const Tiling *tiling, unsigned tile);
uint64_t tiling_count_left_out(const Tiling *tiling, unsigned tile);
// The range of addresses that the tile lies in.
Stretch tiling_span(const Tiling *tiling, unsigned tile);

// Numbers at equal steps, in host memory. Positions are row-major, and rise.
typedef struct {
    const char *first;
    int64_t stride_bytes;
    uint64_t count, position, position_step;
} TileRow;

typedef void TileVisitor(void *context, TileRow row);
// Visits the numbers of a tile that the host can read, but for those that are left out.
void tiling_walk(const Tiling *tiling, unsigned tile, TileVisitor *visit, void *context);
