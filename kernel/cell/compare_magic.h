// compare_magic.h: `%compare`, as a call of the worker.
#pragma once
#include "kernel/cell/compiled_magics.h"

MagicTranslator compare_magic_translate;
