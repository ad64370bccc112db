#include "runtime/cpu/native/run_writer.h"

#include <inttypes.h>

// What a register holds at some point. In the code it is the scalar `tN` or the array `vN`, or
// both. A predicate's scalar is its Mask, and each lane of its array is all ones or zero.
typedef struct Value Value;

// A value of 64 bits as `base + scale * index`, where the index has 32. Its pattern is found in
// half the time, and serves all the arrays that are indexed alike.
typedef struct {
    Value *index; // NULL if the value is not of this form.
    bool is_signed;
    uint64_t scale;
    const Value *base; // Uniform, or NULL.
} Indexing;

struct Value {
    unsigned id;
    unsigned bits; // 32 or 64; 1 for a predicate.
    bool is_uniform, has_scalar, has_array;
    bool is_literal;
    uint64_t literal;
    Indexing indexing;
};

struct RunWriter {
    const Plan *plan;
    GString *text;
    GString *loop; // The body of the loop that is still open. What goes in `text` comes before it.
    size_t *site_count;
    GPtrArray *values;
    GHashTable *held;     // From a slot to its Value.
    GHashTable *computed; // From the text of a computation to its Value.
    GHashTable *spreads;  // The names of those that have been found.
    GArray *written;      // Slots that are to be kept.
};

RunWriter *run_writer_new(const Plan *plan, GString *text, size_t *site_count) {
    RunWriter *writer = g_new(RunWriter, 1);
    *writer = (RunWriter){plan,
                          text,
                          g_string_new(NULL),
                          .values = g_ptr_array_new_with_free_func(g_free),
                          .held = g_hash_table_new(NULL, NULL),
                          .computed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .spreads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          .written = g_array_new(FALSE, FALSE, sizeof(Slot))};
    writer->site_count = site_count;
    return writer;
}

static void close_loop(RunWriter *writer) {
    if (writer->loop->len)
        g_string_append_printf(writer->text, "EVERY_LANE (lane) {\n%s}\n", writer->loop->str);
    g_string_truncate(writer->loop, 0);
}

// Values

static bool is_type(MeaningType type, const char *name) {
    return g_str_equal(type.name, name);
}

static unsigned bits_of(MeaningType type) {
    if (is_type(type, "bool") || is_type(type, "_Bool") || is_type(type, "Mask"))
        return 1;
    return type.bytes == sizeof(uint64_t) ? 64 : 32;
}

static unsigned width_of(const Value *value) {
    return MAX(value->bits, 32);
}

static Value *new_value(RunWriter *writer, unsigned bits) {
    Value *value = g_new0(Value, 1);
    *value = (Value){writer->values->len, .bits = bits};
    g_ptr_array_add(writer->values, value);
    return value;
}

G_GNUC_PRINTF(3, 4)
static void define_scalar(RunWriter *writer, Value *value, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_string_append_printf(writer->text, "u%u t%u = ", width_of(value), value->id);
    g_string_append_vprintf(writer->text, format, args);
    g_string_append(writer->text, ";\n");
    va_end(args);
    value->has_scalar = true;
}

static void declare_array(RunWriter *writer, Value *value) {
    g_string_append_printf(writer->text, "LANES_OF(u%u, v%u);\n", width_of(value), value->id);
    value->has_array = true;
}

// The array is complete once the loop is closed.
static void ensure_array(RunWriter *writer, Value *value) {
    if (value->has_array)
        return;
    declare_array(writer, value);
    g_string_append_printf(writer->loop, "v%u[lane] = t%u;\n", value->id, value->id);
}

static void ensure_mask(RunWriter *writer, Value *value) {
    if (value->has_scalar)
        return;
    close_loop(writer);
    define_scalar(writer, value, "pack(v%u)", value->id);
}

// A constant that may be a variable's address differs from worker to worker, and would spoil the
// cache.
static bool is_literal(const Preset *preset) {
    return preset && preset->kind == PRESET_CONSTANT &&
           (preset->bits >> 32 == 0 || preset->bits >> 48 != 0);
}

static Value *fetch(RunWriter *writer, Slot slot, unsigned bits) {
    const Register *held = plan_register(writer->plan, slot);
    Value *value = new_value(writer, bits);
    value->is_uniform = held->is_uniform;
    if (is_literal(held->preset)) {
        value->is_literal = true;
        value->literal = held->preset->bits;
        define_scalar(writer, value, "0x%" PRIx64, held->preset->bits);
    } else if (value->is_uniform || bits == 1) {
        define_scalar(writer, value, "*(u%u *)(registers + %u)", width_of(value), slot);
    } else {
        declare_array(writer, value);
        g_string_append_printf(writer->text, "fetch%u(v%u, registers + %u);\n", bits, value->id,
                               slot);
    }
    return value;
}

static Value *compute(RunWriter *writer, uint32_t place);

