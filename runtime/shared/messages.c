#include "runtime/shared/messages.h"
#include <string.h>

static const char *const check_names[] = {
    [CHECK_OFF] = "off", [CHECK_DEFAULT] = "on", [CHECK_FULL] = "full"};

const char *check_level_name(CheckLevel level) {
    return check_names[level];
}

bool check_level_parse(const char *name, CheckLevel *level) {
    for (CheckLevel each = CHECK_OFF; each <= CHECK_FULL; each++) {
        if (g_str_equal(name, check_names[each])) {
            *level = each;
            return true;
        }
    }
    return false;
}

Variable variable_intern(Variable variable) {
    variable.name = g_intern_string(variable.name);
    variable.type = g_intern_string(variable.type);
    variable.element.type = g_intern_string(variable.element.type);
    return variable;
}

// The tables

static const Field named_array_fields[] = {FIELD(NamedArray, name),
                                           FIELD(NamedArray, label),
                                           FIELD(NamedArray, type),
                                           FIELD(NamedArray, qualifier),
                                           FIELD(NamedArray, bytes),
                                           FIELD(NamedArray, element_bytes),
                                           FIELD(NamedArray, rank),
                                           FIELD(NamedArray, shape),
                                           FIELD(NamedArray, column_major),
                                           FIELD(NamedArray, is_declared),
                                           {0}};
static const Field spot_fields[] = {
    FIELD(Spot, kind),        STRUCT_FIELD(Spot, array, named_array_fields),
    FIELD(Spot, offset),      FIELD(Spot, address),
    FIELD(Spot, bytes),       FIELD(Spot, alignment),
    FIELD(Spot, freed_at),    FIELD(Spot, device),
    FIELD(Spot, from_device), FIELD(Spot, argument),
    FIELD(Spot, is_member),   {0}};
static const Field party_fields[] = {
    FIELD(Party, place), FIELD(Party, deed), FIELD(Party, thread), FIELD(Party, block), {0}};
static const Field finding_fields[] = {FIELD(Finding, kind),
                                       STRUCT_FIELD(Finding, spot, spot_fields),
                                       STRUCT_FIELD(Finding, first, party_fields),
                                       STRUCT_FIELD(Finding, second, party_fields),
                                       FIELD(Finding, text),
                                       VALUES_FIELD(Finding, operands),
                                       FIELD(Finding, remedy),
                                       FIELD(Finding, thread_count),
                                       FIELD(Finding, is_count_whole),
                                       {0}};
static const Field element_fields[] = {
    FIELD(Element, type), FIELD(Element, size), FIELD(Element, scalar), FIELD(Element, lanes), {0}};
static const Field variable_fields[] = {FIELD(Variable, name),
                                        FIELD(Variable, type),
                                        FIELD(Variable, address),
                                        FIELD(Variable, size),
                                        STRUCT_FIELD(Variable, element, element_fields),
                                        FIELD(Variable, only_numbers),
                                        FIELD(Variable, has_destructor),
                                        FIELD(Variable, owns_array),
                                        {0}};
static const Field listed_array_fields[] = {FIELD(ListedArray, name),
                                            FIELD(ListedArray, declared_as),
                                            FIELD(ListedArray, type),
                                            FIELD(ListedArray, where),
                                            FIELD(ListedArray, rank),
                                            FIELD(ListedArray, shape),
                                            FIELD(ListedArray, column_major),
                                            FIELD(ListedArray, bytes),
                                            FIELD(ListedArray, kind),
                                            FIELD(ListedArray, device),
                                            {0}};
static const Field file_load_fields[] = {
    FIELD(FileLoad, name),       FIELD(FileLoad, path),
    FIELD(FileLoad, member),     FIELD(FileLoad, file),
    FIELD(FileLoad, stamp),      STRUCT_FIELD(FileLoad, element, element_fields),
    FIELD(FileLoad, is_complex), FIELD(FileLoad, column_major),
    FIELD(FileLoad, rank),       FIELD(FileLoad, given),
    FIELD(FileLoad, shape),      {0}};
