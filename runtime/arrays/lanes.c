#include "runtime/arrays/lanes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <inttypes.h>
#include <string.h>

#include "runtime/arrays/scalars.h"
#include "runtime/arrays/type_entry.h"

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
