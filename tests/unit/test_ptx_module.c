#include <criterion/criterion.h>

#include "runtime/shared/ptx/module.h"

static const char sample[] =
    ".version 8.0\n.target sm_80, debug\n.address_size 64\n"
    ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
    ".func (.param .b32 r) twice(.param .b32 x);\n"
    ".func (.param .b32 r) other_name(.param .b32 x);\n"
    ".global .attribute(.managed) .s16 grid[][3] = {{1, -2}, {(1 << 4) + 2 * 3}};\n"
    ".const .f32 weights[3] = {0f3FC00000, -2.5e-1};\n"
    ".global .u64 table[2] = {generic(grid)+4, twice};\n"
    ".global .u8 packed[2] = {0xFF(513), 0xFF00(generic(grid)+8)};\n"
    ".extern .shared .align 16 .b8 dynamic[];\n"
    ".func (.param .b32 r) twice(.param .b32 x) { ret; }\n"
    ".visible .entry k(.param .u64 .ptr .global .align 64 p) .maxntid 128, 2\n"
    ".pragma \"nounroll\"; {\n"
    "  .reg .b32 a, %r<4000000000>; .reg .pred %p<2>; .reg .v2 .f32 v;\n"
    "  .loc 1 7 1\n"
    "  @!%p1 ld.shared::cta .v2.u32 {%r3999999999, a}, [dynamic+-8];\n"
    "  .loc 2 20 3, function_name $L__info_string0, inlined_at 1 7 1\n"
    "  {.reg.b16 a, %r<2>; bra DONE; add.u16 a, %r1, %r2; DONE: }\n"
    "  { DONE: bra DONE; }\n"
    "  shfl.sync.up.b32 a|%p0, %tid.x, WARP_SZ, v.x, -1;\n"
    "  { .param .b32 in; shape: .callprototype (.param .b32 _) _ (.param .b32 _);\n"
    "    call (in), other_name, (in), shape; }\n"
    "  cases: .branchtargets END, END;\n"
    "  brx.idx a, cases;\n"
    "END: }\n"
    ".alias other_name, twice;\n"
    ".section .debug_str { $L__info_string0: .b8 95,0 }\n"
    ".file 1 \"In[1]\"\n.file 2 \"a \\\"b\\\".h\", 0, 0\n";

static PtxModule *module;
static const PtxFunction *kernel;

static void parse_sample(void) {
    Error err = {0};
    module = ptx_parse(sample, &err);
    cr_assert_not_null(module, "%s", err.message);
    kernel = ptx_find_function(module, "k");
    cr_assert_eq(kernel->instruction_count, 7);
}

static void free_sample(void) {
    ptx_module_free(module);
}

static const PtxOperand *operand(size_t instruction, size_t index) {
    return &kernel->instructions[instruction].operands[index];
}

TestSuite(ptx_module, .init = parse_sample, .fini = free_sample);

Test(ptx_module, an_instruction_comes_apart) {
    const PtxInstruction *load = &kernel->instructions[0];
    cr_expect_eq(module->arch, 80);
    cr_expect_str_eq(load->spelling, "ld.shared::cta.v2.u32");
    cr_expect(load->space == PTX_SHARED && load->types[0] == PTX_U32 && load->guard->negated);
    cr_expect_eq(ptx_vector_length(load), 2);
    cr_expect_eq(operand(0, 1)->offset, -8);
    cr_expect_eq(operand(0, 1)->items[0].variable, ptx_find_variable(module, "dynamic"));
    cr_expect(sample[load->range.begin] == '@' && sample[load->range.end - 1] == ';');
    cr_expect(operand(4, 0)->kind == PTX_PAIR && operand(4, 1)->kind == PTX_SPECIAL);
    cr_expect(operand(4, 2)->bits == 32 && operand(4, 4)->bits == UINT64_MAX);
    cr_expect_eq(operand(4, 3)->kind, PTX_SPECIAL, "a vector register is left to be refused");
}

Test(ptx_module, an_inner_scope_hides_registers_and_labels) {
    cr_expect_eq(kernel->register_count, 7);
    cr_expect_eq(kernel->registers[operand(2, 0)->index].type, PTX_B16);
    cr_expect_eq(kernel->registers[operand(2, 1)->index].type, PTX_B16);
    cr_expect_eq(kernel->registers[operand(2, 2)->index].type, PTX_B32);
    cr_expect_eq(operand(6, 0)->index, operand(0, 0)->items[1].index);
    cr_expect(operand(1, 0)->kind == PTX_LABEL && operand(1, 0)->index == 3);
    cr_expect(operand(6, 1)->item_count == 2 && operand(6, 1)->items[1].index == 7);
}

