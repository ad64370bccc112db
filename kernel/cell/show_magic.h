// show_magic.h: `%show`, as a call of the worker.
#pragma once
#include "kernel/cell/compiled_magics.h"

MagicTranslator show_magic_translate;
