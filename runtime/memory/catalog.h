// catalog.h: a worker's index of the ledger, and its only writer of records. Not thread-safe.
#pragma once
#include "runtime/memory/ledger.h"

typedef struct Catalog Catalog;

// Takes over the records of earlier workers, less those that died with them.
Catalog *catalog_new(Ledger *ledger);

bool catalog_is_full(const Catalog *catalog);
// Records a copy of `allocation` as live, with the next serial number.
void catalog_add(Catalog *catalog, const Allocation *allocation);
// Remembers a live record as freed at `where`.
void catalog_retire(Catalog *catalog, Allocation *record, const char *where);
// Forgets a live record altogether.
void catalog_drop(Catalog *catalog, Allocation *record);

// As their namesakes in memory.h.
Allocation *catalog_find(const Catalog *catalog, uint64_t address);
Allocation *catalog_find_freed(const Catalog *catalog, uint64_t address);
Allocation *catalog_nearest(const Catalog *catalog, uint64_t address);
GPtrArray *catalog_list(Catalog *catalog);
