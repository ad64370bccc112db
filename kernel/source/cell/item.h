// item.h: the top-level pieces of a cell. The cell owns them, and lives while any is in a scope.
#pragma once
#include <jansson.h>
#include <stdint.h>

#include "kernel/source/cell/declaration.h"
#include "kernel/source/cell/macro.h"
#include "runtime/shared/messages.h"

typedef enum {
    ITEM_INCLUDE, // Of a system header; the project's own are split like the cell.
    ITEM_MACRO,
    ITEM_UNDEF,
    ITEM_USING, // Also a pragma that holds for what follows.
    ITEM_TYPE,  // Also an alias, and the bare declaration of a namespace.
    ITEM_FUNCTION,
    ITEM_CONSTANT,
    ITEM_DEVICE_VARIABLE,
    ITEM_VARIABLE,
    ITEM_VERBATIM, // Any other declaration, emitted as it was written.
    ITEM_CHECK,    // static_assert or #error: for its own cell alone.
    ITEM_STATEMENT,
    ITEM_RESULT,
} ItemKind;

// The namespaces and other blocks around an item.
typedef struct {
    const char *opening, *closing; // Source text.
    const char *path;              // "" or "outer::inner::".
} Enclosure;

// The owner of items that apply to everything after them, such as `using namespace std`.
#define OWNER_EVERYTHING ""

typedef struct Cell Cell;

typedef struct {
    ItemKind kind;
    Cell *cell;
    uint64_t position; // In the notebook's history: by cell, then within it.
    uint64_t order;    // Where it is emitted: the position of the first item that it stands for.
    Tokens *tokens;
    Declaration declaration; // Of `tokens`; zero for directives and statements.
    Enclosure enclosure;
    Side sides;        // Where it exists.
    GPtrArray *names;  // What it declares, without the enclosure's path.
    GPtrArray *owners; // Names that bring it along: the class of a member, an operator's operands.
    bool is_prototype; // Also a class's forward declaration, and an `extern` one.
    bool is_kernel;
    bool is_array;   // Declared by %array.
    bool is_mutable; // A constexpr variable that has a mutable member.
    bool is_default; // A macro under its own #ifndef.
    Macro *macro;

    // For variables, once their declaration has run:
    Variable *value;  // As the worker has it, with interned texts.
    char *layout;     // Of the notebook's types in it; see layout.h.
    json_t *sizes;    // See sizes.h; may be NULL.
    bool keeps_value; // A device variable takes over that of the one that it replaces.
    bool is_misfit;   // It is lost because its declaration now means another type.
    char *lost;       // Why its value has gone, or NULL.
} Item;

struct Cell {
    unsigned serial; // Grows with every cell, whatever the client numbers it.
    const char *id;  // What the client calls the cell, however it is edited; or NULL.
    bool is_program; // It defines main: its items stay as they were written, and private.
    Strings *strings;
    GPtrArray *items;
    GHashTable *macro_history; // From a name to its ITEM_MACROs and ITEM_UNDEFs here, in order.
    json_t *headers;           // From the label of each header that it split to the text.
    json_t *loads;   // The files that it read as it ran (each a packed ASK_FILE_LOADED), or NULL.
    Tokens *written; // A program's text with its project's headers, before any reading; or NULL.
    json_t *objects; // The paths of those that a program is linked with, or NULL.
    bool is_draft;
    bool is_variant; // Of a sweep, which must undo what it does.
    // If its reading may have to be repeated (premises.h):
    json_t *premises;
    Tokens *source;
    Cell *first_reading; // Which owns the text of `source`, if that is another.
    // For a cell from cell_repeat:
    Cell *original;
    const char *original_label, *label;
};

Cell *cell_new(unsigned serial);
// Another run of `original`, whose items share its tokens and values. What has `original_label`
// there has `label` here. Both are copied.
Cell *cell_repeat(Cell *original, const char *original_label, unsigned serial, const char *label);
Cell *cell_ref(Cell *cell);
void cell_unref(Cell *cell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cell, cell_unref)

// The position that its next item will have. The low 32 bits are its index in `items`.
uint64_t cell_next_position(const Cell *cell);
// Appends an item at the top level, which takes `tokens`.
Item *cell_add_item(Cell *cell, ItemKind kind, Tokens *tokens);

Span item_span(const Item *item);
const char *item_name(const Item *item);  // The first, or "".
char *item_full_name(const Item *item);   // With the enclosure's path.
const char *item_label(const Item *item); // "In[3]"
const char *item_type(const Item *item);  // As the compiler spelled it; "" until it has a value.
char *item_place(const Item *item);       // "In[3]:5"
bool item_declares(const Item *item, const char *name);
// Whether its value's type is made of a lambda's, which no source text can spell.
bool item_holds_lambda(const Item *item);
bool item_is_template(const Item *item);
bool item_is_namespace(const Item *item); // Or an alias of one.
// Whether a constant expression can be made of it: a type, a macro, a constant or anything
// constexpr.
bool item_is_fixed(const Item *item);
bool item_has_storage(const Item *item); // It is a variable or a device variable.
bool item_is_step(const Item *item);     // It runs: a statement, a result or a variable.
// Whether it stays in the notebook's scope after its cell. What we generate does not.
bool item_lasts(const Item *item);

// Sorts an array of items into the order in which they are emitted.
void items_sort(GPtrArray *items);
