// A PTX module: it is parsed, its variables are moved, and each kernel is decoded for the CPU
// device and made ready for each kind of check. Nothing is executed.
#include "runtime/check/watch/runner.h"
#include "runtime/cpu/interpreter/program.h"
#include "runtime/shared/ptx/symbols.h"
#include "runtime/shared/twin/instrument.h"
#include "runtime/shared/twin/proof.h"
#include "runtime/shared/twin/screen_code.h"
#include "tests/fuzz/target.h"

enum { REGISTERS = 64, STEPS = 4096, MOST_PARAMETER_BYTES = 1 << 15 };

static void write_twin(const KernelFacts *facts, SliceKind kind) {
    g_autoptr(Slice) slice = slice_new(facts, kind, 0);
    Sites sites = sites_new();
    g_free(instrument_kernel(slice, REGISTERS, &sites));
    sites_clear(&sites);
}

static void try_proof(const KernelFacts *facts) {
    static uint8_t zeros[MOST_PARAMETER_BYTES];
    const PtxFunction *entry = facts->program.entry;
    g_autofree void **arguments = g_new(void *, entry->parameter_count);
    for (size_t i = 0; i < entry->parameter_count; i++)
        arguments[i] = zeros;
    g_autoptr(Slice) slice = slice_new(facts, SLICE_BOUNDS, 0);
    ProofCode *code = proof_code_new(slice);
    if (!code)
        return;
    Bounds bounds[SOURCES_MAX];
    for (size_t i = 0; i < SOURCES_MAX; i++)
        bounds[i] = (Bounds){0, MOST_PARAMETER_BYTES};
    Prover *prover = prover_new(code);
    prover_run(prover, &(ProofLaunch){{3, 2, 1}, {32, 2, 1}, 1, 64, arguments, .bounds = bounds},
               STEPS);
    prover_free(prover);
}

static void check(const PtxModule *module, const PtxFunction *entry) {
    for (size_t i = 0; i < entry->parameter_count; i++)
        if (entry->parameters[i]->bytes > MOST_PARAMETER_BYTES) // No device would load it.
            return;
    json_auto_t *places = json_object();
    g_autoptr(KernelFacts) facts = facts_new(module, entry, places);
    try_proof(facts);
    write_twin(facts, SLICE_ADDRESSES);
    write_twin(facts, SLICE_WHOLE);
    if (screen_code_suits(facts))
        write_twin(facts, SLICE_SCREEN);
    g_autoptr(Slice) addresses = slice_new(facts, SLICE_ADDRESSES, 0);
    g_autofree uint64_t *variables = g_new0(uint64_t, module->variable_count);
    Roles *roles = roles_new(facts);
    program_free(runner_decode(addresses, roles, variables, (Taps){.traces_nans = true}));
    roles_free(roles);
}

static void move_variable(const char *text, const char *symbol) {
    g_hash_table_unref(ptx_variable_sizes(text));
    g_free(ptx_fix_addresses(text, &(PtxFixedAddress){symbol, UINT64_C(1) << 40}, 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size);
    move_variable(text, "table");
    Error err = {0};
    g_autoptr(PtxModule) module = ptx_parse(text, &err);
    g_assert_true(module ? !err.kind : err.kind && *err.message);
    error_clear(&err);
    g_autofree uint64_t *addresses = module ? g_new0(uint64_t, module->variable_count) : NULL;
    for (size_t i = 0; module && i < module->function_count; i++) {
        const PtxFunction *function = module->functions[i];
        if (!function->is_entry || !function->has_body)
            continue;
        program_free(program_decode(module, function, addresses, NULL));
        check(module, function);
    }
    return 0;
}
