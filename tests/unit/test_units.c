#include <criterion/criterion.h>
#include <string.h>

#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/host_unit.h"
#include "tests/unit/notebook_text.h"

// "" if the cell is refused or has nothing for that side.
static char *unit_text(Scope *notebook, const char *text, Side side) {
    g_autoptr(Scope) staged = NULL;
    g_autoptr(Cell) cell = notebook_text_read(notebook, text, &staged);
    g_autoptr(Reach) host = cell ? host_unit_reach(cell, staged) : NULL;
    g_autoptr(Reach) device = cell ? device_unit_reach(host) : NULL;
    g_auto(Unit) unit = {0};
    if (host && side == SIDE_HOST)
        host_unit_write(host, &unit);
    else if (device)
        device_unit_write(device, NULL, &unit);
    return unit.text ? g_strconcat(unit.headers->str, unit.text->str, NULL) : g_strdup("");
}

Test(units, hold_only_what_the_cell_reaches) {
    g_autoptr(Scope) scope = scope_new(NULL);
    notebook_text_run(scope, "#include <cooperative_groups.h>\n#include <vector>\n"
                             "__device__ int helper() { return 1; } int unrelated() { return 2; }\n"
                             "__global__ void k(int *unrelated) { *unrelated = helper(); }");
    g_autofree char *host = unit_text(scope, "k<<<1, 1>>>(0);", SIDE_HOST);
    g_autofree char *device = unit_text(scope, "k<<<1, 1>>>(0);", SIDE_DEVICE);
    cr_expect(strstr(host, "ICUDA_STUB(unrelated)") && !strstr(host, "helper") &&
                  !strstr(host, "return 2"),
              "%s", host);
    cr_expect(strstr(device, "return 1") && !strstr(device, "return 2"), "%s", device);
    cr_expect(!strstr(host, "<vector>") && !strstr(host, "<cooperative_groups.h>"), "%s", host);
    cr_expect(!strstr(device, "#include"), "%s", device);
}

Test(units, the_host_text_does_not_depend_on_a_kernels_body) {
    g_autoptr(Scope) scope = scope_new(NULL);
    g_autofree char *first = unit_text(scope, "__global__ void k() {}\nk<<<1, 1>>>();", SIDE_HOST);
    g_autofree char *second =
        unit_text(scope, "__global__ void k() {\n  int a;\n}\nk<<<1, 1>>>();", SIDE_HOST);
    cr_expect_str_not_empty(first);
    cr_expect_str_eq(first, second);
}

Test(units, a_cell_run_again_has_the_same_text) {
    static const char text[] = "#define N 2\nconst int a = N; int b = a; int f() { return b; }\n"
                               "%array int c[N] = b\n__global__ void k() {} k<<<1, f()>>>();";
    g_autoptr(Scope) scope = scope_new(NULL);
    for (Side side = SIDE_HOST; side <= SIDE_DEVICE; side++) {
        g_autofree char *first = unit_text(scope, text, side);
        notebook_text_run(scope, text);
        g_autofree char *second = unit_text(scope, text, side);
        cr_expect_str_not_empty(first);
        cr_expect_str_eq(first, second);
    }
}

Test(units, any_jumble_is_refused_or_written_the_same_twice) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(Scope) scope = scope_new(NULL);
    notebook_text_run(scope, "#define F(a) a##b\nstruct T { int a; };");
    int written = 0;
    for (int round = 0; round < 10000; round++) {
        g_autofree char *text = notebook_text_jumble(random);
        Side side = round % 2 ? SIDE_HOST : SIDE_DEVICE;
        g_autofree char *first = unit_text(scope, text, side),
                        *second = unit_text(scope, text, side);
        if (!g_str_equal(first, second))
            cr_assert_fail("round %d: %s", round, text);
        written += *first != '\0';
    }
    cr_expect_gt(written, 2000);
}
