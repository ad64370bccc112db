// A PTX module: it is parsed, its variables are moved, and each kernel is decoded for the CPU
// device and rewritten for both checks. Nothing is executed.
#include "runtime/check/code/instrument.h"
#include "runtime/check/full/full_code.h"
#include "runtime/interpreter/program.h"
#include "runtime/ptx/symbols.h"
#include "tests/fuzz/target.h"

enum { REGISTERS = 64 };

static void write_twin(const Survey *survey, Instrumenting how) {
    Sites sites = sites_new();
    g_free(instrument_kernel(survey, &how, &sites));
    sites_clear(&sites);
}

static void write_twins(const PtxModule *module, const PtxFunction *entry) {
    json_auto_t *places = json_object();
    Survey survey = survey_kernel(module, entry, places);
    write_twin(&survey, (Instrumenting){.registers = REGISTERS});
    FullPlan plan;
    full_plan_make(&plan, &survey.program, "");
    write_twin(&survey, (Instrumenting){&full_code_hooks, &plan, REGISTERS});
    g_ptr_array_unref(plan.sites);
    g_hash_table_unref(plan.numbers);
    survey_clear(&survey);
}

static void move_variable(const char *text, const char *symbol) {
    ptx_variable_bytes(text, symbol);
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
        program_free(program_decode(module, function, addresses));
        write_twins(module, function);
    }
    return 0;
}
