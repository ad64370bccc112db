// history.h: the cells that this kernel has run, for a console's up arrow and search.
#pragma once
#include <jansson.h>

typedef struct History History;

History *history_new(void);
void history_free(History *history);

// Copies both texts. `result` may be NULL.
void history_add(History *history, int number, const char *code, const char *result);
// The "history" list that answers the content of a history_request, oldest first.
json_t *history_query(const History *history, const json_t *query);
