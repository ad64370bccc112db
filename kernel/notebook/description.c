#include "kernel/notebook/description.h"

#include "kernel/source/unit/host_unit.h"
#include "runtime/shared/json.h"

json_t *description_serve(const Request *request, const json_t *message, Error *err) {
    Notebook *notebook = request->notebook;
    const char *spelling = json_get_string(message, "spelling");
    g_autoptr(Cell) empty = cell_new(++notebook->serial);
    g_autoptr(Reach) reach = reach_new(empty, notebook->scope, SIDE_HOST);
    reach_add_types(reach, spelling);
    reach_order(reach);
    g_auto(Unit) unit = {0};
    host_unit_write(reach, &unit);
    g_string_append_printf(unit.text,
                           "\nstruct " UNIT_DESCRIBED " { std::remove_cv_t<%s> value; };\n"
                           "ICUDA_EXPORT " UNIT_DESCRIBED " *icuda_use;\n",
                           spelling);
    return request_finish_build(request, compiler_start_host(notebook->compiler, &unit), err);
}
