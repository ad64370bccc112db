#include "runtime/worker/givens.h"

#include <cuda_runtime_api.h>

#include "runtime/api/api.h"
#include "runtime/arrays/scalars.h"
#include "runtime/arrays/view.h"
#include "runtime/include/host/icuda/python.h"
#include "runtime/shared/text.h"
#include "runtime/worker/cell.h"
#include "runtime/worker/loans.h"

enum { USUAL_SHARED_BYTES = 48 << 10 }; // A kernel must ask for more.

// A kernel that ASK_CALL can launch.
typedef struct {
    const void *kernel;
    const Library *library;
    IcudaParameter *parameters;
    size_t count;
    char **names;
    bool has_been_called;
} Offer;

static struct {
    Store store;
    Ask kept; // The last ASK_GIVE.
    GHashTable *offers;
} givens;

// Converting

static char *describe(const Given *given) {
    const LoanType *type = loan_type_named(given->type);
    size_t count = given->bytes.count / (type ? scalar_size(type->scalar) : 1);
    if (given->key.serial)
        return g_strdup_printf("%s array of %s", given->is_const ? "a read-only" : "an",
                               given->type);
    if (!type)
        return count ? g_strdup_printf("%zu bytes", count) : g_strdup("None");
    if (type->lanes > 1)
        return g_strdup("a complex number");
    if (count != 1)
        return g_strdup_printf("%zu numbers", count);
    GString *text = g_string_new(NULL);
    scalar_append(text, type->scalar, scalar_read(type->scalar, given->bytes.at));
    if (!scalar_is_whole(type->scalar) && !strpbrk(text->str, ".en"))
        g_string_append(text, ".0");
    return g_string_free(text, false);
}

// A pointer to vectors takes an array of their lanes, and one to anything but numbers takes any.
static bool store_pointer(const Given *given, IcudaParameter parameter, void *to) {
    const LoanType *type = loan_type_named(given->type);
    IcudaElement element = parameter.element;
    memcpy(to, &given->key.address, sizeof given->key.address);
    if (!given->key.serial)
        return !type && !given->bytes.count;
    return (parameter.is_const || !given->is_const) &&
           (element.scalar == ICUDA_OPAQUE ||
            (element.scalar == type->scalar && element.lanes % type->lanes == 0));
}

// A fraction is never taken for an integer, whatever its value.
static bool store_value(const Given *given, IcudaElement element, char *to) {
    const LoanType *type = loan_type_named(given->type);
    if (given->key.serial || (!type && given->bytes.count != element.size))
        return false;
    if (!type)
        return memcpy(to, given->bytes.at, element.size);
    size_t bytes = scalar_size(type->scalar), lanes = (size_t)element.lanes;
    if (element.scalar == ICUDA_OPAQUE || given->bytes.count != lanes * bytes ||
        (scalar_is_whole(element.scalar) && !scalar_is_whole(type->scalar)))
        return false;
    for (size_t lane = 0; lane < lanes; lane++)
        if (!scalar_store(element.scalar, scalar_read(type->scalar, given->bytes.at + lane * bytes),
                          to + lane * scalar_size(element.scalar)))
            return false;
    return true;
}

static bool convert(const Given *given, IcudaParameter parameter, void *to) {
    return parameter.is_pointer ? store_pointer(given, parameter, to)
                                : store_value(given, parameter.element, to);
}

static bool refuse(const char *label, const Given *given, IcudaParameter parameter, Error *err) {
    g_autofree char *value = describe(given);
    return error_set(err, ERROR_USAGE, "%s is %s%s%s, and cannot take %s", label,
                     parameter.is_const ? "const " : "", element_from_cell(&parameter.element).type,
                     parameter.is_pointer ? " *" : "", value);
}

static bool list_freed(const Given *values, size_t count, Answer *answer) {
    GArray *freed = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++)
        if (values[i].key.serial && !loans_find(values[i].key))
            g_array_append_vals(freed, &values[i].key.serial, 1);
    store_keep_list(&answer->store, &answer->serials, freed);
    return answer->serials.count;
}

// Variables

