#include "kernel/display/hazards.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/shared/text.h"

static const char *const verbs[] = {
    [DEED_READS] = "reads", [DEED_WRITES] = "writes", [DEED_UPDATES] = "atomically updates"};

static const char *const remedies[] = {
    [REMEDY_OTHER_ATOMIC] = "Their updates overwrite each other: give each thread its own element, "
                            "or use an atomic, such as atomicMax, atomicOr or atomicCAS.",
    [REMEDY_ATOMIC_ADD] = "Their updates overwrite each other: use atomicAdd, or add up within a "
                          "block first.",
    [REMEDY_BLOCK_INDEX] = "The index has no blockIdx, so every block writes the same elements: "
                           "add it, or use an atomic such as atomicAdd.",
    [REMEDY_OWN_ELEMENT] = "The last write wins: check the index, so that each thread has its own "
                           "element, or use an atomic.",
    [REMEDY_CLEAR_EARLIER] = "An atomic does not wait for a plain write: set the element before "
                             "the launch, or make both atomic.",
    [REMEDY_BARRIER] = "Put __syncthreads() between the two. A loop that refills an array needs "
                       "one before the refill too.",
    [REMEDY_CLUSTER_BARRIER] = "Put cluster.sync() between the two.",
    [REMEDY_SECOND_ARRAY] = "Write to a second array. __syncthreads() between the two is enough "
                            "only if no other block uses the element.",
    [REMEDY_SECOND_LAUNCH] = "__syncthreads() does not span blocks: write to a second array, or "
                             "split the kernel into two launches.",
    [REMEDY_FENCE] =
        "If a flag, a counter or a lock is to order them, it needs __threadfence() before it is "
        "set or released, and after it is taken.",
    [REMEDY_WIDER_SCOPE] = "A _block atomic is atomic only within its block: use the plain one.",
    [REMEDY_FILL_SHARED] = "Shared memory starts as garbage: set it, and __syncthreads(), first.",
    [REMEDY_FILL] = "cudaMalloc does not clear memory: fill it first, with cudaMemset or "
                    "cudaMemcpy.",
    [REMEDY_FILL_REST] = "Only part of the array was written: check the size of the copy, or the "
                         "grid, that was to fill it.",
    [REMEDY_SIZE_IN_BYTES] = "As many bytes were written as the array has elements: a size lacks "
                             "its `* sizeof`.",
    [REMEDY_SIZE_OF_ARRAY] = "Only its first 8 bytes were written: was the size the sizeof a "
                             "pointer?",
};

// The worker's memory may have been overwritten, so its number is not trusted.
static const char *remedy_of(const Finding *finding) {
    return finding->remedy < G_N_ELEMENTS(remedies) ? remedies[finding->remedy] : "";
}

static void add_party(GString *text, const Party *party, const char *deed, const char *object) {
    g_autofree char *thread = text_thread(party->thread, party->block);
    if (*party->place)
        g_string_append_printf(text, "\n  %s", party->place);
    g_string_append_printf(text, "\n  %s %s%s%s", thread, deed, *object ? " " : "", object);
}

// NaNs

// The maths library takes a negative number's logarithm as x * inf + inf.
static bool is_logarithm(const Finding *finding) {
    const double *operands = finding->operands.at;
    return finding->operands.count == 3 && operands[0] < 0 && isinf(operands[1]) &&
           isinf(operands[2]);
}

// As the source would have it, such as "0 / 0" or "sqrt(-1)".
static char *write_operation(const Finding *finding) {
    static const char *const signs[][2] = {{"add", "+"}, {"sub", "-"}, {"mul", "*"},
                                           {"div", "/"}, {"fma", "*"}, {"mad", "*"}};
    const double *operands = finding->operands.at;
    size_t count = finding->operands.count;
    if (!count || is_logarithm(finding))
        return g_strdup(count ? "the logarithm of a negative number" : "a maths function");
    for (size_t i = 0; count >= 2 && i < G_N_ELEMENTS(signs); i++) {
        if (g_strcmp0(finding->text, signs[i][0]) != 0)
            continue;
        return count == 2 ? g_strdup_printf("%g %s %g", operands[0], signs[i][1], operands[1])
                          : g_strdup_printf("%g * %g + %g", operands[0], operands[1], operands[2]);
    }
    return g_strdup_printf("%s(%g)", g_strcmp0(finding->text, "lg2") ? finding->text : "log2",
                           operands[0]);
}

static const char *explain_nan(const Finding *finding) {
    const double *operands = finding->operands.at;
    size_t count = finding->operands.count;
    bool has_infinity = false;
    for (size_t i = 0; i < count; i++)
        has_infinity |= isinf(operands[i]);
    if (!count)
        return "Its arguments are outside its domain, as for powf of a negative number or fmodf by "
               "zero.";
    if (is_logarithm(finding))
        return "Clamp its argument.";
    if (g_strcmp0(finding->text, "rsqrt") == 0)
        return "Clamp the argument, which rounding can push out of range. acosf and asinf come to "
               "this too.";
    if (count == 2 && operands[0] == -INFINITY && operands[1] == -INFINITY)
        return "Both are -inf, as in a row that is all masked out: treat that case apart.";
    if (has_infinity)
        return "The infinity comes from an overflow, a division by zero or log(0) before this. "
               "Before expf, subtract the largest value.";
    return count == 2 ? "Skip that case, or add a small number to the divisor."
                      : "Clamp the argument, which rounding can push out of range.";
}

