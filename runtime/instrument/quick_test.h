// quick_test.h: the few instructions that stand before an access, and pass nearly all good ones.
// They use the registers that quick_test_declare declares.
#pragma once
#include "runtime/instrument/sites.h"

// For the start of each function.
void quick_test_declare(GString *out);
// Sets %twin_address and %twin_bytes.
void quick_test_locate(const PtxFunction *function, const CheckedAccess *access, GString *out);
// Then this sets the predicate twin_good, and leaves in twin_begin the start of any bounds that
// the site records its offset from. Only a site whose bounds are in the table can fail wrongly.
void quick_test_emit(const CheckSite *site, GString *out);
// Whether the access is known to be good without a test.
bool quick_test_is_needless(const CheckSite *site);