static const Field binding_fields[] = {FIELD(Binding, symbol),   FIELD(Binding, name),
                                       FIELD(Binding, reason),   FIELD(Binding, kind),
                                       FIELD(Binding, is_timed), {0}};
static const Field module_variable_fields[] = {
    FIELD(ModuleVariable, name),     FIELD(ModuleVariable, symbol),  FIELD(ModuleVariable, space),
    FIELD(ModuleVariable, is_fresh), FIELD(ModuleVariable, version), {0}};
static const Field module_spec_fields[] = {
    FIELD(ModuleSpec, ptx),
    FIELD(ModuleSpec, cubin),
    FIELD(ModuleSpec, arch),
    FIELD(ModuleSpec, is_relocatable),
    FIELD(ModuleSpec, kernels),
    FIELD(ModuleSpec, places),
    LIST_FIELD(ModuleSpec, variables, module_variable_fields),
    {0}};
static const Field run_spec_fields[] = {FIELD(RunSpec, kind),
                                        FIELD(RunSpec, library),
                                        FIELD(RunSpec, places),
                                        STRUCT_FIELD(RunSpec, module, module_spec_fields),
                                        FIELD(RunSpec, stubs),
                                        LIST_FIELD(RunSpec, bindings, binding_fields),
                                        FIELD(RunSpec, statics),
                                        FIELD(RunSpec, origin.key),
                                        FIELD(RunSpec, origin.edition),
                                        FIELD(RunSpec, constructs_late),
                                        FIELD(RunSpec, check),
                                        FIELD(RunSpec, is_profiled),
                                        VALUES_FIELD(RunSpec, arguments),
                                        FIELD(RunSpec, pointer_names),
                                        FIELD(RunSpec, rtol),
                                        FIELD(RunSpec, atol),
                                        {0}};
static const Field definition_fields[] = {FIELD(Definition, name), FIELD(Definition, serial), {0}};
static const Field listed_device_fields[] = {FIELD(ListedDevice, name),
                                             FIELD(ListedDevice, arch),
                                             FIELD(ListedDevice, processors),
                                             FIELD(ListedDevice, memory_bytes),
                                             {0}};
const Field launch_row_fields[] = {FIELD(LaunchRow, kernel),
                                   FIELD(LaunchRow, count),
                                   FIELD(LaunchRow, checked),
                                   FIELD(LaunchRow, partly_checked),
                                   FIELD(LaunchRow, grid),
                                   FIELD(LaunchRow, block),
                                   FIELD(LaunchRow, varied),
                                   FIELD(LaunchRow, median_us),
                                   FIELD(LaunchRow, spread_us),
                                   FIELD(LaunchRow, device),
                                   FIELD(LaunchRow, code),
                                   FIELD(LaunchRow, gap),
                                   FIELD(LaunchRow, obstacle),
                                   FIELD(LaunchRow, unwatched),
                                   FIELD(LaunchRow, timed_with_checks),
                                   FIELD(LaunchRow, upgraded),
                                   FIELD(LaunchRow, library),
                                   FIELD(LaunchRow, previous_us),
                                   {0}};
const Field copy_row_fields[] = {FIELD(CopyRow, direction),
                                 FIELD(CopyRow, count),
                                 FIELD(CopyRow, bytes),
                                 FIELD(CopyRow, bytes_per_s),
                                 {0}};
static const Field launch_table_fields[] = {LIST_FIELD(LaunchTable, launches, launch_row_fields),
                                            LIST_FIELD(LaunchTable, copies, copy_row_fields),
                                            FIELD(LaunchTable, on_cpu),
                                            FIELD(LaunchTable, is_full),
                                            {0}};
static const Field timeline_lane_fields[] = {
    FIELD(TimelineLane, kind), FIELD(TimelineLane, name), FIELD(TimelineLane, device), {0}};
static const Field span_fields[] = {FIELD(TimelineSpan, kind),
                                    FIELD(TimelineSpan, name),
                                    FIELD(TimelineSpan, bytes),
                                    FIELD(TimelineSpan, is_pageable),
                                    FIELD(TimelineSpan, is_blocking),
                                    FIELD(TimelineSpan, lane),
                                    FIELD(TimelineSpan, time.start_us),
                                    FIELD(TimelineSpan, time.duration_us),
                                    {0}};
