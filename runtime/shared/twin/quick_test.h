// quick_test.h: the few instructions that stand before an access, and pass nearly all good ones.
// They use the registers that quick_test_declare declares.
#pragma once
#include "runtime/shared/twin/sites.h"

// For the start of each function.
void quick_test_declare(GString *out);
// A cache is registers that hold the range in which an access was last found. An access has one
// unless the host gives the bounds of its one source; -1 stands for none.
void quick_test_declare_cache(unsigned cache, GString *out);
// Sets %twin_address and %twin_bytes.
void quick_test_locate(const PtxFunction *function, const CheckSite *site, GString *out);
// Then, for an access in a cluster, this moves the address to the same place in this block, and
// sets twin_rank to the block that it was in and twin_good to whether there is such a block.
void quick_test_bring_home(const CheckSite *site, GString *out);
// Then this sets the predicate twin_good, and leaves in twin_begin the start of any bounds that
// the site records its offset from. Only a site in global memory can fail wrongly, and only for
// such a site is twin_shift set.
void quick_test_emit(const CheckSite *site, int cache, GString *out);
// Takes twin_shift and the cache from the range at twin_wide, if twin_good.
void quick_test_learn(int cache, GString *out);
// Whether the access is known to be good without a test.
bool quick_test_is_needless(const CheckSite *site);
