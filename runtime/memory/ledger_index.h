// ledger_index.h: a worker's index of the ledger, and its only writer of records. Not thread-safe.
#pragma once
#include "runtime/shared/ledger.h"

typedef struct LedgerIndex LedgerIndex;

// Takes over the records of earlier workers, less those that died with them.
LedgerIndex *ledger_index_new(Ledger *ledger);

bool ledger_index_is_full(const LedgerIndex *catalog);
// Records a copy of `allocation` as live, with the next serial number.
void ledger_index_add(LedgerIndex *catalog, const Allocation *allocation);
// Remembers a live record as freed at `where`.
void ledger_index_retire(LedgerIndex *catalog, Allocation *record, const char *where);
// Forgets a live record altogether.
void ledger_index_drop(LedgerIndex *catalog, Allocation *record);

// As their namesakes in memory.h.
Allocation *ledger_index_find(const LedgerIndex *catalog, uint64_t address);
Allocation *ledger_index_find_freed(const LedgerIndex *catalog, uint64_t address);
Allocation *ledger_index_nearest(const LedgerIndex *catalog, uint64_t address);
GPtrArray *ledger_index_list(LedgerIndex *catalog);