static const Field timeline_fields[] = {LIST_FIELD(Timeline, lanes, timeline_lane_fields),
                                        LIST_FIELD(Timeline, spans, span_fields),
                                        FIELD(Timeline, omitted),
                                        FIELD(Timeline, on_cpu),
                                        FIELD(Timeline, met_checks),
                                        {0}};
static const Field measurement_fields[] = {
    FIELD(Measurement, median_us),  FIELD(Measurement, min_us),
    FIELD(Measurement, noise),      FIELD(Measurement, runs),
    FIELD(Measurement, on_cpu),     FIELD(Measurement, includes_host),
    FIELD(Measurement, math_kinds), {0}};
static const Field rates_fields[] = {FIELD(Rates, bytes.amount), FIELD(Rates, bytes.peak),
                                     FIELD(Rates, flops.amount), FIELD(Rates, flops.peak),
                                     FIELD(Rates, math),         {0}};
static const Field timings_fields[] = {STRUCT_FIELD(Timings, times, measurement_fields),
                                       FIELD(Timings, is_warm),
                                       STRUCT_FIELD(Timings, rates, rates_fields),
                                       FIELD(Timings, label),
                                       VALUES_FIELD(Timings, stayed),
                                       VALUES_FIELD(Timings, pointers),
                                       {0}};
static const Field differences_fields[] = {
    FIELD(Differences, title),   FIELD(Differences, height),        FIELD(Differences, width),
    FIELD(Differences, columns), VALUES_FIELD(Differences, shares), {0}};
static const Field picture_fields[] = {FIELD(PreviewPicture, plot),
                                       FIELD(PreviewPicture, is_asked),
                                       FIELD(PreviewPicture, part),
                                       FIELD(PreviewPicture, rows),
                                       FIELD(PreviewPicture, columns),
                                       FIELD(PreviewPicture, x.dimension),
                                       FIELD(PreviewPicture, x.length),
                                       FIELD(PreviewPicture, y.dimension),
                                       FIELD(PreviewPicture, y.length),
                                       FIELD(PreviewPicture, low),
                                       FIELD(PreviewPicture, high),
                                       FIELD(PreviewPicture, flags),
                                       FIELD(PreviewPicture, counts),
                                       FIELD(PreviewPicture, min),
                                       FIELD(PreviewPicture, max),
                                       FIELD(PreviewPicture, pixels),
                                       FIELD(PreviewPicture, channels),
                                       FIELD(PreviewPicture, xs),
                                       FIELD(PreviewPicture, ys),
                                       FIELD(PreviewPicture, x_part),
                                       {0}};
static const Field lane_fields[] = {FIELD(LaneFigures, name),
                                    FIELD(LaneFigures, min),
                                    FIELD(LaneFigures, max),
                                    FIELD(LaneFigures, mean),
                                    FIELD(LaneFigures, sum),
                                    FIELD(LaneFigures, nans),
                                    FIELD(LaneFigures, infinities),
                                    FIELD(LaneFigures, first_nan),
                                    FIELD(LaneFigures, first_infinity),
                                    {0}};
static const Field preview_fields[] = {FIELD(Preview, name),
                                       FIELD(Preview, element),
                                       FIELD(Preview, element_bytes),
                                       FIELD(Preview, bytes),
                                       FIELD(Preview, rank),
                                       FIELD(Preview, shape),
                                       FIELD(Preview, device),
                                       FIELD(Preview, column_major),
                                       FIELD(Preview, pitch),
                                       FIELD(Preview, values),
                                       LIST_FIELD(Preview, lanes, lane_fields),
                                       FIELD(Preview, lanes_left_out),
                                       FIELD(Preview, unwritten_count),
                                       FIELD(Preview, unwritten),
                                       STRUCT_FIELD(Preview, picture, picture_fields),
                                       FIELD(Preview, bytes_to_host),
                                       {0}};
