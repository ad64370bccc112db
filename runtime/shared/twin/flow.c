// A block's join is its immediate post-dominator, found as in Cooper, Harvey and Kennedy's
// "A Simple, Fast Dominance Algorithm"; its deciders are its post-dominance frontier.
#include "runtime/shared/twin/flow.h"

#define UNSEEN UINT_MAX

bool flow_is_jump(const PtxInstruction *instruction) {
    static const char *const opcodes[] = {"bra", "brx", "ret", "exit", NULL};
    return g_strv_contains(opcodes, instruction->opcode);
}

static GArray *new_list(void) {
    return g_array_new(false, false, sizeof(unsigned));
}

static unsigned item(const GArray *list, guint index) {
    return g_array_index(list, unsigned, index);
}

static void list_labels(const PtxOperand *operands, size_t count, GArray *labels) {
    for (size_t i = 0; i < count; i++) {
        if (operands[i].kind == PTX_LABEL)
            g_array_append_vals(labels, &(unsigned){(unsigned)operands[i].index}, 1);
        list_labels(operands[i].items, operands[i].item_count, labels);
    }
}

// The instructions that can follow the one at `index`.
static GArray *followers_of(const PtxFunction *function, size_t index) {
    const PtxInstruction *instruction = &function->instructions[index];
    GArray *followers = new_list();
    bool jumps = flow_is_jump(instruction);
    if (jumps)
        list_labels(instruction->operands, instruction->operand_count, followers);
    if (jumps && !followers->len)
        g_array_append_vals(followers, &(unsigned){(unsigned)function->instruction_count}, 1);
    if (!jumps || instruction->guard)
        g_array_append_vals(followers, &(unsigned){(unsigned)index + 1}, 1);
    return followers;
}

static void cut_into_blocks(Flow *flow, const PtxFunction *function) {
    size_t count = function->instruction_count;
    g_autofree bool *starts = g_new0(bool, count + 1);
    for (size_t i = 0; i < count; i++) {
        if (!flow_is_jump(&function->instructions[i]))
            continue;
        g_autoptr(GArray) followers = followers_of(function, i);
        starts[i + 1] = true;
        for (guint j = 0; j < followers->len; j++)
            starts[MIN(item(followers, j), count)] = true;
    }
    GArray *blocks = g_array_new(false, false, sizeof(FlowBlock));
    flow->block_of = g_new(unsigned, count + 1);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || starts[i])
            g_array_append_vals(blocks, &(FlowBlock){.first = i, .deciders = new_list()}, 1);
        g_array_index(blocks, FlowBlock, blocks->len - 1).end = i + 1;
        flow->block_of[i] = blocks->len - 1;
    }
    flow->block_of[count] = flow->count = blocks->len;
    flow->blocks = (FlowBlock *)(void *)g_array_free(blocks, false);
    for (FlowBlock *block = flow->blocks; block < flow->blocks + flow->count; block++) {
        block->next = followers_of(function, block->end - 1);
        for (guint j = 0; j < block->next->len; j++)
            g_array_index(block->next, unsigned, j) =
                flow->block_of[MIN(item(block->next, j), count)];
    }
}

// Each node's list of `edges` is walked from its end. Nodes come after all that they lead to.
static GArray *walk_depth_first(const GPtrArray *edges, unsigned root) {
    GArray *finished = new_list();
    g_autoptr(GArray) stack = new_list();
    g_autofree unsigned *taken = g_new0(unsigned, edges->len); // One more than its edges so far.
    g_array_append_val(stack, root);
    taken[root] = 1;
    while (stack->len) {
        unsigned node = item(stack, stack->len - 1);
        const GArray *out = edges->pdata[node];
        if (taken[node] > out->len) {
            g_array_append_val(finished, node);
            g_array_set_size(stack, stack->len - 1);
            continue;
        }
        unsigned next = item(out, out->len - taken[node]++);
        if (!taken[next]) {
            taken[next] = 1;
            g_array_append_val(stack, next);
        }
    }
    return finished;
}

