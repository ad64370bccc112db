#include "runtime/arrays/lanes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "runtime/arrays/scalars.h"
#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"

// Finding a type's entry. An element's type in the debugging information of a library, which the
// kernel process builds for the purpose.

typedef struct {
    Dwarf *dwarf; // NULL if the type was not found.
    int fd;
    Dwarf_Die user; // Something that has the type as its DW_AT_type.
} TypeEntry;

static void type_entry_clear(TypeEntry *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TypeEntry, type_entry_clear)

#define TYPE_NAME_PREFIX "_ZN5icuda9type_nameI"

typedef bool Finder(Dwarf *dwarf, const Element *element, Dwarf_Die *user);

// In a unit that holds only the type

// It has a struct `icuda_described`, whose one member is of the type.
static bool find_described(Dwarf *dwarf, const Element *element, Dwarf_Die *user) {
    Dwarf_CU *unit = NULL;
    Dwarf_Die root, die;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        for (int end = dwarf_child(&root, &die); !end; end = dwarf_siblingof(&die, &die))
            if (g_strcmp0(dwarf_diename(&die), "icuda_described") == 0 &&
                (uint64_t)dwarf_bytesize(&die) == element->size && dwarf_child(&die, user) == 0)
                return true;
    return false;
}

// In the cell's own unit, as the argument of icuda::type_name

// A mangled name numbers its references to its earlier parts, so they depend on what comes first.
static char *without_references(const char *mangled) {
    g_auto(GStrv) parts = g_regex_split_simple("S[0-9A-Z]*_", mangled, G_REGEX_RAW, 0);
    return g_strjoinv("", parts);
}

// Two blocks' types may be spelled alike, and only their mangled names tell them apart.
static bool is_instance_for(const char *symbol, const Element *element) {
    if (!symbol || !g_str_has_prefix(symbol, TYPE_NAME_PREFIX))
        return false;
    g_autofree char *wanted =
        g_strconcat(TYPE_NAME_PREFIX, element->type_name() + 1, "EEPKcv", NULL);
    g_autofree char *left = without_references(symbol), *right = without_references(wanted);
    return g_str_equal(left, right);
}

static Dwarf_Addr find_instance(Elf *elf, const Element *element) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Sym symbol;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
            if (is_instance_for(elf_strptr(elf, header.sh_link, symbol.st_name), element))
                return symbol.st_value;
    }
    return 0;
}

static bool find_template_argument(Dwarf_Die function, Dwarf_Die *argument) {
    Dwarf_Attribute origin;
    do {
        for (int end = dwarf_child(&function, argument); !end;
             end = dwarf_siblingof(argument, argument))
            if (dwarf_tag(argument) == DW_TAG_template_type_parameter)
                return true;
    } while ((dwarf_attr(&function, DW_AT_abstract_origin, &origin) ||
              dwarf_attr(&function, DW_AT_specification, &origin)) &&
             dwarf_formref_die(&origin, &function));
    return false;
}

typedef struct {
    Dwarf_Addr address;
    Dwarf_Die *argument;
} Search;

