// schema.h: structs to JSON and back, by one table of fields for each struct.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/error.h"

// Owns what a struct points to. Zero is an empty one.
typedef struct {
    GSList *blocks, *values;
} Store;

// Both take their argument, and return it.
void *store_keep(Store *store, void *block);
json_t *store_keep_json(Store *store, json_t *value);
void store_clear(Store *store);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Store, store_clear)

#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type const *at;                                                                            \
        size_t count;                                                                              \
    }
#define LIST_EACH(Type, item, list)                                                                \
    for (Type const *item = (list).at; item && item < (list).at + (list).count; item++)
#define ARRAY_EACH(Type, item, array)                                                              \
    for (Type *item = (Type *)(array)->data; item && item < (Type *)(array)->data + (array)->len;  \
         item++)
// Initialisers of a LIST that borrow.
#define LIST_OF(array)                                                                             \
    { (void *)(array)->data, (array)->len }
#define LIST_OF_POINTERS(array)                                                                    \
    { (void *)(array)->pdata, (array)->len }
// Makes the LIST at `list` of `array`, which it takes.
void store_keep_list(Store *store, void *list, GArray *array);

typedef LIST(char) Bytes;

typedef enum {
    FIELD_BOOL,
    FIELD_INTEGER,  // Of 4 or 8 bytes, or an enum.
    FIELD_INTEGERS, // An array of those of 8 bytes, or of the bits of doubles.
    FIELD_REAL,
    FIELD_TEXT,  // May be NULL.
    FIELD_CHARS, // An array that holds a string.
    FIELD_JSON,  // May be NULL.
    FIELD_BYTES,
    FIELD_STRUCT,
    FIELD_LIST,
} FieldKind;

// A table ends with a field that has no key.
typedef struct Field {
    const char *key;
    size_t offset, size; // A list has the size of an item.
    FieldKind kind, item_kind;
    const struct Field *inner; // The table of a struct, or of a list's structs.
} Field;

#define MEMBER(Type, name) (((Type *)0)->name)
// clang-format off
#define FIELD_KIND(member) _Generic((member), bool: FIELD_BOOL, double: FIELD_REAL, \
    const char *: FIELD_TEXT, char *: FIELD_CHARS, json_t *: FIELD_JSON, Bytes: FIELD_BYTES, \
    uint64_t *: FIELD_INTEGERS, int64_t *: FIELD_INTEGERS, double *: FIELD_INTEGERS, \
    int: FIELD_INTEGER, unsigned: FIELD_INTEGER, int64_t: FIELD_INTEGER, uint64_t: FIELD_INTEGER)
#define FIELD(Type, name) \
    {#name, offsetof(Type, name), sizeof(__typeof__(MEMBER(Type, name))), \
     FIELD_KIND(MEMBER(Type, name)), FIELD_INTEGER, NULL}
#define STRUCT_FIELD(Type, name, table) {#name, offsetof(Type, name), 0, FIELD_STRUCT, 0, table}
#define LIST_FIELD(Type, name, table) \
    {#name, offsetof(Type, name), sizeof *MEMBER(Type, name).at, FIELD_LIST, FIELD_STRUCT, table}
#define VALUES_FIELD(Type, name) \
    {#name, offsetof(Type, name), sizeof *MEMBER(Type, name).at, FIELD_LIST, \
     FIELD_KIND(*MEMBER(Type, name).at), NULL}
#define FIELDS(...) (const Field[]){__VA_ARGS__, {0}}
// clang-format on

// `table` may be NULL, for no fields.
json_t *schema_pack(const Field *table, const void *value);
// Every field must be there, with a value of its kind. What `value` points to is `store`'s.
bool schema_unpack(const Field *table, const json_t *json, void *value, Store *store, Error *err);
