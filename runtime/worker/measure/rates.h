// rates.h: what --bytes and --flops come to, beside the current device's peaks.
#pragma once
#include "runtime/include/host/icuda/timeit.h"
#include "runtime/shared/error.h"
#include "runtime/shared/figures.h"

// A UsageError, in the name of `magic`, unless each amount that is given makes sense.
bool rates_check(const char *magic, IcudaAmounts amounts, Error *err);
Rates rates_of(IcudaAmounts amounts, const Measurement *times);
