#include "runtime/check/checked_kernel.h"

#include <string.h>

#include "runtime/base/running.h"

// Passes

enum { MOST_PASSES = 4096, GEOMETRY_WORDS = 4 };

// Up to a word of one parameter.
typedef struct {
    size_t parameter, at, bytes;
    uint64_t mask; // Of the bytes that matter.
} Piece;

typedef struct {
    Pass pass;
    guint hash, word_count;
    uint64_t words[];
} Entry;

struct Passed {
    GArray *pieces;
    GHashTable *entries;
    Entry *sought;
    Entry *latest; // Spares a loop the look-up.
};

static guint hash_entry(const void *entry) {
    return ((const Entry *)entry)->hash;
}

static gboolean entries_equal(const void *a, const void *b) {
    const Entry *left = a, *right = b;
    return memcmp(left->words, right->words, left->word_count * sizeof *left->words) == 0;
}

static size_t entry_bytes(guint word_count) {
    return sizeof(Entry) + word_count * sizeof(uint64_t);
}

static GArray *list_pieces(const Slice *slice) {
    const PtxFunction *entry = slice->facts->program.entry;
    GArray *pieces = g_array_new(false, false, sizeof(Piece));
    for (size_t i = 0; i < entry->parameter_count; i++) {
        size_t size = entry->parameters[i]->bytes;
        for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
            Piece piece = {i, at, MIN(size - at, sizeof(uint64_t)), 0};
            for (size_t byte = 0; byte < piece.bytes; byte++)
                ((uint8_t *)&piece.mask)[byte] = slice->uses_byte[i][at + byte] ? UINT8_MAX : 0;
            if (piece.mask)
                g_array_append_val(pieces, piece);
        }
    }
    return pieces;
}

static Passed *passed_new(const Slice *addresses) {
    Passed *passed = g_new0(Passed, 1);
    passed->pieces = list_pieces(addresses);
    passed->entries = g_hash_table_new_full(hash_entry, entries_equal, g_free, NULL);
    passed->sought = g_malloc0(entry_bytes(GEOMETRY_WORDS + passed->pieces->len));
    passed->sought->word_count = GEOMETRY_WORDS + passed->pieces->len;
    return passed;
}

static void passed_clear(Passed *passed) {
    g_hash_table_remove_all(passed->entries);
    passed->latest = NULL;
}

// A memcpy of a size that is not constant would be a call, for each argument of each launch.
static uint64_t read_piece(const Piece *piece, void *const *arguments) {
    const char *bytes = (const char *)arguments[piece->parameter] + piece->at;
    uint64_t word = 0;
    if (piece->bytes == sizeof(uint64_t))
        memcpy(&word, bytes, sizeof(uint64_t));
    else if (piece->bytes == sizeof(uint32_t))
        memcpy(&word, bytes, sizeof(uint32_t));
    else
        memcpy(&word, bytes, piece->bytes);
    return word & piece->mask;
}

Pass *passed_find(Passed *passed, const DeviceLaunch *launch, unsigned cluster_blocks) {
    Entry *sought = passed->sought;
    dim3 grid = launch->grid, block = launch->block;
    sought->words[0] = (uint64_t)grid.x << 32 | grid.y;
    sought->words[1] = (uint64_t)grid.z << 32 | block.x;
    sought->words[2] = (uint64_t)block.y << 32 | block.z;
    sought->words[3] = (uint64_t)cluster_blocks << 32 | launch->shared_bytes;
    for (guint i = 0; i < passed->pieces->len; i++)
        sought->words[GEOMETRY_WORDS + i] =
            read_piece(&g_array_index(passed->pieces, Piece, i), launch->arguments);
    if (passed->latest && entries_equal(sought, passed->latest))
        return &passed->latest->pass;
    uint64_t hash = 0;
    for (guint i = 0; i < sought->word_count; i++)
        hash = (hash ^ hash >> 32 ^ sought->words[i]) * 0x9e3779b97f4a7c15;
    sought->hash = (guint)(hash >> 32);
    passed->latest = g_hash_table_lookup(passed->entries, sought);
    return passed->latest ? &passed->latest->pass : NULL;
}

