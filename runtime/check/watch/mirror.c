#include "runtime/check/watch/mirror.h"

#include <sys/mman.h>

#include "runtime/check/reachable.h"
#include "runtime/cpu/cpu_capacity.h"
#include "runtime/cpu/interpreter/program.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { WIDEST_GRANULE_BYTES = 16, HEAP_ALIGNMENT = 16, USUAL_STAMPS = 3, RECENT_AREAS = 4 };
enum { COPY_FUEL = 1500, PIECE_FUEL = 300 };
enum { SMALL_PIECES = 16, GROWTH = 4, LONGEST_RUN = 64, LONGEST_STRIDE = (1 << 30) / PIECE_BYTES };

// No device has memory at these: the run's heap, and variables that only the code refers to.
#define HEAP_BASE UINT64_C(0x171000000000)
#define HEAP_BYTES (UINT64_C(1) << 30)
#define VARIABLES_BASE (HEAP_BASE + 2 * HEAP_BYTES)

struct Mirror {
    MirrorSource source;
    GTree *areas;      // By `begin`.
    GPtrArray *pieces; // All that have been made.
    Area *recent[RECENT_AREAS];
    int64_t fuel;
    uint64_t heap_used;
    uint64_t room; // The bytes of the host's memory that it may still take.
    bool is_complete, is_full;
};

static bool has_storage(const PtxVariable *variable) {
    return (variable->space == PTX_GLOBAL || variable->space == PTX_CONST) && !variable->is_extern;
}

static bool may_change(const PtxVariable *variable) {
    return variable->space == PTX_CONST ? !variable->address_count : facts_is_state(variable);
}

uint64_t *mirror_place_variables(const KernelSource *source, const KernelFacts *facts) {
    uint64_t *addresses = g_new0(uint64_t, source->ptx->variable_count), next = VARIABLES_BASE;
    for (guint i = 0; i < facts->variables->len; i++) {
        const PtxVariable *variable = facts->variables->pdata[i];
        uint64_t *address = &addresses[variable->index];
        size_t bytes;
        if (!has_storage(variable) ||
            (may_change(variable) &&
             !device_if_open()->module_global(source->module, variable->name, address, &bytes)))
            continue;
        *address = next;
        next += round_up(variable->bytes + 1, PIECE_BYTES);
    }
    return addresses;
}

static bool may_reach(const Role *role, PtxSpace space, SourceSet sources) {
    PtxSpace own = role->site ? role->site->access.space : PTX_PARAM;
    if (role->kind == ROLE_MBARRIER || (own != space && own != PTX_GENERIC))
        return false;
    return space == PTX_SHARED || !role->site->sources || role->site->sources & sources;
}

unsigned mirror_granule_bytes(const Roles *roles, PtxSpace space, SourceSet sources) {
    size_t least = 0;
    bool is_all_atomic = true;
    ARRAY_EACH (const Role, role, roles->all) {
        if (!may_reach(role, space, sources))
            continue;
        is_all_atomic &= role->is_atomic && (space == PTX_SHARED || role->scope == SCOPE_DEVICE);
        if (role_writes(role))
            least |= role->site->access.alignment | role->site->access.bytes | WIDEST_GRANULE_BYTES;
    }
    return is_all_atomic ? 0 : (unsigned)(least & -least);
}

// Areas

static uint64_t first_piece(const Area *area) {
    return area->begin / PIECE_BYTES;
}

static size_t piece_count(const Area *area) {
    return divide_up(area->end, PIECE_BYTES) - first_piece(area);
}

void piece_clear(Piece *piece) {
    for (int kind = 0; kind < STAMP_KINDS; kind++)
        for (int end = 0; end < 2; end++)
            g_free(piece->stamps[kind][end]);
    g_free(piece->states);
}

static void free_piece(void *piece) {
    piece_clear(piece);
    g_free(piece);
}

static void free_area(void *data) {
    Area *area = data;
    munmap(area->bytes - area->begin % PIECE_BYTES,
           piece_count(area) * (PIECE_BYTES + sizeof(Piece *)));
    g_free(area);
}

