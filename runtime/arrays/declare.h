// declare.h: makes the arrays that `%array` declares. Cell code calls it through
// runtime/include/host/icuda/arrays_abi.h.
#pragma once

// Frees what a fill left half made when its cell was cut short or its worker died. The worker calls
// it before and after it runs a cell; it costs nothing when there is none.
void declare_release_unfinished(void);