static int visit_function(Dwarf_Die *function, void *context) {
    const Search *search = context;
    bool is_found = dwarf_haspc(function, search->address) == 1 &&
                    find_template_argument(*function, search->argument);
    return is_found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool find_in_cell(Dwarf *dwarf, const Element *element, Dwarf_Die *user) {
    Search search = {find_instance(dwarf_getelf(dwarf), element), user};
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;
    while (search.address && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0)
        if (dwarf_getfuncs(&root, visit_function, &search, 0) > 0)
            return true;
    return false;
}

// `spelling` is as ASK_DESCRIBE takes it.
static bool look_in(const char *spelling, Finder *find, const Element *element, TypeEntry *entry,
                    Error *err) {
    g_auto(Answer) answer = {0};
    bool built = uplink_ask(&(Ask){ASK_DESCRIBE, .describe = spelling}, &answer, err);
    if (!built && err->kind == ERROR_INTERRUPT)
        return false;
    error_clear(err);
    entry->fd = built ? open(answer.built.library, O_RDONLY | O_CLOEXEC) : -1;
    if (entry->fd < 0)
        return true;
    if (!(entry->dwarf = dwarf_begin(entry->fd, DWARF_C_READ)))
        close(entry->fd);
    else if (!find(entry->dwarf, element, &entry->user))
        type_entry_clear(entry);
    return true;
}

// Fails only for an interrupt.
// A unit for the type alone is small, and serves every cell. But it needs a name for the type,
// which one that is local, unnamed or private does not have.
static bool type_entry_find(const Element *element, TypeEntry *entry, Error *err) {
    g_autofree char *spelling = element->type_name ? variables_spell_type(element->type_name, false)
                                                   : g_strdup(element->type);
    if (!strstr(spelling, ")::") && !look_in(spelling, find_described, element, entry, err))
        return false;
    return entry->dwarf || !element->type_name || look_in(NULL, find_in_cell, element, entry, err);
}

static void type_entry_clear(TypeEntry *entry) {
    if (!entry->dwarf)
        return;
    dwarf_end(g_steal_pointer(&entry->dwarf));
    close(entry->fd);
}

// Lanes

static const struct {
    const char *name;
    IcudaScalar scalar;
} number_classes[] = {
    {"__half", ICUDA_F16},           {"__nv_bfloat16", ICUDA_BF16},   {"__nv_fp8_e4m3", ICUDA_E4M3},
    {"__nv_fp8x2_e4m3", ICUDA_E4M3}, {"__nv_fp8x4_e4m3", ICUDA_E4M3}, {"__nv_fp8_e5m2", ICUDA_E5M2},
    {"__nv_fp8x2_e5m2", ICUDA_E5M2}, {"__nv_fp8x4_e5m2", ICUDA_E5M2}, {"__nv_fp8_e8m0", ICUDA_E8M0},
    {"__nv_fp8x2_e8m0", ICUDA_E8M0}, {"__nv_fp8x4_e8m0", ICUDA_E8M0},
};

// By the logarithm of the size.
static const IcudaScalar encodings[][4] = {
    [DW_ATE_boolean] = {ICUDA_BOOL},
    [DW_ATE_float] = {ICUDA_OPAQUE, ICUDA_OPAQUE, ICUDA_F32, ICUDA_F64},
    [DW_ATE_signed] = {ICUDA_I8, ICUDA_I16, ICUDA_I32, ICUDA_I64},
    [DW_ATE_signed_char] = {ICUDA_I8},
    [DW_ATE_unsigned] = {ICUDA_U8, ICUDA_U16, ICUDA_U32, ICUDA_U64},
    [DW_ATE_unsigned_char] = {ICUDA_U8},
    [DW_ATE_UTF] = {ICUDA_U8, ICUDA_U16, ICUDA_U32},
};

static void add_lane(Lanes *lanes, const char *path, const char *part, uint64_t offset,
                     IcudaScalar scalar) {
    if (scalar == ICUDA_OPAQUE || lanes->count == LANES_LIMIT) {
        lanes->left_out++;
        return;
    }
    Lane lane = {.offset = offset, .scalar = scalar};
    g_snprintf(lane.name, sizeof lane.name, "%s%s", path, part);
    if (lanes->all)
        g_array_append_val(lanes->all, lane);
    else
        lanes->at[lanes->count++] = lane;
}

static const char *const vector_names[] = {".x", ".y", ".z", ".w"};

static void add_lanes(Lanes *lanes, const char *path, const char *const *names, uint64_t offset,
                      IcudaScalar scalar, uint64_t count) {
    for (uint64_t lane = 0; lane < count; lane++)
        add_lane(lanes, path, count > 1 ? names[lane] : "", offset + lane * scalar_size(scalar),
                 scalar);
}

static uint64_t number_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static bool type_of(Dwarf_Die *die, Dwarf_Die *type) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static IcudaScalar scalar_of(uint64_t encoding, uint64_t size) {
    for (unsigned log = 0; log < 4 && encoding < G_N_ELEMENTS(encodings); log++)
        if (size == 1u << log)
            return encodings[encoding][log];
    return ICUDA_OPAQUE;
}

static void add_number(Lanes *lanes, Dwarf_Die *type, const char *path, uint64_t offset) {
    uint64_t encoding = number_of(type, DW_AT_encoding), size = number_of(type, DW_AT_byte_size);
    uint64_t left_out = lanes->left_out;
    if (encoding == DW_ATE_complex_float) {
        add_lane(lanes, path, ".real", offset, scalar_of(DW_ATE_float, size / 2));
        add_lane(lanes, path, ".imag", offset + size / 2, scalar_of(DW_ATE_float, size / 2));
    } else {
        add_lane(lanes, path, "", offset, scalar_of(encoding, size));
    }
    lanes->has_odd_real |= lanes->all && lanes->left_out > left_out &&
                           (encoding == DW_ATE_float || encoding == DW_ATE_complex_float);
}

static void add_typed(Lanes *lanes, Dwarf_Die *die, const char *path, uint64_t offset);

// Adds the part of `array` that takes `bytes`, from its dimension `range` inwards.
static void add_rows(Lanes *lanes, Dwarf_Die *array, Dwarf_Die *range, const char *path,
                     uint64_t offset, uint64_t bytes) {
    uint64_t length = dwarf_hasattr(range, DW_AT_upper_bound)
                          ? number_of(range, DW_AT_upper_bound) + 1
                          : number_of(range, DW_AT_count);
    Dwarf_Die inner;
    bool is_last = dwarf_siblingof(range, &inner) != 0;
    for (uint64_t i = 0; i < length; i++) {
        bool was_full = lanes->count == LANES_LIMIT;
        uint64_t left_out = lanes->left_out;
        g_autofree char *row = g_strdup_printf("%s[%" PRIu64 "]", path, i);
        if (is_last)
            add_typed(lanes, array, row, offset + bytes / length * i);
        else
            add_rows(lanes, array, &inner, row, offset + bytes / length * i, bytes / length);
        if (was_full) { // The other rows are left out as this one was.
            lanes->left_out += (lanes->left_out - left_out) * (length - 1 - i);
            return;
        }
    }
}

static void add_members(Lanes *lanes, Dwarf_Die *type, const char *path, uint64_t offset) {
    for (size_t i = 0; i < G_N_ELEMENTS(number_classes); i++) {
        if (g_strcmp0(dwarf_diename(type), number_classes[i].name) == 0) {
            IcudaScalar scalar = number_classes[i].scalar;
            uint64_t count = number_of(type, DW_AT_byte_size) / scalar_size(scalar);
            add_lanes(lanes, path, vector_names, offset, scalar, CLAMP(count, 1, SCALAR_MAX_LANES));
            return;
        }
    }
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        int tag = dwarf_tag(&member);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&member, DW_AT_declaration))
            continue;
        const char *name = dwarf_diename(&member);
        bool is_hidden = !name || g_str_has_prefix(name, "_M_"); // Inside a standard type.
        g_autofree char *inner = g_strconcat(path, is_hidden ? NULL : ".", name, NULL);
        if (dwarf_hasattr(&member, DW_AT_bit_size) || dwarf_hasattr(&member, DW_AT_virtuality))
            lanes->left_out++;
        else
            add_typed(lanes, &member, inner,
                      offset + number_of(&member, DW_AT_data_member_location));
    }
}

