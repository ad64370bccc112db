// random.h: cuRAND's host API. The toolkit's own library has generators for the host, which need no
// driver and give a GPU's sequences, so each of a cell's generators is one of those.
#pragma once

void *random_find(const char *symbol);
