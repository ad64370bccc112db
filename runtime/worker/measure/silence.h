// silence.h: discards what the worker prints, on stdout and stderr.
#pragma once

typedef struct {
    int kept[2]; // The descriptors that were there; -1 for one that is not silenced.
} Silence;

Silence silence_begin(void);
void silence_end(Silence silence);