// Adds a value of the type that `die` has.
static void add_typed(Lanes *lanes, Dwarf_Die *die, const char *path, uint64_t offset) {
    Dwarf_Die type, range;
    Dwarf_Word bytes = 0;
    switch (type_of(die, &type) ? dwarf_tag(&type) : DW_TAG_unspecified_type) {
    case DW_TAG_base_type:
        add_number(lanes, &type, path, offset);
        break;
    case DW_TAG_enumeration_type:
        add_typed(lanes, &type, path, offset);
        break;
    case DW_TAG_array_type:
        if (dwarf_child(&type, &range) == 0 && dwarf_aggregate_size(&type, &bytes) == 0)
            add_rows(lanes, &type, &range, path, offset, bytes);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        add_members(lanes, &type, path, offset);
        break;
    default:
        lanes->left_out++;
    }
}

static bool find_members(const Element *element, Lanes *lanes, Error *err) {
    g_auto(TypeEntry) entry = {0};
    if (!type_entry_find(element, &entry, err))
        return false;
    lanes->is_known = entry.dwarf != NULL;
    if (lanes->is_known)
        add_typed(lanes, &entry.user, "", 0);
    return true;
}

bool lanes_find(const Element *element, Lanes *lanes, Error *err) {
    return lanes_find_all(element, lanes, NULL, err);
}

bool lanes_find_all(const Element *element, Lanes *lanes, GArray *all, Error *err) {
    static const char *const pair[] = {".real", ".imag"};
    *lanes = (Lanes){.is_known = true, .all = all};
    if (element->scalar == ICUDA_OPAQUE)
        return find_members(element, lanes, err);
    bool is_complex = strstr(element->type, "complex") || strstr(element->type, "Complex");
    add_lanes(lanes, "", element->lanes == 2 && is_complex ? pair : vector_names, 0,
              element->scalar, (uint64_t)element->lanes);
    return true;
}

View lane_view(const View *view, const Lane *lane) {
    View numbers = *view;
    numbers.base += lane->offset;
    numbers.element =
        (Element){view->element.type, scalar_size(lane->scalar), lane->scalar, 1, NULL};
    return numbers;
}