static Value *read_slot(RunWriter *writer, Slot slot, unsigned bits) {
    const Register *held = plan_register(writer->plan, slot);
    Value *value = g_hash_table_lookup(writer->held, GUINT_TO_POINTER(slot));
    if (value)
        return value;
    value =
        held->is_fixed && !held->preset ? compute(writer, held->writer) : fetch(writer, slot, bits);
    g_hash_table_insert(writer->held, GUINT_TO_POINTER(slot), value);
    return value;
}

static void write_slot(RunWriter *writer, Slot slot, Value *value) {
    g_hash_table_insert(writer->held, GUINT_TO_POINTER(slot), value);
    for (guint i = 0; i < writer->written->len; i++)
        if (g_array_index(writer->written, Slot, i) == slot)
            return;
    if (plan_register(writer->plan, slot)->is_kept)
        g_array_append_val(writer->written, slot);
}

// Computations

static void bind_source(GString *code, char name, MeaningType type, const Value *value) {
    const char *cast = is_type(type, "float")    ? "f32_value"
                       : is_type(type, "double") ? "f64_value"
                                                 : "";
    g_string_append_printf(code, "%s %c = %s(", type.name, name, cast);
    if (value->is_uniform || is_type(type, "Mask"))
        g_string_append_printf(code, "t%u); ", value->id);
    else if (value->has_array)
        g_string_append_printf(code, "v%u[lane]); ", value->id);
    else
        g_string_append_printf(code, "t%u & bits32[lane]); ", value->id);
}

static void append_result(GString *code, const Op *op, const Meaning *meaning) {
    MeaningType type = meaning->types[0];
    g_autofree char *mode = g_strdup_printf("%" PRIu32 "U", op->mode);
    g_autofree char *offset = g_strdup_printf("(s64)%" PRIu64 "U", (uint64_t)op->offset);
    const char *cast = is_type(type, "float")                         ? "f32_bits"
                       : is_type(type, "double")                      ? "f64_bits"
                       : bits_of(type) == 1 && !is_type(type, "Mask") ? "-(u32)"
                                                                      : "";
    g_string_append_printf(code, "%s((%s)(%s));", cast, type.name, meaning->expression);
    g_string_replace(code, "op->mode", mode, 0);
    g_string_replace(code, "op->offset", offset, 0);
}

static Indexing find_indexing(const Op *op, const char *handler, Value *a, Value *b) {
    if (g_str_equal(handler, "resize_32_64") && (op->mode == 0 || op->mode == 1U << 31))
        return (Indexing){a, op->mode != 0, 1, NULL};
    if (!b)
        return (Indexing){0};
    bool is_signed = g_str_equal(handler, "mul_wide_s32");
    if ((is_signed || g_str_equal(handler, "mul_wide_u32")) && b->is_literal)
        return (Indexing){a, is_signed, is_signed ? (uint64_t)(int32_t)b->literal : b->literal,
                          NULL};
    if (g_str_equal(handler, "shl_u64") && b->is_literal && b->literal < 32 && !a->indexing.base)
        return (Indexing){a->indexing.index, a->indexing.is_signed, a->indexing.scale << b->literal,
                          NULL};
    if (g_str_equal(handler, "add_u64") && a->is_uniform != b->is_uniform) {
        Indexing sum = (a->is_uniform ? b : a)->indexing;
        if (!sum.base)
            return (Indexing){sum.index, sum.is_signed, sum.scale, a->is_uniform ? a : b};
    }
    return (Indexing){0};
}

// Only AVX-512 converts between floats and integers of 64 bits. On other processors, such an Op
// would keep all of its loop from being vectorised.
static void add_to_loop(RunWriter *writer, const Meaning *meaning, const Value *value,
                        const char *code) {
    bool stands_alone = g_str_has_prefix(meaning->name, "s64_from") ||
                        strstr(meaning->name, "from_s64") || strstr(meaning->name, "from_u64");
    if (stands_alone)
        close_loop(writer);
    g_string_append_printf(writer->loop, "v%u[lane] = %s;\n", value->id, code);
    if (stands_alone)
        close_loop(writer);
}

static Value *compute(RunWriter *writer, uint32_t place) {
    const Step *step = &writer->plan->steps[place];
    const MeaningType *types = step->meaning->types;
    bool is_uniform = true, is_on_masks = is_type(types[0], "Mask");
    Value *sources[SOURCES] = {0};
    g_autoptr(GString) code = g_string_new("({ ");
    for (int i = 0; i < SOURCES; i++) {
        if (!step->sources[i])
            continue;
        sources[i] = read_slot(writer, step->sources[i], bits_of(types[1 + i]));
        is_uniform &= sources[i]->is_uniform;
        if (is_on_masks)
            ensure_mask(writer, sources[i]);
        bind_source(code, (char)('a' + i), types[1 + i], sources[i]);
    }
    append_result(code, &writer->plan->ops[place], step->meaning);
    g_string_append(code, " })");
    Value *value = g_hash_table_lookup(writer->computed, code->str);
    if (value)
        return value;
    value = new_value(writer, bits_of(types[0]));
    value->is_uniform = is_uniform;
    if (!is_uniform && sources[0] && value->bits == 64)
        value->indexing =
            find_indexing(&writer->plan->ops[place], step->meaning->name, sources[0], sources[1]);
    if (is_uniform || is_on_masks) {
        define_scalar(writer, value, "%s", code->str);
    } else {
        declare_array(writer, value);
        add_to_loop(writer, step->meaning, value, code->str);
    }
    g_hash_table_insert(writer->computed, g_strdup(code->str), value);
    return value;
}