bool givens_keep(const Ask *ask, Answer *answer, Error *err) {
    if (list_freed(ask->give.at, ask->give.count, answer))
        return true;
    json_auto_t *copy = ask_pack(ask);
    store_clear(&givens.store);
    return ask_unpack(copy, &givens.kept, &givens.store, err);
}

void icuda_python_given(size_t index, IcudaParameter parameter, void *to) {
    Error err = {0};
    if (index >= givens.kept.give.count)
        error_set(&err, ERROR_USAGE, "Python has given no such value");
    else if (!convert(&givens.kept.give.at[index], parameter, to))
        refuse(givens.kept.give.at[index].name, &givens.kept.give.at[index], parameter, &err);
    if (err.kind)
        running_fail(&err);
}

// Launches

static void free_offer(void *data) {
    Offer *offer = data;
    g_free(offer->parameters);
    g_strfreev(offer->names);
    g_free(offer);
}

void icuda_python_offer(const char *name, const void *kernel, const IcudaParameter *parameters,
                        size_t count, const char *names) {
    if (!givens.offers)
        givens.offers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_offer);
    Offer offer = {kernel, this_cell.library, g_memdup2(parameters, count * sizeof *parameters),
                   count, .names = g_strsplit(names, ",", -1)};
    g_hash_table_insert(givens.offers, g_strdup(name), g_memdup2(&offer, sizeof offer));
}

static bool convert_arguments(const Offer *offer, const KernelCall *call, void **arguments,
                              Store *store, Error *err) {
    if (call->arguments.count != offer->count) {
        g_autofree char *names = g_strjoinv(", ", offer->names);
        return error_set(err, ERROR_USAGE, "%s(%s) takes %zu argument%s, not %zu", call->kernel,
                         names, offer->count, text_plural(offer->count), call->arguments.count);
    }
    for (size_t i = 0; i < offer->count; i++) {
        IcudaParameter parameter = offer->parameters[i];
        arguments[i] = store_keep(
            store, g_malloc0(parameter.is_pointer ? sizeof(void *) : parameter.element.size));
        if (convert(&call->arguments.at[i], parameter, arguments[i]))
            continue;
        g_autofree char *label =
            g_strv_length(offer->names) == offer->count && *offer->names[i]
                ? g_strdup_printf("%s's parameter %s", call->kernel, offer->names[i])
                : g_strdup_printf("%s's parameter %zu", call->kernel, i + 1);
        return refuse(label, &call->arguments.at[i], parameter, err);
    }
    return true;
}

typedef struct {
    const Offer *offer;
    const KernelCall *call;
    void **arguments;
} Launch;

static dim3 dim3_of(const uint64_t sizes[3]) {
    return (dim3){(unsigned)sizes[0], (unsigned)sizes[1], (unsigned)sizes[2]};
}

// Its errors are left for the cell's end to collect.
static void launch(void *data) {
    const Launch *launch = data;
    const KernelCall *call = launch->call;
    if (call->shared_bytes > USUAL_SHARED_BYTES &&
        cudaFuncSetAttribute(launch->offer->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             (int)MIN(call->shared_bytes, INT_MAX)))
        cudaGetLastError(); // The launch's own says more.
    cudaLaunchKernel(launch->offer->kernel, dim3_of(call->grid), dim3_of(call->block),
                     launch->arguments, call->shared_bytes, NULL);
}

bool givens_call(const Ask *ask, Answer *answer, Error *err) {
    const KernelCall *call = &ask->call.launch;
    Offer *offer = givens.offers ? g_hash_table_lookup(givens.offers, call->kernel) : NULL;
    if (!offer)
        return error_set(err, ERROR_USAGE, "%s has not been loaded", call->kernel);
    if (list_freed(call->arguments.at, call->arguments.count, answer))
        return true;
    g_auto(Store) store = {0};
    Launch ready = {offer, call, store_keep(&store, g_new(void *, offer->count + 1))};
    if (!convert_arguments(offer, call, ready.arguments, &store, err))
        return false;
    this_cell.check = ask->call.check;
    this_cell.is_later_call = offer->has_been_called;
    offer->has_been_called = true;
    cell_run_own(offer->library, launch, &ready, err);
    this_cell.is_later_call = false;
    return !err->kind;
}
