// comparison_report.h: what %compare says.
#pragma once
#include "runtime/arrays/operand.h"
#include "runtime/compare/comparison.h"

// Shows one line if the two agree. Otherwise fails with a Mismatch, after showing its map.
bool comparison_report(const Operand operands[2], const Comparison *comparison, Error *err);