Test(ptx_module, a_definition_absorbs_its_prototype_and_aliases) {
    const PtxFunction *twice = ptx_find_function(module, "twice");
    cr_expect_eq(module->function_count, 3);
    cr_expect(twice->has_body && !ptx_find_function(module, "vprintf")->has_body);
    cr_expect(operand(5, 1)->function == twice && operand(5, 3)->kind == PTX_SPECIAL);
    cr_expect_eq(module->variable_count, 12);
    for (size_t i = 0; i < module->variable_count; i++)
        cr_expect_eq(module->variables[i]->index, (int)i);
    cr_expect_eq(kernel->parameters[0]->alignment, 8);
    cr_expect_arr_eq(kernel->max_threads, ((unsigned[]){128, 2, 1}), sizeof kernel->max_threads);
}

Test(ptx_module, initialisers_give_bytes_and_addresses) {
    const PtxVariable *grid = ptx_find_variable(module, "grid");
    cr_assert_eq(grid->bytes, 12);
    cr_expect_arr_eq(grid->initial, ((int16_t[]){1, -2, 0, 22, 0, 0}), 12);
    cr_expect_arr_eq(ptx_find_variable(module, "weights")->initial, ((float[]){1.5F, -0.25F, 0}),
                     12);
    const PtxInitialAddress *table = ptx_find_variable(module, "table")->addresses;
    cr_expect(table[0].variable == grid && table[0].addend == 4 && table[0].byte == -1);
    cr_expect(table[1].offset == 8 && table[1].function == ptx_find_function(module, "twice"));
    const PtxVariable *packed = ptx_find_variable(module, "packed");
    cr_expect(packed->initial[0] == 1 && packed->addresses[0].byte == 1);
}

Test(ptx_module, a_location_knows_its_file_and_its_caller) {
    const PtxLocation *inlined = kernel->instructions[1].location;
    cr_expect_str_eq(inlined->file, "a \"b\".h");
    cr_expect_eq(inlined->line, 20);
    cr_expect_str_eq(inlined->inlined_at->file, "In[1]");
    cr_expect_eq(inlined->inlined_at->line, 7);
}

Test(ptx_module, a_run_of_numbers_gives_what_each_would) {
    Error err = {0};
    g_autoptr(PtxModule) table =
        ptx_parse(".global .u16 t[2][6] = {{1, 0, 513, 010, 7, 9}, {4, 5, 2, 3 + 1}};\n"
                  ".global .f32 f[] = {1, 2, 3, 4};",
                  &err);
    cr_assert_not_null(table, "%s", err.message);
    cr_expect_arr_eq(ptx_find_variable(table, "t")->initial,
                     ((uint16_t[]){1, 0, 513, 8, 7, 9, 4, 5, 2, 4, 0, 0}), 24);
    cr_expect_arr_eq(ptx_find_variable(table, "f")->initial, ((float[]){1, 2, 3, 4}), 16);
}

static void expect_refusal(const char *text, const char *complaint) {
    Error err = {0};
    cr_assert_null(ptx_parse(text, &err), "accepted: %.80s", text);
    cr_expect_not_null(strstr(err.message, complaint), "got: %s", err.message);
    error_clear(&err);
}

Test(ptx_module, malformed_text_is_refused_with_its_line) {
    expect_refusal("\n\n.entry k() { add.u32 a b; }", "line 3");
    expect_refusal(".entry k() { ret;", "does not end");
    expect_refusal(".entry k() {} .entry k() {}", "defined twice");
    expect_refusal(".global .u32 a[1] = {1, 2};", "too long");
    expect_refusal(".global .u32 a[2] = {1, 2, 3, 4, 5};", "too long");
    expect_refusal(".global .u64 a[4294967296][4294967296];", "too large");
    expect_refusal(".global .u32 a = 1 / 0;", "by zero");
    for (const char *bracket = "{(["; *bracket; bracket++) {
        g_autofree char *run = g_strnfill(100000, *bracket);
        g_autofree char *operands = g_strconcat(".entry k() { mov a, ", run, NULL);
        g_autofree char *initialiser = g_strconcat(".global .u8 a[1] = ", run, NULL);
        expect_refusal(run, "line 1");
        expect_refusal(operands, "line 1");
        expect_refusal(initialiser, "line 1");
    }
}

static void damage(GString *text, GRand *random) {
    int place = g_rand_int_range(random, 0, (int)text->len);
    int from = g_rand_int_range(random, 0, sizeof sample - 12);
    int length = g_rand_int_range(random, 1, 12), kind = g_rand_int_range(random, 0, 3);
    if (kind == 0)
        text->str[place] = (char)g_rand_int_range(random, 1, 256);
    else if (kind == 1)
        g_string_erase(text, place, MIN(length, (int)text->len - place));
    else
        g_string_insert_len(text, place, sample + from, length);
}

Test(ptx_module, damaged_text_gives_a_module_or_an_error) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) text = g_string_new(sample);
        for (int i = 0; i <= round % 3; i++)
            damage(text, random);
        Error err = {0};
        g_autoptr(PtxModule) damaged = ptx_parse(text->str, &err);
        cr_assert_eq(damaged == NULL, err.message != NULL, "%s", text->str);
        error_clear(&err);
    }
}