static SourceSet sources_into(const Mirror *mirror, const Area *area) {
    const Targets *targets = mirror->source.targets;
    SourceSet sources = SOURCE_UNKNOWN;
    for (unsigned i = 0; i < targets->count; i++)
        if (targets->bounds[i].begin == area->begin)
            sources |= UINT64_C(1) << i;
    return sources == SOURCE_UNKNOWN || mirror->source.source->has_strayed ? ~UINT64_C(0) : sources;
}

// Its table of pieces follows its bytes, in memory that costs nothing until it is touched.
static Area *add_area(Mirror *mirror, Area area) {
    size_t count = area.pieces_left = piece_count(&area);
    char *mapping = mmap(NULL, count * (PIECE_BYTES + sizeof(Piece *)), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    SourceSet sources = sources_into(mirror, &area);
    area.bytes = mapping + area.begin % PIECE_BYTES;
    area.pieces = (Piece **)(void *)(mapping + count * PIECE_BYTES);
    area.granule_bytes = mirror_granule_bytes(mirror->source.roles, PTX_GLOBAL, sources);
    area.is_read = area.variable || sources == ~UINT64_C(0) || mirror->source.facts->read & sources;
    area.is_written = mirror->source.facts->written & sources;
    area.has_states = area.allocation && (written_has_gaps(area.allocation) ||
                                          allocation_is_host_visible(area.allocation));
    Area *added = g_memdup2(&area, sizeof area);
    g_tree_insert(mirror->areas, (void *)area.begin, added);
    return added;
}

static bool holds(const Area *area, uint64_t address) {
    return area && address - area->begin < area->end - area->begin;
}

static Area describe_area(const Mirror *mirror, uint64_t address) {
    const GPtrArray *variables = mirror->source.facts->variables;
    for (guint i = 0; i < variables->len; i++) {
        const PtxVariable *variable = variables->pdata[i];
        uint64_t begin = mirror->source.addresses[variable->index];
        if (begin && address - begin < variable->bytes)
            return (Area){begin, begin + variable->bytes, .variable = variable};
    }
    const Allocation *array = memory_find(address);
    ReachableRange range;
    if (array)
        return (Area){array->address, array->address + array->size, .allocation = array};
    if (address - HEAP_BASE < HEAP_BYTES)
        return (Area){.begin = HEAP_BASE, .end = HEAP_BASE + HEAP_BYTES};
    if (!slots_contain(address) && reachable_find(address, &range) && range.kind == REACHABLE_EXACT)
        return (Area){.begin = range.begin, .end = range.end};
    return (Area){0};
}

static Area *find_area(Mirror *mirror, uint64_t address) {
    for (size_t i = 0; i < RECENT_AREAS; i++)
        if (holds(mirror->recent[i], address))
            return mirror->recent[i];
    GTreeNode *after = g_tree_upper_bound(mirror->areas, (void *)address);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(mirror->areas);
    if (node && holds(g_tree_node_value(node), address))
        return g_tree_node_value(node);
    Area described = mirror->is_complete ? (Area){0} : describe_area(mirror, address);
    Area *area = holds(&described, address) ? add_area(mirror, described) : NULL;
    if (area)
        mirror->recent[(size_t)g_tree_nnodes(mirror->areas) % RECENT_AREAS] = area;
    return area;
}

// Pieces

static bool take_room(Mirror *mirror, const Area *area, uint64_t bytes) {
    uint64_t stamps = area->granule_bytes ? bytes / area->granule_bytes * sizeof(uint64_t) : 0;
    uint64_t needed = bytes * (1 + area->has_states) + stamps * (area->is_read ? USUAL_STAMPS : 1);
    mirror->is_full |= needed > mirror->room;
    mirror->room -= mirror->is_full ? 0 : needed;
    return !mirror->is_full;
}

// `part`, and the same bytes at each of the area's next strides, up to `count` in all.
static bool fetch(Mirror *mirror, const Area *area, Stretch part, size_t count) {
    if (area->begin >= HEAP_BASE && area->begin < VARIABLES_BASE + HEAP_BYTES) {
        if (area->variable && area->pieces_left == piece_count(area))
            program_initialise_variable(area->variable, mirror->source.addresses, area->bytes);
        return true;
    }
    if (!area->is_read)
        return true;
    const Device *device = device_if_open();
    cudaStream_t stream = mirror->source.stream;
    char *to = area->bytes + (part.begin - area->begin);
    size_t bytes = part.end - part.begin, pitch = (size_t)area->stride * PIECE_BYTES;
    mirror->fuel += COPY_FUEL;
    if (count == 1)
        return !device_copy_now(to, (void *)part.begin, bytes, stream);
    return !device->copy_2d(to, pitch, (void *)part.begin, pitch, bytes, count, stream) &&
           !device->stream_synchronize(stream);
}

// What nothing wrote is zeros here, so that a run goes the same way each time.
static void mark_gaps(Piece *piece) {
    piece->states = g_malloc0(piece->size);
    g_autoptr(GArray) gaps = written_list_gaps(piece->area->allocation,
                                               (Stretch){piece->begin, piece->begin + piece->size});
    for (guint i = 0; gaps && i < gaps->len; i++) {
        Stretch gap = g_array_index(gaps, Stretch, i);
        if (piece->area->is_read)
            memset(piece->bytes + (gap.begin - piece->begin), 0, gap.end - gap.begin);
        memset(piece->states + (gap.begin - piece->begin), BYTE_UNWRITTEN, gap.end - gap.begin);
        piece->unwritten += gap.end - gap.begin;
    }
}

static Stretch part_at(const Area *area, size_t index) {
    uint64_t begin = (first_piece(area) + index) * PIECE_BYTES;
    return (Stretch){MAX(begin, area->begin), MIN(begin + PIECE_BYTES, area->end)};
}

static Piece *add_piece(Mirror *mirror, Area *area, size_t index) {
    Stretch part = part_at(area, index);
    Piece *piece = area->pieces[index] = g_new(Piece, 1);
    *piece =
        (Piece){area, part.begin, part.end - part.begin, area->bytes + (part.begin - area->begin),
                .granule_bytes = area->granule_bytes};
    area->pieces_left--;
    mirror->fuel += PIECE_FUEL;
    g_ptr_array_add(mirror->pieces, piece);
    if (area->has_states)
        mark_gaps(piece);
    return piece;
}

static bool fetch_whole(Mirror *mirror, Area *area) {
    if (!take_room(mirror, area, area->end - area->begin) ||
        !fetch(mirror, area, (Stretch){area->begin, area->end}, 1))
        return false;
    for (size_t i = 0; i < piece_count(area); i++)
        add_piece(mirror, area, i);
    return true;
}

// A copy costs far more than its bytes, and loops keep their stride, so this reads ahead. The
// pieces at an area's ends may be short, and come alone.
static bool fetch_from(Mirror *mirror, Area *area, int64_t index) {
    int64_t stride = index - area->fetched, count = 1, last = (int64_t)piece_count(area) - 1;
    bool keeps_stride = stride == area->stride && stride > 0 && stride < LONGEST_STRIDE;
    int64_t most = keeps_stride && area->is_read ? MIN(area->run_length * GROWTH, LONGEST_RUN) : 1;
    while (count < most && index + count * stride < last && !area->pieces[index + count * stride])
        count++;
    area->stride = stride;
    area->run_length = count;
    area->fetched = index + (count - 1) * stride;
    if (!take_room(mirror, area, (uint64_t)count * PIECE_BYTES) ||
        !fetch(mirror, area, part_at(area, (size_t)index), (size_t)count))
        return false;
    for (int64_t i = 0; i < count; i++)
        add_piece(mirror, area, (size_t)(index + i * stride));
    return true;
}

Piece *mirror_find(Mirror *mirror, uint64_t address) {
    Area *area = find_area(mirror, address);
    if (!area)
        return NULL;
    size_t index = address / PIECE_BYTES - first_piece(area);
    bool is_there = area->pieces[index] || (area->is_read && piece_count(area) <= SMALL_PIECES
                                                ? fetch_whole(mirror, area)
                                                : fetch_from(mirror, area, (int64_t)index));
    return is_there ? area->pieces[index] : NULL;
}

Region mirror_region(const Piece *piece) {
    const Area *area = piece->area;
    uint64_t to_host = (uint64_t)piece->bytes - piece->begin;
    return area->pieces_left ? (Region){piece->begin, piece->begin + piece->size, to_host}
                             : (Region){area->begin, area->end, to_host};
}

// The whole

static int compare_begins(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return compare_keys(a, b);
}

Mirror *mirror_new(const MirrorSource *source) {
    static gsize capacity;
    if (g_once_init_enter(&capacity))
        g_once_init_leave(&capacity, cpu_capacity_bytes("/"));
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){.source = *source,
                       .areas = g_tree_new_full(compare_begins, NULL, NULL, free_area),
                       .pieces = g_ptr_array_new_with_free_func(free_piece),
                       .room = capacity / 3};
    return mirror;
}

