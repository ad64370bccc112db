#include "kernel/notebook/preassembly.h"

#include "runtime/shared/json.h"
#include "runtime/shared/text.h"
#include "runtime/shared/twin/instrument.h"
#include "runtime/shared/twin/plan.h"

enum {
    MOST_PTX_BYTES = 1 << 20, // More comes from a library, most of whose kernels never run.
    CORES_TO_LOOK_AHEAD = 4,
};

bool preassembly_has_cores_to_look_ahead(void) {
    return g_get_num_processors() >= CORES_TO_LOOK_AHEAD;
}

// PTX alone comes with no figures. The twin is the same for all kernels of up to 64 registers.
static int registers_of(const json_t *module, const char *symbol) {
    size_t i;
    const json_t *kernel;
    json_array_foreach (json_object_get(module, "kernels"), i, kernel)
        if (g_str_equal(json_get_string(kernel, "symbol"), symbol))
            return (int)json_get_int(kernel, "registers");
    return 0;
}

// A kernel that uses device variables has their addresses in its twin, which only the worker knows.
static bool needs_addresses(const KernelFacts *facts) {
    for (guint i = 0; i < facts->variables->len; i++)
        if (facts_is_state(facts->variables->pdata[i]))
            return true;
    return false;
}

// NULL if the kernel needs none, or it cannot be foreseen.
static char *write_twin(const KernelFacts *facts, int own_registers) {
    const PtxFunction *entry = facts->program.entry;
    g_autofree char *name = text_kernel_name(entry->name);
    Plan plan = plan_check(facts, &(Situation){.is_initialiser = text_kernel_is_ours(name)});
    if (!plan.is_needed || needs_addresses(facts))
        return NULL;
    g_autoptr(Slice) slice = slice_new(facts, SLICE_ADDRESSES, 0);
    if (slice->obstacle)
        return NULL;
    Sites sites = sites_new();
    char *text =
        instrument_kernel(slice, instrument_registers(entry, own_registers, false), &sites);
    sites_clear(&sites);
    return text;
}

void preassembly_start_twins(Compiler *compiler, const json_t *module, json_t *places) {
    g_autofree char *text = NULL;
    gsize bytes = 0;
    if (!g_file_get_contents(json_get_string(module, "ptx"), &text, &bytes, NULL) ||
        bytes > MOST_PTX_BYTES)
        return;
    Error ignored = {0}; // The worker meets the same failure, and reports it.
    g_autoptr(PtxModule) ptx = ptx_parse(text, &ignored);
    error_clear(&ignored);
    for (size_t i = 0; ptx && i < ptx->function_count && compiler_has_spare_core(compiler); i++) {
        const PtxFunction *entry = ptx->functions[i];
        if (!entry->is_entry || !entry->has_body)
            continue;
        g_autoptr(KernelFacts) facts = facts_new(ptx, entry, places);
        g_autofree char *twin = write_twin(facts, registers_of(module, entry->name));
        if (twin)
            build_leave(compiler_start_assembly(compiler, twin, (int)json_get_int(module, "arch")));
    }
}

void preassembly_look_ahead(Compiler *compiler, const Unit *unit, int arch, const Build *build,
                            int interrupt_fd) {
    Build *early = compiler_start_ptx(compiler, unit, arch);
    if (!build_ends_first(early, build, interrupt_fd)) {
        build_leave(early); // It may be precompiling headers, which the next one will need.
        return;
    }
    Error ignored = {0}; // The unit's own build has the same to say.
    json_auto_t *module = build_finish(early, interrupt_fd, &ignored);
    error_clear(&ignored);
    if (module)
        preassembly_start_twins(compiler, module, unit->places);
}