static const Field profile_access_fields[] = {
    STRUCT_FIELD(ProfileAccess, array, named_array_fields),
    FIELD(ProfileAccess, place),
    FIELD(ProfileAccess, parameter),
    FIELD(ProfileAccess, space),
    FIELD(ProfileAccess, deed),
    FIELD(ProfileAccess, is_matrix),
    FIELD(ProfileAccess, requests),
    FIELD(ProfileAccess, lanes),
    FIELD(ProfileAccess, bytes),
    FIELD(ProfileAccess, cost),
    FIELD(ProfileAccess, ideal),
    FIELD(ProfileAccess, collisions),
    FIELD(ProfileAccess, worst),
    FIELD(ProfileAccess, patterns),
    {0}};
static const Field profile_line_fields[] = {
    FIELD(ProfileLine, place),   FIELD(ProfileLine, instructions),
    FIELD(ProfileLine, slots),   FIELD(ProfileLine, lanes),
    FIELD(ProfileLine, doubles), FIELD(ProfileLine, is_scattered),
    FIELD(ProfileLine, widens),  {0}};
static const Field kernel_profile_fields[] = {
    FIELD(KernelProfile, name),
    FIELD(KernelProfile, symbol),
    FIELD(KernelProfile, obstacle),
    FIELD(KernelProfile, is_estimated),
    FIELD(KernelProfile, launches),
    FIELD(KernelProfile, counted_launches),
    FIELD(KernelProfile, block),
    FIELD(KernelProfile, blocks),
    FIELD(KernelProfile, counted_blocks),
    FIELD(KernelProfile, shared_bytes),
    FIELD(KernelProfile, registers),
    FIELD(KernelProfile, has_double_data),
    FIELD(KernelProfile, flops),
    FIELD(KernelProfile, time_us),
    LIST_FIELD(KernelProfile, lines, profile_line_fields),
    LIST_FIELD(KernelProfile, accesses, profile_access_fields),
    {0}};
static const Field profile_fields[] = {LIST_FIELD(Profile, kernels, kernel_profile_fields),
                                       FIELD(Profile, arch),
                                       FIELD(Profile, multiprocessors),
                                       FIELD(Profile, on_cpu),
                                       FIELD(Profile, peaks.bytes_per_s),
                                       FIELD(Profile, peaks.flops_per_s),
                                       {0}};
static const Field key_fields[] = {FIELD(LoanKey, address), FIELD(LoanKey, serial), {0}};
static const Field given_fields[] = {FIELD(Given, name),     FIELD(Given, type),
                                     FIELD(Given, is_const), STRUCT_FIELD(Given, key, key_fields),
                                     FIELD(Given, bytes),    {0}};
static const Field kernel_call_fields[] = {FIELD(KernelCall, kernel),
                                           FIELD(KernelCall, grid),
                                           FIELD(KernelCall, block),
                                           FIELD(KernelCall, shared_bytes),
                                           LIST_FIELD(KernelCall, arguments, given_fields),
                                           {0}};
static const Field loan_fields[] = {FIELD(Loan, type),
                                    FIELD(Loan, number),
                                    STRUCT_FIELD(Loan, key, key_fields),
                                    FIELD(Loan, block),
                                    FIELD(Loan, offset),
                                    FIELD(Loan, device),
                                    FIELD(Loan, rank),
                                    FIELD(Loan, shape),
                                    FIELD(Loan, stride_bytes),
                                    FIELD(Loan, is_whole),
                                    {0}};
static const Field lent_fields[] = {STRUCT_FIELD(Answer, loan, loan_fields), {0}};
static const Field keys_fields[] = {LIST_FIELD(Ask, loans, key_fields), {0}};
static const Field serials_fields[] = {VALUES_FIELD(Answer, serials), {0}};
static const Field build_fields[] = {
    FIELD(Ask, build.text), FIELD(Ask, build.name), FIELD(Ask, build.arch), {0}};
static const Field built_fields[] = {FIELD(Answer, built.library),
                                     FIELD(Answer, built.ptx),
                                     FIELD(Answer, built.cubin),
                                     FIELD(Answer, built.symbol),
                                     {0}};
