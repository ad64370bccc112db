#include "runtime/memory/report.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/uplink.h"
#include "runtime/base/variables.h"
#include "runtime/shared/addresses.h"
#include "runtime/shared/text.h"

// A program's names

static struct {
    GMutex lock;
    json_t *by_line;   // NULL outside a program.
    GHashTable *turns; // From a line's names to how often it has allocated.
    GHashTable *by_address;
} names;

void pointer_names_start(json_t *by_line) {
    names.turns = g_hash_table_new(NULL, NULL);
    names.by_address = g_hash_table_new(NULL, NULL);
    names.by_line = json_incref(by_line);
}

void pointer_names_note(const char *where, uint64_t address) {
    if (!names.by_line)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names.lock);
    json_t *line = json_object_get(names.by_line, where);
    size_t turn = GPOINTER_TO_SIZE(g_hash_table_lookup(names.turns, line));
    g_hash_table_insert(names.turns, line, GSIZE_TO_POINTER(turn + 1));
    const char *name =
        json_string_value(json_array_get(line, turn % MAX(json_array_size(line), 1)));
    g_hash_table_insert(names.by_address, (void *)address, (char *)name);
}

// The name for the last allocation at `address`, or NULL. It lasts for good.
static const char *pointer_names_find(uint64_t address) {
    if (!names.by_line)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names.lock);
    return g_hash_table_lookup(names.by_address, (void *)address);
}

// Reports

enum { HOLDERS_SHOWN = 5 };

// Allocations with one label, such as all that a loop has leaked.
typedef struct {
    const char *label;
    uint64_t bytes, count;
} Holder;

typedef struct {
    const char *no_holders, *holders;
    bool is_program;
} Wording;

static Wording wording = {"This notebook holds none of it.",
                          "The largest holders (%arrays lists them, %free releases them):", false};

void report_speak_of_program(void) {
    wording = (Wording){"The program holds none of it; %arrays lists what the notebook holds.",
                        "The program's largest holders (%arrays lists the notebook's):", true};
}

static bool points_at(Variable variable, uint64_t address) {
    return variable.element.type && variable.size == sizeof address &&
           memcmp((const void *)variable.address, &address, sizeof address) == 0;
}

const char *allocation_name(const Allocation *allocation) {
    if (allocation_is_variable(allocation))
        return allocation->name;
    // The name that it was declared under comes before any alias.
    if (*allocation->name && points_at(variables_find(allocation->name), allocation->address))
        return allocation->name;
    const char *pointer = variables_pointing_at(allocation->address).name;
    if (!pointer && allocation->loans && *allocation->name)
        return allocation->name;
    return pointer ? pointer : pointer_names_find(allocation->address);
}

char *allocation_label(const Allocation *allocation) {
    if (allocation->kind == ALLOCATION_INTERNAL)
        return g_strdup("icuda's own scratch memory");
    const char *name = allocation_name(allocation);
    if (name)
        return g_strdup(name);
    GString *label = g_string_new("unnamed memory");
    if (*allocation->name)
        g_string_append_printf(label, " (once %s)", allocation->name);
    if (*allocation->where)
        g_string_append_printf(label, " allocated at %s", allocation->where);
    return g_string_free(label, false);
}

static bool competes_with(const Allocation *held, const Allocation *asked) {
    if (held->kind == ALLOCATION_PINNED || asked->kind == ALLOCATION_PINNED)
        return held->kind == asked->kind;
    return held->device == asked->device;
}

// From label to Holder.
static GHashTable *group_holders(const GPtrArray *live, const Allocation *asked) {
    GHashTable *holders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (unsigned i = 0; i < live->len; i++) {
        const Allocation *held = live->pdata[i];
        if (!competes_with(held, asked))
            continue;
        g_autofree char *label = allocation_label(held);
        Holder *holder = g_hash_table_lookup(holders, label);
        if (!holder) {
            holder = g_new0(Holder, 1);
            holder->label = label;
            g_hash_table_insert(holders, g_steal_pointer(&label), holder);
        }
        holder->bytes += held->size;
        holder->count++;
    }
    return holders;
}

