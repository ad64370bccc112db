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
    else if (is_branch(part->plan, from) || part->plan->steps[to].is_target)
        g_string_append_printf(part->text, "if (limit <= %u) { place = %u; goto regroup; } ", to,
                               to);
    bool is_inside = to >= part->begin && to < part->end;
    g_string_append_printf(part->text, is_inside ? "goto run%u;\n" : "return %u;\n", to);
}

// As in the scheduler, the lanes that are furthest behind go on, and the others wait for them.
static void write_branch(const Part *part, uint32_t place) {
    const Op *op = &part->plan->ops[place];
    uint32_t target = (uint32_t)op->offset, next = place + 1;
    if (!op->guard) {
        write_jump(part, place, target);
        return;
    }
    uint32_t behind = MIN(target, next), ahead = MAX(target, next);
    g_string_append_printf(part->text,
                           "Mask ahead = (guard ^ %uU) & group;\nif (ahead == group) { ",
                           target < next ? ~op->guard_flip : op->guard_flip);
    write_jump(part, place, ahead);
    if (part->plan->steps[place].skips_run) {
        g_string_append_printf(part->text, "}\nskipping = ahead; group ^= ahead; goto run%u;\n",
                               next);
        return;
    }
    g_string_append_printf(
        part->text, "}\nif (ahead) { limit = wait_at(call, %u, ahead, limit); group ^= ahead; }\n",
        ahead);
    write_jump(part, place, behind);
}

static void write_meanings(const Part *part, uint32_t start) {
    const Plan *plan = part->plan;
    RunWriter *writer = run_writer_new(plan, part->text, part->site_count);
    uint32_t place = start;
    for (; plan->steps[place].meaning && (place == start || !plan->steps[place].starts_run);
         place++)
        run_writer_add(writer, place);
    bool branches = place == start || !plan->steps[place].starts_run;
    run_writer_finish(writer, branches ? plan->ops[place].guard : 0);
    if (start > 0 && plan->steps[start - 1].skips_run)
        g_string_append(part->text, "group |= skipping; skipping = 0;\n");
    if (branches)
        write_branch(part, place);
    else
        write_jump(part, place - 1, place);
}

static void write_run(const Part *part, uint32_t start) {
    const Plan *plan = part->plan;
    g_string_append_printf(part->text, "run%u: {\n", start);
    if (!plan_is_entry(plan, start)) {
        g_string_append_printf(part->text, "return %u;\n", start);
    } else if (plan->steps[start].meaning || is_branch(plan, start)) {
        write_meanings(part, start);
    } else {
        uint32_t end = start + 1;
        while (!plan->steps[end].starts_run)
            end++;
        g_string_append_printf(part->text, "if (!call->handle(call, %u, %u, group)) return %u;\n",
                               start, end, start);
        write_jump(part, end - 1, end);
    }
    g_string_append(part->text, "}\n");
}

static void write_part(const Part *part, GString *entries) {
    const Plan *plan = part->plan;
    g_string_append_printf(part->text, "WARP_FUNCTION(warp%u)\nswitch (place) {\n", part->begin);
    for (uint32_t place = part->begin; place < part->end; place++) {
        if (!plan_is_entry(plan, place))
            continue;
        g_string_append_printf(part->text, "case %u: goto run%u;\n", place, place);
        g_string_append_printf(entries, "[%u] = part%u,\n", place, part->begin);
    }
    g_string_append(part->text, "default: return place;\n}\n");
    for (uint32_t place = part->begin; place < part->end; place++)
        if (plan->steps[place].starts_run)
            write_run(part, place);
    g_string_append_printf(part->text, "END_OF_WARP_FUNCTION(warp%u, part%u)\n", part->begin,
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
