// The twin has: the directives; the shared variables; the support code; and then
// the module's other declarations and its functions, in their order, if the kernel reaches them.
#include "runtime/shared/twin/instrument.h"

#include <string.h>

#include "runtime/shared/numbers.h"
#include "runtime/shared/ptx/statement.h"
#include "runtime/shared/twin/body.h"
#include "runtime/shared/twin/screen_code.h"
#include "runtime/shared/twin/support.h"

enum {
    BLOCK_REGISTERS = 1 << 16,
    BLOCK_THREADS = 1024,
    FEWEST_REGISTERS = 32, // With these, registers keep no block off a multiprocessor.
    MOST_REGISTERS = 255,
    // Registers go to groups of four warps, in eights.
    GROUP_THREADS = 128,
    REGISTER_STEP = 8,
    WIDEST_ACCESS_BYTES = 16,
};

typedef struct {
    Rewriting rewriting;
    const KernelFacts *facts;
    int registers;
    PtxReader reader;
    GString *directives, *rest;
} Pass;

static PtxRange range_of(const Pass *pass) {
    const char *text = pass->facts->program.module->text;
    PtxToken first = ptx_reader_token(&pass->reader, 0),
             last = ptx_reader_token(&pass->reader, pass->reader.tokens->len - 1);
    return (PtxRange){(size_t)(first.start - text), (size_t)(last.start + last.length - text)};
}

static void copy(const Pass *pass, PtxRange range, GString *out) {
    g_string_append_len(out, pass->facts->program.module->text + range.begin,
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

// No external function is but printf, and no other kernel.
static bool is_called(const Pass *pass, const char *name) {
    const PtxFunction *function = ptx_find_function(pass->facts->program.module, name);
    if (g_str_equal(name, "vprintf"))
        return pass->rewriting.slice->kind == SLICE_WHOLE;
    return !function || (function->has_body && !function->is_entry);
}

static bool names_reached_function(const Pass *pass) {
    for (guint i = 0; i < pass->reader.tokens->len; i++) {
        PtxToken token = ptx_reader_token(&pass->reader, i);
        g_autofree char *word = g_strndup(token.start, token.length);
        if (g_hash_table_contains(pass->facts->function_names, word))
            return is_called(pass, word);
    }
    return false;
}

static bool is_kept_declaration(const Pass *pass) {
    const KernelFacts *facts = pass->facts;
    if (has_word(pass, ".func") || has_word(pass, ".entry") || starts_with(pass, ".alias"))
        return names_reached_function(pass);
    return declares_one_of(pass, facts->variables) && !declares_one_of(pass, facts->program.shared);
}

static void clear_lead(void *lead) {
    g_free(((Lead *)lead)->text);
}

// Reads the body that follows a heading.
static GArray *read_leads(Pass *pass) {
    GArray *leads = g_array_new(false, false, sizeof(Lead));
    g_array_set_clear_func(leads, clear_lead);
    GString *text = g_string_new(NULL);
    size_t outermost = 0;
    int least_depth = 1;
    ptx_reader_next(&pass->reader);
    while (ptx_reader_next(&pass->reader) && pass->reader.depth > 0) {
        if (pass->reader.kind == PTX_INSTRUCTION) {
            g_array_append_vals(leads, &(Lead){g_string_free(text, false), outermost}, 1);
            text = g_string_new(NULL);
            outermost = 0;
            least_depth = pass->reader.depth;
        } else if (pass->reader.kind != PTX_OTHER &&
                   !declares_one_of(pass, pass->facts->program.shared)) {
            copy(pass, range_of(pass), text);
        }
        if (pass->reader.depth < least_depth) {
            least_depth = pass->reader.depth;
            outermost = text->len;
        }
    }
    return g_array_append_vals(leads, &(Lead){g_string_free(text, false), outermost}, 1);
}

// The twin takes one more parameter, and its own limit on registers replaces the kernel's.
static void put_entry_heading(Pass *pass) {
    const PtxFunction *entry = pass->facts->program.entry;
    g_autoptr(GString) heading = g_string_new(NULL);
    copy(pass, range_of(pass), heading);
    g_autoptr(GRegex) limit =
        g_regex_new("\\.(maxntid|minnctapersm|maxnctapersm|maxnreg)[\\s\\d,]+", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(limit, heading->str, -1, 0, "", 0, NULL);
    const char *close = strrchr(bare, ')');
    int split = (int)(close ? (size_t)(close - bare) : strlen(bare));
    g_string_append_printf(
        pass->rest, "%.*s%s.param .align 8 .b8 " TWIN_ARGUMENT_SYMBOL "[%zu]%s.maxnreg %d\n", split,
        bare, entry->parameter_count ? ",\n" : (close ? "" : "("),
        instrument_argument_bytes(pass->facts), close ? close : ")\n", pass->registers);
}

// Its position among the program's functions, or -1.
static int reached_function_here(const Pass *pass) {
    const GPtrArray *functions = pass->facts->program.functions;
    for (guint i = 0; i < functions->len; i++)
        if (((const PtxFunction *)functions->pdata[i])->range.begin == range_of(pass).begin)
            return (int)i;
    return -1;
}

static void take_statement(Pass *pass) {
    int function = reached_function_here(pass);
    if (function >= 0) {
        if (function == 0)
            put_entry_heading(pass);
        else
            copy(pass, range_of(pass), pass->rest);
        g_autoptr(GArray) leads = read_leads(pass);
        body_rewrite(&pass->rewriting, (guint)function, (const Lead *)(void *)leads->data,
                     pass->rest);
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

// The twin's variables do not lie where the kernel's do, so each is given the alignment that a
// vector access to it may rely on.
static void put_shared(const Pass *pass, GString *out) {
    const GPtrArray *shared = pass->facts->program.shared;
    for (guint i = 0; i < shared->len; i++) {
        const PtxVariable *variable = shared->pdata[i];
        g_string_append_printf(out, "%s.shared .align %zu .b8 %s[",
                               variable->bytes ? "" : ".extern ",
                               MAX(variable->alignment, WIDEST_ACCESS_BYTES), variable->name);
        if (variable->bytes)
            g_string_append_printf(out, "%zu", variable->bytes);
        g_string_append(out, "];\n");
    }
}

size_t instrument_argument_bytes(const KernelFacts *facts) {
    return sizeof(TwinArgument) + facts->sources->len * sizeof(TwinRange);
}

char *instrument_kernel(const Slice *slice, int registers, Sites *sites) {
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(int64_t));
    GString *out = g_string_new(NULL);
    // The assembler compiles each function apart, so the kernel's own limit does not reach them.
    g_string_printf(out, "// maxrregcount=%d\n", registers);
    Pass pass = {{slice, sites, files, offsets, 0},
                 slice->facts,
                 registers,
                 ptx_reader_open(slice->facts->program.module->text),
                 out,
                 rest};
    while (ptx_reader_next(&pass.reader))
        if (pass.reader.depth == 0)
            take_statement(&pass);
    ptx_reader_close(&pass.reader);

    put_shared(&pass, out);
    support_define(slice, g_hash_table_size(sites->lines), offsets, out);
    screen_code_define(slice, out);
    g_string_append(out, rest->str);
    if (slice->calls_pointers)
        support_define_resolver(slice->facts, out);
    for (guint i = 0; i < files->len; i++)
        g_string_append_printf(out, ".file %u \"%s\"\n", i + 1, (const char *)files->pdata[i]);
    return g_string_free(out, false);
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
