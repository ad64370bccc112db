// comparison_report.h: what %compare says.
#pragma once
#include "runtime/arrays/compare/comparison.h"
#include "runtime/arrays/operand.h"

// Shows one line if the two agree. Otherwise fails with a Mismatch, after showing its map.
bool comparison_report(const Operand operands[2], const Comparison *comparison, Error *err);
