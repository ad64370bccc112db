#include "runtime/cpu/native/translation.h"

#include "runtime/cpu/native/prelude.h"
#include "runtime/cpu/native/run_writer.h"

// The compiler's time grows faster than a function's length, so a program is cut into parts.
enum { PART_OPS = 400, MOST_OPS = 10000 };

// One NativeFunction, with a label for each run from `begin` to `end`.
typedef struct {
    const Plan *plan;
    GString *text;
    size_t *site_count;
    uint32_t begin, end;
} Part;

static bool is_branch(const Plan *plan, uint32_t place) {
    return !plan->ops[place].run;
}

static void write_jump(const Part *part, uint32_t from, uint32_t to) {
    if (to <= from)
        g_string_append_printf(part->text, "if (--call->fuel < 0) return %u; ", to);
    else
        g_string_append_printf(part->text, "if (limit <= %u) return %u; ", to, to);
    bool is_inside = to >= part->begin && to < part->end;
    g_string_append_printf(part->text, is_inside ? "goto run%u;\n" : "return %u;\n", to);
}

// Lanes that part for longer than one run are left to the scheduler, which does the branch again.
static void write_branch(const Part *part, uint32_t place) {
    const Op *op = &part->plan->ops[place];
    if (!op->guard) {
        write_jump(part, place, (uint32_t)op->offset);
        return;
    }
    g_string_append_printf(
        part->text, "Mask taken = (guard ^ %uU) & group;\nif (taken == group) { ", op->guard_flip);
    write_jump(part, place, (uint32_t)op->offset);
    if (part->plan->steps[place].skips_run) {
        g_string_append_printf(part->text, "}\ngroup &= ~taken; goto run%u;\n", place + 1);
        return;
    }
    g_string_append_printf(
        part->text, "}\nif (taken) { keep_mask(registers + %u, guard, group); return %u; }\n",
        op->guard, place);
    write_jump(part, place, place + 1);
}

static void write_run(const Part *part, uint32_t start) {
    const Plan *plan = part->plan;
    if (!plan->steps[start].meaning && !is_branch(plan, start)) {
        g_string_append_printf(part->text, "run%u: return %u;\n", start, start);
        return;
    }
    g_string_append_printf(part->text, "run%u: {\n", start);
    RunWriter *writer = run_writer_new(plan, part->text, part->site_count);
    uint32_t place = start;
    for (; plan->steps[place].meaning && (place == start || !plan->steps[place].starts_run);
         place++)
        run_writer_add(writer, place);
    bool branches = place == start || !plan->steps[place].starts_run;
    run_writer_finish(writer, branches ? plan->ops[place].guard : 0);
    if (start > 0 && plan->steps[start - 1].skips_run)
        g_string_append(part->text, "group = whole;\n");
    if (branches)
        write_branch(part, place);
    else
        write_jump(part, place - 1, place);
    g_string_append(part->text, "}\n");
}

static void write_part(const Part *part, GString *entries) {
    const Plan *plan = part->plan;
    g_string_append_printf(
        part->text,
        "LANE_HELPER u32 warp%u(char *restrict registers, u32 place, Mask whole, "
        "u32 limit, NativeCall *call) {\nMask group = whole;\nswitch (place) {\n",
        part->begin);
    for (uint32_t place = part->begin; place < part->end; place++) {
        if (!plan_is_entry(plan, place))
            continue;
        g_string_append_printf(part->text, "case %u: goto run%u;\n", place, place);
        g_string_append_printf(entries, "[%u] = part%u,\n", place, part->begin);
    }
    g_string_append(part->text, "default: __builtin_unreachable();\n}\n");
    for (uint32_t place = part->begin; place < part->end; place++)
        if (plan->steps[place].starts_run)
            write_run(part, place);
    g_string_append_printf(part->text, "}\nNATIVE_FUNCTION(part%u, warp%u)\n", part->begin,
                           part->begin);
}

static uint32_t end_of_part(const Plan *plan, uint32_t begin) {
    uint32_t end = MIN(begin + PART_OPS, plan->count);
    while (end < plan->count && (!plan->steps[end].starts_run || plan->steps[end - 1].skips_run))
        end++;
    return end;
}

char *translation_write(const Program *program, size_t *site_count) {
    if (program->ops->len > MOST_OPS)
        return NULL;
    g_auto(Plan) plan = plan_make(program);
    g_autoptr(GString) entries = g_string_new(NULL);
    Part part = {&plan, .text = g_string_new(prelude_text())};
    part.site_count = site_count;
    for (*site_count = 0; part.begin < plan.count; part.begin = part.end) {
        part.end = end_of_part(&plan, part.begin);
        write_part(&part, entries);
    }
    g_string_append_printf(part.text,
                           "NativeFunction *const " NATIVE_ENTRIES "[] = {\n%s[%u] = 0};\n",
                           entries->str, plan.count);
    return g_string_free(part.text, FALSE);
}
