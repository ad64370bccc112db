// The twin has: the directives; the shared variables; the support code; the hooks' own; and then
// the module's other declarations and its functions, in their order, if the kernel reaches them.
#include "runtime/instrument/instrument.h"

#include "runtime/base/numbers.h"
#include "runtime/instrument/body.h"
#include "runtime/instrument/support.h"
#include "runtime/ptx/statement.h"

enum {
    BLOCK_REGISTERS = 1 << 16,
    BLOCK_THREADS = 1024,
    FEWEST_REGISTERS = 32, // With these, registers keep no block off a multiprocessor.
    MOST_REGISTERS = 255,
    // Registers go to groups of four warps, in eights.
    GROUP_THREADS = 128,
    REGISTER_STEP = 8,
};

typedef struct {
    Rewriting rewriting;
    int registers;
    PtxReader reader;
    GString *directives, *rest;
} Pass;

static PtxRange range_of(const Pass *pass) {
    const char *text = pass->rewriting.survey->program.module->text;
    PtxToken first = ptx_reader_token(&pass->reader, 0),
             last = ptx_reader_token(&pass->reader, pass->reader.tokens->len - 1);
    return (PtxRange){(size_t)(first.start - text), (size_t)(last.start + last.length - text)};
}

static void copy(const Pass *pass, PtxRange range, GString *out) {
    g_string_append_len(out, pass->rewriting.survey->program.module->text + range.begin,
                        (gssize)(range.end - range.begin));
    g_string_append_c(out, '\n');
}

static bool starts_with(const Pass *pass, const char *word) {
    return ptx_token_is(ptx_reader_token(&pass->reader, 0), word);
}

static bool has_word(const Pass *pass, const char *word) {
    for (guint i = 0; i < pass->reader.tokens->len; i++)
        if (ptx_token_is(ptx_reader_token(&pass->reader, i), word))
            return true;
    return false;
}

static bool declares_one_of(const Pass *pass, const GPtrArray *variables) {
    size_t begin = range_of(pass).begin;
    for (guint i = 0; i < variables->len; i++)
        if (((const PtxVariable *)variables->pdata[i])->range.begin == begin)
            return true;
    return false;
}

static bool names_reached_function(const Pass *pass) {
    for (guint i = 0; i < pass->reader.tokens->len; i++) {
        PtxToken token = ptx_reader_token(&pass->reader, i);
        g_autofree char *word = g_strndup(token.start, token.length);
        if (g_hash_table_contains(pass->rewriting.survey->function_names, word))
            return !g_str_equal(word, "vprintf"); // The support code declares it.
    }
    return false;
}

static bool is_kept_declaration(const Pass *pass) {
    const Survey *survey = pass->rewriting.survey;
    if (has_word(pass, ".func") || has_word(pass, ".entry") || starts_with(pass, ".alias"))
        return names_reached_function(pass);
    return declares_one_of(pass, survey->variables) &&
           !declares_one_of(pass, survey->program.shared);
}

// Reads the body that follows a heading.
static GPtrArray *read_leads(Pass *pass) {
    GPtrArray *leads = g_ptr_array_new_with_free_func(g_free);
    GString *lead = g_string_new(NULL);
    ptx_reader_next(&pass->reader);
    while (ptx_reader_next(&pass->reader) && pass->reader.depth > 0) {
        if (pass->reader.kind == PTX_INSTRUCTION) {
            g_ptr_array_add(leads, g_string_free(lead, false));
            lead = g_string_new(NULL);
        } else if (pass->reader.kind != PTX_OTHER &&
                   !declares_one_of(pass, pass->rewriting.survey->program.shared)) {
            copy(pass, range_of(pass), lead);
        }
    }
    g_ptr_array_add(leads, g_string_free(lead, false));
    return leads;
}