void mirror_free(Mirror *mirror) {
    g_ptr_array_unref(mirror->pieces);
    g_tree_unref(mirror->areas);
    g_free(mirror);
}

static bool fetch_area(Mirror *mirror, uint64_t address) {
    Area *area = address ? find_area(mirror, address) : NULL;
    return !area || !area->pieces_left || fetch_whole(mirror, area);
}

bool mirror_fetch_all(Mirror *mirror) {
    const MirrorSource *source = &mirror->source;
    bool ok = !(source->facts->used & SOURCE_UNKNOWN) && !source->facts->uses_heap &&
              !source->source->has_strayed;
    for (unsigned i = 0; ok && i < source->targets->count; i++)
        ok = fetch_area(mirror, source->targets->bounds[i].begin);
    for (size_t i = 0; ok && i < source->source->ptx->variable_count; i++)
        ok = fetch_area(mirror, source->addresses[i]);
    return mirror->is_complete = ok;
}

uint64_t mirror_allocate(Mirror *mirror, uint64_t bytes) {
    uint64_t alignment = CLAMP(bytes & -bytes, HEAP_ALIGNMENT, PIECE_BYTES);
    uint64_t start = round_up(mirror->heap_used, alignment);
    if (start > HEAP_BYTES || bytes > HEAP_BYTES - start)
        return 0;
    mirror->heap_used = start + bytes;
    return HEAP_BASE + start;
}