// By node, the way out included. Each list is in the order of the text.
static GPtrArray *list_edges(const Flow *flow, bool backwards) {
    GPtrArray *lists[2];
    for (int pass = 0; pass < 2; pass++) {
        lists[pass] = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
        for (unsigned i = 0; i <= flow->count; i++)
            g_ptr_array_add(lists[pass], new_list());
        for (unsigned from = 0; from < flow->count + pass; from++) {
            const GArray *out = pass ? lists[0]->pdata[from] : flow->blocks[from].next;
            for (guint j = 0; j < out->len; j++)
                g_array_append_val(lists[pass]->pdata[item(out, j)], from);
        }
    }
    g_ptr_array_unref(lists[backwards]);
    return lists[!backwards];
}

// A loop's exit is most often later in the text than its body, and so comes after it here too.
static void find_order(Flow *flow) {
    g_autoptr(GPtrArray) edges = list_edges(flow, false);
    g_autoptr(GArray) finished = walk_depth_first(edges, 0);
    flow->order = new_list();
    for (guint i = finished->len; i-- > 0;)
        if (item(finished, i) < flow->count)
            g_array_append_val(flow->order, g_array_index(finished, unsigned, i));
}

static unsigned meet(const unsigned *joins, const unsigned *ranks, unsigned a, unsigned b) {
    while (a != b) {
        if (ranks[a] < ranks[b])
            a = joins[a];
        else
            b = joins[b];
    }
    return a;
}

// The blocks of an endless loop are given the way out as their join.
static void find_joins(Flow *flow) {
    g_autoptr(GPtrArray) edges = list_edges(flow, true);
    g_autoptr(GArray) finished = walk_depth_first(edges, flow->count);
    g_autofree unsigned *ranks = g_new0(unsigned, flow->count + 1);
    g_autofree unsigned *joins = g_new(unsigned, flow->count + 1);
    for (unsigned i = 0; i <= flow->count; i++)
        joins[i] = flow->count;
    for (guint i = 0; i < finished->len; i++)
        ranks[item(finished, i)] = flow->count + 1 + i;
    for (unsigned i = 0; i < flow->count; i++) {
        joins[i] = ranks[i] ? UNSEEN : flow->count;
        ranks[i] = ranks[i] ? ranks[i] : i;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = finished->len - 1; i-- > 0;) {
            unsigned block = item(finished, i), join = UNSEEN;
            for (guint j = 0; j < flow->blocks[block].next->len; j++) {
                unsigned next = item(flow->blocks[block].next, j);
                if (joins[next] != UNSEEN)
                    join = join == UNSEEN ? next : meet(joins, ranks, join, next);
            }
            changed |= joins[block] != join;
            joins[block] = join;
        }
    }
    for (unsigned i = 0; i < flow->count; i++)
        flow->blocks[i].join = joins[i];
}

static void find_deciders(Flow *flow) {
    for (unsigned i = 0; i < flow->count; i++) {
        const FlowBlock *block = &flow->blocks[i];
        for (guint j = 0; j < block->next->len; j++)
            for (unsigned at = item(block->next, j); at != block->join && at != flow->count;
                 at = flow->blocks[at].join)
                g_array_append_val(flow->blocks[at].deciders, i);
    }
}

Flow flow_of(const PtxFunction *function) {
    Flow flow = {0};
    cut_into_blocks(&flow, function);
    find_order(&flow);
    find_joins(&flow);
    find_deciders(&flow);
    return flow;
}

void flow_clear(Flow *flow) {
    for (unsigned i = 0; i < flow->count; i++) {
        g_array_unref(flow->blocks[i].next);
        g_array_unref(flow->blocks[i].deciders);
    }
    g_array_unref(flow->order);
    g_free(flow->blocks);
    g_free(flow->block_of);
}

bool *flow_leading_to(const Flow *flow, unsigned target) {
    bool *leads = g_new0(bool, flow->count + 1);
    for (bool changed = true; changed;) {
        changed = false;
        for (guint i = flow->order->len; i-- > 0;) {
            unsigned block = item(flow->order, i);
            for (guint j = 0; !leads[block] && j < flow->blocks[block].next->len; j++) {
                unsigned next = item(flow->blocks[block].next, j);
                changed |= leads[block] = next == target || leads[next];
            }
        }
    }
    return leads;
}