// The twin needs more registers than the kernel, so its own limit replaces the kernel's.
static void put_heading(Pass *pass, const PtxFunction *function) {
    g_autoptr(GString) heading = g_string_new(NULL);
    copy(pass, range_of(pass), heading);
    if (function != pass->rewriting.survey->program.entry) {
        g_string_append(pass->rest, heading->str);
        return;
    }
    g_autoptr(GRegex) limit =
        g_regex_new("\\.(maxntid|minnctapersm|maxnctapersm|maxnreg)[\\s\\d,]+", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(limit, heading->str, -1, 0, "", 0, NULL);
    g_string_append_printf(pass->rest, "%s.maxnreg %d\n", bare, pass->registers);
}

static const PtxFunction *reached_function_here(const Pass *pass) {
    const GPtrArray *functions = pass->rewriting.survey->program.functions;
    for (guint i = 0; i < functions->len; i++)
        if (((const PtxFunction *)functions->pdata[i])->range.begin == range_of(pass).begin)
            return functions->pdata[i];
    return NULL;
}

static void take_statement(Pass *pass) {
    const PtxFunction *function = reached_function_here(pass);
    if (function) {
        put_heading(pass, function);
        g_autoptr(GPtrArray) leads = read_leads(pass);
        body_rewrite(&pass->rewriting, function, (char *const *)leads->pdata, pass->rest);
    } else if (starts_with(pass, ".version") || starts_with(pass, ".address_size")) {
        copy(pass, range_of(pass), pass->directives);
    } else if (starts_with(pass, ".target")) { // Without "debug", whose sections are left out.
        PtxToken target = ptx_reader_token(&pass->reader, 1);
        g_string_append_printf(pass->directives, ".target %.*s\n", (int)target.length,
                               target.start);
    } else if (pass->reader.kind == PTX_DECLARATION && is_kept_declaration(pass)) {
        copy(pass, range_of(pass), pass->rest);
    }
}

static void put_shared(const Pass *pass, GString *out) {
    const GPtrArray *shared = pass->rewriting.survey->program.shared;
    for (guint i = 0; i < shared->len; i++) {
        const PtxVariable *variable = shared->pdata[i];
        const PtxVariable *previous = i ? shared->pdata[i - 1] : NULL;
        if (!previous || previous->range.begin != variable->range.begin)
            copy(pass, variable->range, out);
    }
}

char *instrument_kernel(const Survey *survey, const Instrumenting *how, Sites *sites) {
    static const TwinHooks none;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GString) rest = g_string_new(NULL);
    GString *out = g_string_new(NULL);
    // The assembler compiles each function apart, so the kernel's own limit does not reach them.
    g_string_printf(out, "// maxrregcount=%d\n", how->registers);
    Pass pass = {{survey, sites, how->hooks ? how->hooks : &none, how->state, files, 0},
                 how->registers,
                 ptx_reader_open(survey->program.module->text),
                 out,
                 rest};
    while (ptx_reader_next(&pass.reader))
        if (pass.reader.depth == 0)
            take_statement(&pass);
    ptx_reader_close(&pass.reader);

    put_shared(&pass, out);
    support_declare(survey, sites ? g_hash_table_size(sites->lines) : 0, out);
    if (sites)
        support_define_examine(survey, out);
    if (pass.rewriting.hooks->declare)
        pass.rewriting.hooks->declare(how->state, out);
    g_string_append(out, rest->str);
    for (guint i = 0; i < files->len; i++)
        g_string_append_printf(out, ".file %u \"%s\"\n", i + 1, (const char *)files->pdata[i]);
    return g_string_free(out, false);
}

char *instrument_scout(const Survey *survey, int registers) {
    return instrument_kernel(survey, &(Instrumenting){.registers = registers}, NULL);
}

static int most_threads(const PtxFunction *entry) {
    const unsigned *bound =
        entry->required_threads[0] ? entry->required_threads : entry->max_threads;
    double threads = (double)bound[0] * MAX(bound[1], 1) * MAX(bound[2], 1);
    return threads ? (int)MIN(threads, BLOCK_THREADS) : BLOCK_THREADS;
}

int instrument_registers(const PtxFunction *entry, int own, bool cooperative) {
    own = (int)round_up(CLAMP(own, 1, MOST_REGISTERS), REGISTER_STEP);
    int groups = MIN((int)divide_up(most_threads(entry), GROUP_THREADS),
                     BLOCK_REGISTERS / own / GROUP_THREADS);
    int room = BLOCK_REGISTERS / (groups * GROUP_THREADS) / REGISTER_STEP * REGISTER_STEP;
    return CLAMP(cooperative ? own : room, FEWEST_REGISTERS, MOST_REGISTERS);
}
