// save_magic.h: `%save`, as a call of the worker.
#pragma once
#include "kernel/cell/compiled_magics.h"

MagicTranslator save_magic_translate;