void passed_add(Passed *passed, const Pass *pass) {
    if (!passed->latest) {
        if (g_hash_table_size(passed->entries) == MOST_PASSES)
            passed_clear(passed);
        passed->latest = g_memdup2(passed->sought, entry_bytes(passed->sought->word_count));
        g_hash_table_add(passed->entries, passed->latest);
    }
    passed->latest->pass = *pass;
}

// Kernels

CheckedKernel *checked_kernel_new(const KernelSource *source) {
    CheckedKernel *kernel = g_new(CheckedKernel, 1);
    *kernel = (CheckedKernel){.source = *source, .settings_version = UINT64_MAX};
    return kernel;
}

static void read_code(CheckedKernel *kernel, json_t *places) {
    const PtxModule *ptx = kernel->source.ptx;
    const PtxFunction *entry = ptx ? ptx_find_function(ptx, kernel->source.symbol) : NULL;
    if (!entry || !entry->has_body)
        return;
    kernel->facts = facts_new(ptx, entry, places);
    kernel->addresses = slice_new(kernel->facts, SLICE_ADDRESSES, 0);
    kernel->passed = passed_new(kernel->addresses);
    kernel->twins = g_ptr_array_new();
    g_autoptr(Slice) bounds = slice_new(kernel->facts, SLICE_BOUNDS, 0);
    ProofCode *code = proof_code_new(bounds);
    kernel->prover = code ? prover_new(code) : NULL;
}

void checked_kernel_enter_cell(CheckedKernel *kernel) {
    json_auto_t *places = kernel->source.find_places(kernel->source.owner);
    if (!kernel->cell)
        read_code(kernel, places);
    kernel->cell = this_cell.number;
    kernel->history = (CheckHistory){.has_defied_proof = kernel->history.has_defied_proof};
    kernel->is_suspect = kernel->waits = false;
    if (!kernel->facts)
        return;
    passed_clear(kernel->passed);
    json_decref(kernel->facts->program.places);
    kernel->facts->program.places = json_incref(places);
    for (guint i = 0; i < kernel->twins->len; i++)
        g_array_set_size(((Twin *)kernel->twins->pdata[i])->learned, 0);
}

unsigned checked_kernel_find_math_kind(CheckedKernel *kernel) {
    if (!kernel->cell)
        checked_kernel_enter_cell(kernel);
    double flops[MATH_KINDS] = {0};
    for (guint i = 0; kernel->facts && i < kernel->facts->program.functions->len; i++) {
        const PtxFunction *function = kernel->facts->functions[i].function;
        for (size_t at = 0; at < function->instruction_count; at++) {
            MathKind kind;
            double own = math_flops_of(&function->instructions[at], &kind);
            flops[kind] += own;
        }
    }
    MathKind most = 0;
    for (MathKind kind = 0; kind < MATH_KINDS; kind++)
        if (flops[kind] > (kind >= MATH_TENSOR_8 && most < MATH_TENSOR_8 ? 0 : flops[most]))
            most = kind;
    return flops[most] > 0 ? 1U << most : 0;
}

dim3 checked_kernel_cluster(CheckedKernel *kernel, const DeviceLaunch *launch) {
    if (kernel->settings_version != *kernel->source.settings_version) {
        device_if_open()->kernel_attributes(kernel->source.kernel, &kernel->attributes);
        kernel->settings_version = *kernel->source.settings_version;
    }
    return device_cluster_shape(launch, &kernel->attributes);
}

unsigned checked_kernel_cluster_blocks(CheckedKernel *kernel, const DeviceLaunch *launch) {
    dim3 shape = checked_kernel_cluster(kernel, launch);
    return shape.x * shape.y * shape.z;
}

Twin *checked_kernel_twin(CheckedKernel *kernel, SliceKind kind, SourceSet aliased,
                          bool is_cooperative) {
    if (kind == SLICE_ADDRESSES && !(aliased & kernel->addresses->reads))
        aliased = 0;
    for (guint i = 0; i < kernel->twins->len; i++) {
        Twin *twin = kernel->twins->pdata[i];
        if (twin->slice->kind == kind && twin->slice->aliased == aliased &&
            twin->is_cooperative == is_cooperative)
            return twin;
    }
    Slice *slice = kind == SLICE_ADDRESSES && !aliased ? kernel->addresses
                                                       : slice_new(kernel->facts, kind, aliased);
    Twin *twin = twin_new(&kernel->source, slice, is_cooperative);
    g_ptr_array_add(kernel->twins, twin);
    return twin;
}