static const Field tune_fields[] = {FIELD(Ask, tune.file), FIELD(Ask, tune.is_last), {0}};
static const Field block_fields[] = {
    FIELD(Ask, block.id), FIELD(Ask, block.bytes), FIELD(Ask, block.device), {0}};
static const Field file_fields[] = {
    STRUCT_FIELD(Ask, file.load, file_load_fields), FIELD(Ask, file.to), {0}};

static const struct {
    const Field *ask, *answer;
} tables[ASK_KINDS] = {
    [ASK_START] = {FIELDS(LIST_FIELD(Ask, start.variables, variable_fields),
                          FIELD(Ask, start.host_compiler), FIELD(Ask, start.cudart),
                          FIELD(Ask, start.cupti), FIELD(Ask, start.is_foreground)),
                   NULL},
    [ASK_RUN] = {FIELDS(STRUCT_FIELD(Ask, run, run_spec_fields)),
                 FIELDS(STRUCT_FIELD(Answer, run.times, measurement_fields),
                        STRUCT_FIELD(Answer, run.rates, rates_fields), FIELD(Answer, run.remark))},
    [ASK_FORGET] = {FIELDS(VALUES_FIELD(Ask, forget.names),
                           LIST_FIELD(Ask, forget.statics, definition_fields)),
                    NULL},
    [ASK_SURROUNDINGS] = {FIELDS(FIELD(Ask, surroundings.name), FIELD(Ask, surroundings.value),
                                 FIELD(Ask, surroundings.folder)),
                          NULL},
    [ASK_DEVICES] = {NULL,
                     FIELDS(LIST_FIELD(Answer, devices.all, listed_device_fields),
                            FIELD(Answer, devices.current), FIELD(Answer, devices.interprets_ptx),
                            FIELD(Answer, devices.driver_version))},
    [ASK_SELECT_DEVICE] = {FIELDS(FIELD(Ask, select_device)), NULL},
    [ASK_ARRAYS] = {NULL, FIELDS(LIST_FIELD(Answer, arrays.shown, listed_array_fields),
                                 FIELD(Answer, arrays.count), FIELD(Answer, arrays.unnamed),
                                 FIELD(Answer, arrays.bytes))},
    [ASK_FREE] = {FIELDS(VALUES_FIELD(Ask, free.names), FIELD(Ask, free.unnamed)), NULL},
    [ASK_REPLAY_LOAD] = {file_fields, NULL},
    [ASK_TUNE_BEGIN] = {tune_fields, NULL},
    [ASK_TUNE_RECOVER] = {tune_fields, FIELDS(FIELD(Answer, was_replaced))},
    [ASK_LEND_NEW] = {FIELDS(FIELD(Ask, lend_new.name), FIELD(Ask, lend_new.is_argument),
                             FIELD(Ask, lend_new.type), VALUES_FIELD(Ask, lend_new.shape),
                             FIELD(Ask, lend_new.device)),
                      lent_fields},
    [ASK_COLLECT] = {FIELDS(FIELD(Ask, name)), lent_fields},
    [ASK_PARAMETERS] = {FIELDS(FIELD(Ask, name)), FIELDS(FIELD(Answer, names))},
    [ASK_GIVE] = {FIELDS(LIST_FIELD(Ask, give, given_fields)), serials_fields},
    [ASK_CALL] = {FIELDS(STRUCT_FIELD(Ask, call.launch, kernel_call_fields),
                         FIELD(Ask, call.check)),
                  serials_fields},
    [ASK_WRITTEN] = {keys_fields, serials_fields},
    [ASK_TAKE_BACK] = {keys_fields, NULL},
    [ASK_DECLARED] = {FIELDS(FIELD(Ask, declared.symbol),
                             STRUCT_FIELD(Ask, declared.variable, variable_fields)),
                      NULL},
    [ASK_MAGIC] = {FIELDS(FIELD(Ask, magic)), NULL},
    [ASK_INPUT] = {NULL, FIELDS(FIELD(Answer, input))},
    [ASK_ASSEMBLE] = {build_fields, built_fields},
    [ASK_NATIVE] = {build_fields, built_fields},
    [ASK_COMPILE] = {build_fields, built_fields},
    [ASK_DESCRIBE] = {FIELDS(FIELD(Ask, describe)), built_fields},
    [ASK_NEWEST_CODE] = {FIELDS(FIELD(Ask, newest_code.origin), FIELD(Ask, newest_code.symbols),
                                FIELD(Ask, newest_code.wants_code)),
                         FIELDS(STRUCT_FIELD(Answer, newest_code.run, run_spec_fields),
                                FIELD(Answer, newest_code.symbol))},
    [ASK_FAILED_ASSERTS] =
        {NULL, FIELDS(FIELD(Answer, failed_asserts.file), FIELD(Answer, failed_asserts.expression),
                      FIELD(Answer, failed_asserts.block), FIELD(Answer, failed_asserts.thread),
                      FIELD(Answer, failed_asserts.line), FIELD(Answer, failed_asserts.count))},
    [ASK_REPORT] = {FIELDS(FIELD(Ask, report.kernel), FIELD(Ask, report.launched_at),
                           FIELD(Ask, report.places),
                           LIST_FIELD(Ask, report.findings, finding_fields),
                           FIELD(Ask, report.omitted), FIELD(Ask, report.is_warning)),
                    NULL},
    [ASK_WARN] = {FIELDS(FIELD(Ask, show.text)), NULL},
    [ASK_SHOW_TEXT] = {FIELDS(FIELD(Ask, show.text), FIELD(Ask, show.is_result)), NULL},
    [ASK_SHOW_LAUNCHES] = {FIELDS(STRUCT_FIELD(Ask, show.launches, launch_table_fields)), NULL},
    [ASK_SHOW_TIMELINE] = {FIELDS(STRUCT_FIELD(Ask, show.timeline, timeline_fields)), NULL},
    [ASK_SHOW_TIMINGS] = {FIELDS(STRUCT_FIELD(Ask, show.timings, timings_fields)), NULL},
    [ASK_SHOW_DIFFERENCES] = {FIELDS(STRUCT_FIELD(Ask, show.differences, differences_fields)),
                              NULL},
    [ASK_SHOW_PREVIEW] = {FIELDS(LIST_FIELD(Ask, show.previews, preview_fields),
                                 FIELD(Ask, show.is_result), FIELD(Ask, show.frame)),
                          NULL},
    [ASK_SHOW_PROFILE] = {FIELDS(STRUCT_FIELD(Ask, show.profile, profile_fields)), NULL},
    [ASK_RANDOM_KEY] = {NULL,
                        FIELDS(FIELD(Answer, random_key.seed), FIELD(Answer, random_key.array))},
    [ASK_FILE_LOADED] = {file_fields, NULL},
    [ASK_KEEP_BLOCK] = {block_fields, NULL},
    [ASK_RELEASE_BLOCK] = {block_fields, NULL},
};

json_t *ask_pack(const Ask *ask) {
    json_t *json = schema_pack(tables[ask->kind].ask, ask);
    json_object_set_new(json, "kind", json_integer(ask->kind));
    return json;
}

bool ask_unpack(const json_t *json, Ask *ask, Store *store, Error *err) {
    memset(ask, 0, sizeof *ask); // An initialiser need clear only the first member of a union.
    if (!schema_unpack(FIELDS(FIELD(Ask, kind)), json, ask, store, err))
        return false;
    if (ask->kind >= ASK_KINDS)
        return error_set(err, ERROR_HOST_CRASH,
                         "a message between icuda's processes is of no known kind");
    return schema_unpack(tables[ask->kind].ask, json, ask, store, err);
}

json_t *answer_pack(AskKind kind, const Answer *answer) {
    return schema_pack(tables[kind].answer, answer);
}

bool answer_unpack(AskKind kind, const json_t *json, Answer *answer, Error *err) {
    return !answer || schema_unpack(tables[kind].answer, json, answer, &answer->store, err);
}

void answer_clear(Answer *answer) {
    store_clear(&answer->store);
}
