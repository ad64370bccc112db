// loans.h: lends arrays to a Python client (runtime/shared/loan.h), and takes them back.
#pragma once
#include "runtime/shared/messages.h"

// The live allocation, or NULL if it has been freed.
const Allocation *loans_find(LoanKey key);

bool loans_lend_new(const Ask *ask, Answer *answer, Error *err);
bool loans_collect(const Ask *ask, Answer *answer, Error *err);
bool loans_list_written(const Ask *ask, Answer *answer, Error *err);
bool loans_take_back(const Ask *ask, Answer *answer, Error *err);
