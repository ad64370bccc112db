// requests.h: what the kernel asks of the worker. A request is a JSON object with a "type".
//
// run      Loads a cell's library and runs its steps.
//          {"library": path, "places", "module": see runtime/launch/module.h, or absent,
//           "stubs": {symbol of a kernel's stub: symbol in the module}, where the two differ,
//           "bindings": [{"symbol": "icuda.3", "name": "x", "kind", "reason", "is_timed"}],
//           "statics": {name of a definition: its version},
//           "origin", "edition": see kernel/notebook/origins.h,
//           "constructs_late": true if its constructors are to wait until all that is bound}
//          A binding's kind is "kept" (the variable of that name), "new" (a step declares it),
//          "device" (the module's variable) or "lost" (any use is LostValue, with the reason).
//          With "argv": [words] the library is a program (program.h), and the worker's last.
//          Answer: {}
//          With "trial": {"is_reference", "rtol", "atol"} it is a variant of a sweep (trial.h).
//          Answer: {"median_us", "noise", "on_cpu"}
// tune_begin    {"file"}: saves memory there. Answer: the backup (runtime/worker/measure/backup.h).
// tune_recover  {"backup", "is_last"}: restores it if this is a new worker, or the sweep is over.
//               Answer: {"was_replaced"}; an error if a variant did what cannot be undone.
// replay_load   See runtime/arrays/files/replay.h, which also has the worker's "file_loaded".
// forget   {"names": [...], "statics": [{"name", "serial"}]}: destroys these variables and frees
//          their named arrays, and retires the statics of these definitions. Answer: {}
// devices  Answer: {"current": 0, "interprets_ptx", "arch": 90, "devices": [...]}, or an error.
// select_device  {"device": 1}. Answer: {}
// surroundings  {"name", "value", "folder": "" to stay}: sets a variable, and moves. Answer: {}
// arrays   Answer: {"arrays": [...]}
// free     {"names": [...], "unnamed": bool}. Answer: {}
//
// What the worker asks of the kernel, while it serves one of those (runtime/base/uplink.h):
//
// loaded    The cell's library is bound, and its first step is about to run.
// declared  {"symbol", "variable": record}: an initialiser has finished. The record is
//           {"name", "address", "size", "type": its C++ spelling, "element"}, and
//           "owns_array", "only_numbers" and "has_destructor" where they are true of its step.
// magic     {"line": "%who" or "!ls"}
// input     Prompts the user. Answer: {"line": text}, or {} at the end of input.
// assemble  {"ptx": text, "arch"}. Answer: {"cubin": path}
// compile   {"text", "names", "arch"}: device code of the runtime's own. Answer: the compiler's
//           result, with the paths of its "ptx" and "cubin", and the "lowered" names.
// newest_code  {"origin", "symbols": with spaces between, "wants_code"}. Answer: {} if that code is
//           up to date; else {"run": a request, "symbol": in its library} if it wants code and can
//           have it; else a LostValue whose message ends a sentence: "from before a change to f".
// sources   Answer: {"sources": {label such as "In[2]": text}}
// describe  {"spelling"}, and describe_cell. Answer: {"library": path}, which has debugging
//           information for that type, or for those of the running cell.
// failed_asserts  Answer: see assert_filter_summary in kernel/notebook/link/assert_filter.h.
// display   {"kind": "value" | "array" | "launches", "result": bool, ...}: see kernel/display/.
#pragma once
#include "runtime/shared/error.h"

// Returns the answer, or NULL.
json_t *requests_answer(const json_t *request, Error *err);