static const char *word_nan(GString *text, const Finding *finding, const char *kernel,
                            const char *element) {
    g_autofree char *operation = write_operation(finding);
    g_string_printf(text, "%s stores a NaN in %s, which comes from %s", kernel, element, operation);
    add_party(text, &finding->first, "computes it", "");
    return explain_nan(finding);
}

// The rest. Each of these writes the headline and the parties, and returns the remedy.

static const char *word_race(GString *text, const Finding *finding, const char *kernel,
                             const char *element) {
    const Party *first = &finding->first, *second = &finding->second;
    bool is_copy = finding->kind == FINDING_COPY_RACE;
    if (is_copy)
        g_string_printf(text, "in %s, a thread %s %s while an asynchronous copy is filling it",
                        kernel, verbs[second->deed], element);
    else
        g_string_printf(text, "in %s, one thread %s %s and another %s it, with no barrier between",
                        kernel, verbs[first->deed], element, verbs[second->deed]);
    add_party(text, first, is_copy ? "starts the copy" : verbs[first->deed], is_copy ? "" : "it");
    add_party(text, second, verbs[second->deed], "it");
    if (is_copy)
        return "Wait for the copy, and then __syncthreads(), before using its data.";
    if (finding->kind == FINDING_TEST_RACE)
        return "That is harmless if a stale value only costs extra work. If it decides the result, "
               "use atomicMax, atomicMin or atomicCAS in place of the test.";
    return finding->kind == FINDING_WARP_RACE
               ? "Lanes need not run in step: put __syncwarp() between each read and write."
               : remedy_of(finding);
}

static const char *word_barrier(GString *text, const Finding *finding, const char *kernel) {
    g_string_printf(text, "part of a block of %s misses a barrier", kernel);
    add_party(text, &finding->first, "waits at this barrier", "");
    add_party(text, &finding->second,
              finding->kind == FINDING_BARRIER_ELSEWHERE ? "waits at this one instead"
                                                         : "skips it, and goes on here",
              "");
    return "Move the barrier out of the condition, so that every thread of the block comes to it.";
}

static const char *word_finding(GString *text, const Finding *finding, const char *kernel,
                                const char *element) {
    const Party *first = &finding->first;
    g_autofree char *absent = text_thread(finding->second.thread, finding->second.block);
    switch (finding->kind) {
    case FINDING_NOT_IN_MASK:
        g_string_printf(text, "in %s, a lane joins a warp's operation whose mask leaves it out",
                        kernel);
        add_party(text, first, "is not in the mask", "");
        return "Make the mask and the condition around this line name the same lanes.";
    case FINDING_BARRIER_SKIPPED:
    case FINDING_BARRIER_ELSEWHERE:
        return word_barrier(text, finding, kernel);
    case FINDING_GRID_BARRIER_SKIPPED:
        g_string_printf(text,
                        "block (%" PRIu64 ",%" PRIu64 ",%" PRIu64
                        ") of %s ends without coming to a barrier of the grid",
                        finding->second.block[0], finding->second.block[1],
                        finding->second.block[2], kernel);
        add_party(text, first, "waits there for ever", "");
        return "Every block must come to each grid.sync(), even one that has no work.";
    case FINDING_UNWRITTEN:
        g_string_printf(text, "%s %s %s, %s", kernel, verbs[first->deed], element,
                        finding->remedy == REMEDY_FILL_SHARED
                            ? "shared memory that nothing in the block has written"
                            : "which nothing has written since it was allocated");
        add_party(text, first, verbs[first->deed], "it");
        return remedy_of(finding);
    case FINDING_STRAY_SHUFFLE:
        g_string_printf(text, "%s uses a value that it shuffles from a lane that takes no part",
                        kernel);
        add_party(text, first, "takes it from", absent);
        return "Keep all 32 lanes in, with a neutral value for the spare ones, or ignore what "
               "comes from those.";
    case FINDING_DIVISION:
        g_string_printf(text, "%s divides an integer by zero", kernel);
        add_party(text, first, "is the first", "");
        return "A GPU does not stop at that, and gives a meaningless number: test the divisor.";
    case FINDING_NAN:
        return word_nan(text, finding, kernel, element);
    default:
        return word_race(text, finding, kernel, element);
    }
}

char *hazards_word(const FindingReport *report, const Finding *finding, const char *kernel,
                   const char *element) {
    if (finding->kind == FINDING_WARP_RACE && report->is_warning)
        return g_strdup_printf("%s counts on a warp's lanes running in step (%s), which GPUs since "
                               "Volta do not promise: put __syncwarp() between the steps.",
                               kernel, finding->first.place);
    GString *text = g_string_new(NULL);
    const char *remedy = word_finding(text, finding, kernel, element);
    if (report->launched_at)
        g_string_append_printf(text, "; launched at %s", report->launched_at);
    g_string_append_printf(text, "\n  %s", remedy);
    if (!report->is_warning)
        g_string_append(text, "\n  The launch was not applied: your arrays are as they were.");
    return g_string_free(text, false);
}