int64_t mirror_fuel(const Mirror *mirror) {
    return mirror->fuel;
}

bool mirror_is_full(const Mirror *mirror) {
    return mirror->is_full;
}

static void list_piece_stores(const Piece *piece, GArray *stretches) {
    const uint8_t *states = piece->states, *end = states + piece->size;
    for (const uint8_t *at = states; (at = memchr(at, BYTE_STORED, (size_t)(end - at)));) {
        Stretch run = {.begin = piece->begin + (uint64_t)(at - states)};
        while (at < end && *at == BYTE_STORED)
            at++;
        run.end = piece->begin + (uint64_t)(at - states);
        Stretch *last =
            stretches->len ? &g_array_index(stretches, Stretch, stretches->len - 1) : NULL;
        if (last && last->end == run.begin && run.begin != piece->area->begin)
            last->end = run.end;
        else
            g_array_append_val(stretches, run);
    }
}

static int compare_pieces(const void *a, const void *b) {
    return compare_numbers((*(Piece *const *)a)->begin, (*(Piece *const *)b)->begin);
}

void mirror_list_stores(const Mirror *mirror, GArray *stretches) {
    g_ptr_array_sort(mirror->pieces, compare_pieces);
    for (guint i = 0; i < mirror->pieces->len; i++)
        if (((const Piece *)mirror->pieces->pdata[i])->states)
            list_piece_stores(mirror->pieces->pdata[i], stretches);
}

static uint64_t digest_piece(const Piece *piece) {
    uint64_t digest = 0;
    for (size_t i = 0; i < piece->size; i++)
        if (!piece->states || piece->states[i] != BYTE_UNWRITTEN)
            digest = digest * 1000003 + (uint8_t)piece->bytes[i];
    return digest;
}

uint64_t mirror_digest(const Mirror *mirror) {
    uint64_t digest = 0;
    for (guint i = 0; i < mirror->pieces->len; i++) {
        const Piece *piece = mirror->pieces->pdata[i];
        digest += piece->area->is_written ? digest_piece(piece) * (piece->begin | 1) : 0;
    }
    return digest;
}
