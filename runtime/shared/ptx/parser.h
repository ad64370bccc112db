// parser.h: what the parts of ptx_parse share. Only runtime/shared/ptx/ includes it.
//
// The first failure is kept and leaves no more tokens to read, so a rule need not check after each
// step: it runs to its end on harmless values.
#pragma once
#include "runtime/shared/ptx/module.h"
#include "runtime/shared/ptx/names.h"
#include "runtime/shared/ptx/statement.h"

enum { PTX_MAX_NESTING = 256 }; // Of scopes, and of brackets.

typedef struct {
    PtxModule module;
    GPtrArray *blocks; // All the memory that it points to, but for its strings.
    GStringChunk *strings;
    GPtrArray *functions, *variables;
    GHashTable *functions_by_name, *variables_by_name;
} PtxStorage;

typedef struct {
    PtxStorage *storage;
    PtxReader reader;
    size_t at; // The next token of the statement.
    int nesting;
    bool failed;
    Error *err;
    PtxNames *names;
    GHashTable *aliases;   // From an alias to the name of its function.
    GHashTable *spellings; // From a spelling to an instruction that has only that filled in.
    PtxFunction *function; // Whose heading or body is being read.
} PtxParser;

void parser_fail(PtxParser *parser, const char *problem);
PtxToken parser_peek(const PtxParser *parser, size_t ahead); // Empty past the statement's end.
PtxToken parser_take(PtxParser *parser);
bool parser_sees(const PtxParser *parser, const char *text);
bool parser_accept(PtxParser *parser, const char *text);
void parser_expect(PtxParser *parser, const char *text);
bool parser_sees_directive(const PtxParser *parser);
bool parser_sees_name(const PtxParser *parser, size_t ahead);
const char *parser_name(PtxParser *parser); // Takes one.
// Brackets each rule that recurses. After false, the rule returns at once.
bool parser_descend(PtxParser *parser);
void parser_ascend(PtxParser *parser);

PtxRange parser_range_from(const PtxParser *parser, size_t first); // To the last token taken.
PtxRange parser_statement_range(const PtxParser *parser);

// What these return lasts as long as the module.
const char *parser_keep_text(PtxParser *parser, PtxToken token);
void *parser_keep(PtxParser *parser, const void *data, size_t bytes);
void *parser_keep_array(PtxParser *parser, GArray *array, size_t *count); // Takes `array`.

// module.c
PtxStorage *ptx_storage_new(const char *text);
PtxType ptx_type_named(PtxToken word);   // Without its dot; PTX_NO_TYPE if it is none.
PtxSpace ptx_space_named(PtxToken word); // PTX_GENERIC if it is none.

// constant.c
PtxOperand parse_constant(PtxParser *parser);
uint64_t parse_integer(PtxParser *parser);
int64_t parse_displacement(PtxParser *parser); // "+ 4" or "- 4"; 0 if neither follows.

// instruction.c
PtxInstruction parse_instruction(PtxParser *parser);
PtxOperand parse_list(PtxParser *parser, const char *closer); // After its opener.

// declaration.c
void parse_declaration(PtxParser *parser);
// NULL for one that is not in memory. Its name is declared only if `is_used`.
PtxVariable *parse_parameter(PtxParser *parser, bool is_used);
void parser_add_variable(PtxParser *parser, PtxVariable *variable);
void parse_attribute(PtxParser *parser); // Skips one, if it is there.

// initialiser.c. `strides` has the bytes of an element of each of `rank` dimensions.
void parse_initialiser(PtxParser *parser, PtxVariable *variable, const size_t *strides,
                       size_t rank);

// heading.c
bool parser_sees_heading(const PtxParser *parser);
// Before a body, it opens the scope of the parameters and sets parser->function.
void parse_heading(PtxParser *parser);
void parser_add_parameters(PtxParser *parser, const PtxFunction *function);