static int largest_first(const void *a, const void *b) {
    const Holder *first = a, *second = b;
    if (first->bytes == second->bytes)
        return strcmp(first->label, second->label);
    return first->bytes < second->bytes ? 1 : -1;
}

static void add_holder(Error *err, const Holder *holder) {
    g_autofree char *bytes = text_bytes(holder->bytes);
    if (holder->count > 1)
        error_add_line(err, "  %12s  %s (%" PRIu64 " allocations)", bytes, holder->label,
                       holder->count);
    else
        error_add_line(err, "  %12s  %s", bytes, holder->label);
}

static void add_holders(Error *err, const GPtrArray *live, const Allocation *asked) {
    g_autoptr(GHashTable) by_label = group_holders(live, asked);
    g_autoptr(GList) holders = g_list_sort(g_hash_table_get_values(by_label), largest_first);
    if (!holders) {
        error_add_line(err, "  %s", wording.no_holders);
        return;
    }
    error_add_line(err, "  %s", wording.holders);
    Holder rest = {.label = "all others"};
    int shown = 0;
    for (const GList *link = holders; link; link = link->next) {
        const Holder *holder = link->data;
        if (shown++ < HOLDERS_SHOWN) {
            add_holder(err, holder);
        } else {
            rest.bytes += holder->bytes;
            rest.count += holder->count;
        }
    }
    if (rest.count)
        add_holder(err, &rest);
}

void report_out_of_memory(Error *err, const Allocation *asked, uint64_t free_bytes,
                          uint64_t total_bytes, const GPtrArray *live) {
    g_autofree char *asked_text = text_bytes(asked->size);
    g_autofree char *free_text = text_bytes(free_bytes);
    g_autofree char *total_text = text_bytes(total_bytes);
    g_autofree char *place = asked->kind == ALLOCATION_PINNED
                                 ? g_strdup("the host")
                                 : g_strdup_printf("device %d", asked->device);
    error_set(err, ERROR_OUT_OF_MEMORY, "asked for %s%s%s, and %s has %s free of %s", asked_text,
              *asked->name ? " for " : "", asked->name, place, free_text, total_text);
    if (*asked->where)
        error_add_line(err, "  %s", asked->where);
    add_holders(err, live, asked);
}

void report_mortal(const Allocation *allocation) {
    if (wording.is_program) // Its memory ends with it anyway.
        return;
    const char *cause =
        !allocation->is_unshared ? "This GPU's driver cannot map memory at the same address again"
        : allocation->block      ? "This GPU's driver cannot share this memory between processes"
        : slot_range.bytes       ? "This GPU's driver has no more addresses for memory to be shared"
                                 : "This GPU's driver cannot share memory between processes";
    g_autofree char *text = g_strdup_printf(
        "%s, so device arrays may be lost after a crash or a kernel's fault.", cause);
    uplink_try(&(Ask){ASK_SHOW_TEXT, .show.text = text}, NULL);
}

void report_bad_free(Error *err, uint64_t address, const Allocation *holder) {
    g_autofree char *label = holder ? allocation_label(holder) : NULL;
    if (!holder)
        error_set(err, ERROR_CUDA, "cannot free 0x%" PRIx64 ": CUDA did not allocate it", address);
    else if (holder->state == ALLOCATION_FREED)
        error_set(err, ERROR_CUDA, "cannot free %s: it was already freed%s%s", label,
                  *holder->freed_where ? " at " : "", holder->freed_where);
    else
        error_set(err, ERROR_CUDA,
                  "cannot free an address %" PRIu64 " byte%s into %s, only its start",
                  address - holder->address, text_plural(address - holder->address), label);
}
