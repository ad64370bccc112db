#include <criterion/criterion.h>
#include <math.h>

#include "runtime/shared/messages.h"

static bool is_accepted(const json_t *packed) {
    g_auto(Store) store = {0};
    Error err = {0};
    Ask ask;
    bool ok = ask_unpack(packed, &ask, &store, &err);
    cr_assert_eq(ok, !err.kind);
    error_clear(&err);
    return ok;
}

// Returns how many members it tried.
static int spoil_each_member(const json_t *whole, json_t *part) {
    int tried = 0;
    size_t i;
    const char *key;
    json_t *member;
    json_array_foreach (part, i, member)
        tried += spoil_each_member(whole, member);
    json_auto_t *members = json_copy(part);
    json_object_foreach (members, key, member) {
        json_object_del(part, key);
        cr_expect_not(is_accepted(whole), "without %s", key);
        json_object_set(part, key, member);
        tried += 1 + spoil_each_member(whole, member);
    }
    return tried;
}

Test(messages, a_missing_key_is_an_error_at_any_depth_of_any_request) {
    int tried = 0;
    for (AskKind kind = 0; kind < ASK_KINDS; kind++) {
        Ask ask;
        memset(&ask, 0, sizeof ask);
        ask.kind = kind;
        json_auto_t *packed = ask_pack(&ask);
        cr_assert(is_accepted(packed));
        tried += spoil_each_member(packed, packed);
    }
    cr_expect_gt(tried, 100);
}

Test(messages, a_value_of_another_kind_is_an_error) {
    json_auto_t *packed = ask_pack(&(Ask){ASK_SELECT_DEVICE, .select_device = 1});
    json_object_set_new(packed, "select_device", json_string("1"));
    cr_expect_not(is_accepted(packed));
    json_auto_t *unknown = json_pack("{s:i}", "kind", ASK_KINDS);
    cr_expect_not(is_accepted(unknown));
}

Test(messages, values_come_back_as_they_were) {
    const Binding bindings[] = {{"icuda.1", "x", NULL, BINDING_NEW, true},
                                {"", "y", "gone", BINDING_LOST, false}};
    RunSpec run = {RUN_VARIANT,
                   "a.so",
                   .module.arch = -1,
                   .bindings = {bindings, 2},
                   .origin.edition = UINT64_MAX,
                   .arguments = {(const char *[]){"a b"}, 1},
                   .rtol = NAN,
                   .atol = 0.1};
    json_auto_t *packed = ask_pack(&(Ask){ASK_RUN, .run = run});
    g_auto(Store) store = {0};
    Ask ask;
    cr_assert(ask_unpack(packed, &ask, &store, &(Error){0}));
    cr_assert_eq(ask.run.bindings.count, 2);
    cr_expect_null(ask.run.bindings.at[0].reason);
    cr_expect_str_eq(ask.run.bindings.at[1].reason, "gone");
    cr_expect_eq(ask.run.bindings.at[1].kind, BINDING_LOST);
    cr_expect_str_eq(ask.run.arguments.at[0], "a b");
    cr_expect(ask.run.module.arch == -1 && ask.run.origin.edition == UINT64_MAX);
    cr_expect(isnan(ask.run.rtol) && ask.run.atol == 0.1);
}