// Loads and stores

static const char *lowest_index(Indexing indexing) {
    return indexing.is_signed ? "(u64)INT32_MIN" : "0";
}

// Returns its name. Accesses at different offsets or bases share one.
static const char *find_spread(RunWriter *writer, Indexing indexing, size_t bytes) {
    const Value *index = indexing.index;
    uint64_t step = indexing.scale && bytes % indexing.scale == 0 ? bytes / indexing.scale : 0;
    char *name = g_strdup_printf("spread%u_%d_%" PRIu64, index->id, indexing.is_signed, step);
    if (!g_hash_table_add(writer->spreads, name))
        return name;
    if (index->is_uniform)
        g_string_append_printf(writer->text, "Spread %s = {{t%u, t%u}, SAME};\n", name, index->id,
                               index->id);
    else
        g_string_append_printf(writer->text,
                               "Spread %s = spread%u(call, v%u, group, %" PRIu64 ", %s);\n", name,
                               index->bits, index->id, step, lowest_index(indexing));
    return name;
}

static void transfer(RunWriter *writer, uint32_t place) {
    const Step *step = &writer->plan->steps[place];
    MeaningType type = step->meaning->types[0];
    bool stores = step->meaning->kind == MEANS_STORE;
    Value *address = read_slot(writer, step->sources[0], 64);
    Value *value = stores ? read_slot(writer, step->sources[1], bits_of(type))
                          : new_value(writer, bits_of(type));
    Indexing indexing =
        address->indexing.index ? address->indexing : (Indexing){address, .scale = 1};
    ensure_array(writer, indexing.index);
    (stores ? ensure_array : declare_array)(writer, value);
    close_loop(writer);
    const char *spread = find_spread(writer, indexing, type.bytes);
    g_autofree char *base =
        indexing.base ? g_strdup_printf("t%u", indexing.base->id) : g_strdup("0");
    g_string_append_printf(writer->text,
                           "if (!%s%zu((Access){call, %u, %zu, %s, %" PRIu64
                           "U, %s, .%s = v%u}, %s, v%u, group)) return %u;\n",
                           stores ? "store" : "load", 8 * type.bytes, place,
                           (*writer->site_count)++, base, indexing.scale, lowest_index(indexing),
                           indexing.index->bits == 64 ? "wide" : "narrow", indexing.index->id,
                           spread, value->id, place);
    if (!stores)
        write_slot(writer, step->target, value);
}

void run_writer_add(RunWriter *writer, uint32_t place) {
    const Step *step = &writer->plan->steps[place];
    if (step->meaning->kind == MEANS_VALUE)
        write_slot(writer, step->target, compute(writer, place));
    else
        transfer(writer, place);
}

static void keep_written(RunWriter *writer) {
    const Slot *slots = (const Slot *)(const void *)writer->written->data;
    for (guint i = 0; i < writer->written->len; i++) {
        Value *value = g_hash_table_lookup(writer->held, GUINT_TO_POINTER(slots[i]));
        if (value->bits > 1)
            ensure_array(writer, value);
    }
    close_loop(writer);
    for (guint i = 0; i < writer->written->len; i++) {
        Value *value = g_hash_table_lookup(writer->held, GUINT_TO_POINTER(slots[i]));
        if (value->bits > 1) {
            g_string_append_printf(writer->text, "keep%u(registers + %u, v%u, group);\n",
                                   value->bits, slots[i], value->id);
        } else {
            ensure_mask(writer, value);
            g_string_append_printf(writer->text, "keep_mask(registers + %u, t%u, group);\n",
                                   slots[i], value->id);
        }
    }
}

void run_writer_finish(RunWriter *writer, Slot guard) {
    Value *mask = guard ? read_slot(writer, guard, 1) : NULL;
    keep_written(writer);
    if (mask) {
        ensure_mask(writer, mask);
        g_string_append_printf(writer->text, "Mask guard = t%u;\n", mask->id);
    }
    g_string_free(writer->loop, TRUE);
    g_ptr_array_unref(writer->values);
    g_hash_table_unref(writer->held);
    g_hash_table_unref(writer->computed);
    g_hash_table_unref(writer->spreads);
    g_array_unref(writer->written);
    g_free(writer);
}
