#include "runtime/worker/loans.h"

#include "runtime/arrays/access.h"
#include "runtime/arrays/operand.h"
#include "runtime/arrays/scalars.h"
#include "runtime/arrays/shape.h"
#include "runtime/base/variables.h"
#include "runtime/check/footprint.h"
#include "runtime/check/written.h"
#include "runtime/device/device.h"
#include "runtime/include/host/icuda/python.h"
#include "runtime/memory/memory.h"

static struct {
    uint64_t since; // When the last copy was lent; 0 if that was in another worker.
    Loan ready;     // For ASK_COLLECT.
    char number[SCALAR_MAX_LANES * SCALAR_MAX_BYTES];
} loans;

const Allocation *loans_find(LoanKey key) {
    const Allocation *allocation = memory_find(key.address);
    return allocation && allocation->serial == key.serial ? allocation : NULL;
}

// `view` lies in `allocation`. `overwrites` says that Python will fill it.
static Loan lend(const Allocation *allocation, const View *view, const LoanType *type,
                 bool overwrites) {
    const Device *device = device_if_open();
    Loan loan = {type->name,
                 .key = {allocation->address, allocation->serial},
                 allocation->block,
                 allocation->block_offset + (view->base - allocation->address),
                 device->interprets_ptx ? LOAN_ON_HOST : allocation->device,
                 view->rank,
                 .is_whole = view_count(view) * view->element.size == allocation->size};
    memcpy(loan.shape, view->extents, sizeof view->extents);
    memcpy(loan.stride_bytes, view->stride_bytes, sizeof view->stride_bytes);
    if (view->element.lanes > type->lanes) {
        loan.shape[loan.rank] = (uint64_t)view->element.lanes;
        loan.stride_bytes[loan.rank++] = (int64_t)scalar_size(type->scalar);
    }
    if (device->settle)
        device->settle(allocation->address, allocation->size, overwrites);
    written_note(allocation,
                 (Stretch){allocation->address, allocation->address + allocation->size});
    memory_count_loans(allocation, 1);
    return loan;
}

// On the current device. It is freed when neither a loan nor a name holds it. NULL unless Python
// can map it.
static const Allocation *allocate(const char *name, const ArrayLayout *layout, Error *err) {
    uint64_t address;
    MemoryRequest request = {ALLOCATION_ARRAY, shape_count(layout) * layout->element_size,
                             .name = name, .layout = layout, .is_unowned = true};
    if (memory_allocate(&request, &address, err))
        return NULL;
    const Allocation *allocation = memory_find(address);
    if (!allocation->is_unshared)
        return allocation;
    memory_free_quietly(address);
    error_set(err, ERROR_UNSUPPORTED,
              "%s cannot pass between Python and a cell: this GPU's driver cannot share its memory "
              "between processes",
              name ? name : "the array");
    error_add_line(err, "  Pass it in a .npy file, with %%load and %%save.");
    return NULL;
}

static ArrayLayout layout_of(Element element, int rank, const uint64_t *shape) {
    ArrayLayout layout = {rank, .element_size = element.size, element.scalar, element.lanes};
    memcpy(layout.shape, shape, (size_t)rank * sizeof *shape);
    g_strlcpy(layout.type, element.type, sizeof layout.type);
    return layout;
}

// Copies of Python's arrays

// The last copy under this name is about to be freed, so it may as well be filled again.
static const Allocation *find_last_copy(const char *name, const ArrayLayout *layout) {
    Variable variable = variables_find(name);
    const Allocation *old = variable.element.type && variable.owns_array
                                ? memory_find(*(const uint64_t *)variable.address)
                                : NULL;
    bool suits = old && old->is_unowned && !old->loans && g_str_equal(old->name, name) &&
                 variables_pointing_at(old->address).name == variable.name &&
                 old->device == device_if_open()->current() && old->layout.rank == layout->rank &&
                 g_str_equal(old->layout.type, layout->type) &&
                 memcmp(old->layout.shape, layout->shape, sizeof layout->shape) == 0;
    return suits ? old : NULL;
}

bool loans_lend_new(const Ask *ask, Answer *answer, Error *err) {
    const Device *device = device_get(err);
    const LoanType *type = loan_type_named(ask->lend_new.type);
    const char *name = ask->lend_new.name;
    int ordinal = ask->lend_new.device;
    if (!device)
        return false;
    if (!type || ask->lend_new.shape.count - 1 >= ALLOCATION_MAX_RANK)
        return error_set(err, ERROR_USAGE, "%s has %zu dimensions, and an array has at most %d",
                         name, ask->lend_new.shape.count, ALLOCATION_MAX_RANK);
    if (ordinal != LOAN_ON_HOST && (device->interprets_ptx || ordinal >= device->count()))
        return error_set(err, ERROR_USAGE, "%s is on GPU %d, which icuda is not using", name,
                         ordinal);
    Element element = {type->spelling, scalar_size(type->scalar) * (size_t)type->lanes,
                       type->scalar, type->lanes, NULL};
    ArrayLayout layout = layout_of(element, (int)ask->lend_new.shape.count, ask->lend_new.shape.at);
    g_auto(DeviceVisit) visit = device_visit(ordinal == LOAN_ON_HOST ? device->current() : ordinal);
    const Allocation *allocation = ask->lend_new.is_argument ? NULL : find_last_copy(name, &layout);
    if (!allocation && !(allocation = allocate(name, &layout, err)))
        return false;
    View view = view_of_allocation(allocation, allocation->address, element);
    answer->loan = lend(allocation, &view, type, true);
    footprint_note_write(allocation);
    loans.since = footprint_now();
    return true;
}

bool loans_list_written(const Ask *ask, Answer *answer, Error *err G_GNUC_UNUSED) {
    GArray *written = g_array_new(false, false, sizeof(uint64_t));
    bool is_sound = loans.since && !footprint_has_partial_work(loans.since);
    LIST_EACH (LoanKey, key, ask->loans)
        if (is_sound && footprint_cells_may_have_written(key->serial, loans.since))
            g_array_append_vals(written, &key->serial, 1);
    store_keep_list(&answer->store, &answer->serials, written);
    return true;
}

bool loans_take_back(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err G_GNUC_UNUSED) {
    LIST_EACH (LoanKey, key, ask->loans) {
        const Allocation *allocation = loans_find(*key);
        if (allocation && memory_count_loans(allocation, -1) == 0 && allocation->is_unowned &&
            !variables_pointing_at(key->address).name)
            memory_free_quietly(key->address);
    }
    return true;
}

// The notebook's own

// As the widest of its kind, which is all that Python has.
static bool lend_number(const Operand *operand, const LoanType *type, Error *err) {
    Element element = operand->view.element;
    char own[sizeof loans.number];
    if (!access_read(own, operand->view.base, element.size, err))
        return false;
    IcudaScalar wide = element.scalar == ICUDA_BOOL || element.scalar == ICUDA_U64 ? element.scalar
                       : scalar_is_whole(element.scalar)                           ? ICUDA_I64
                                                                                   : ICUDA_F64;
    for (size_t lane = 0; lane < (size_t)element.lanes; lane++)
        scalar_store(wide, scalar_read(element.scalar, own + lane * scalar_size(element.scalar)),
                     loans.number + lane * scalar_size(wide));
    loans.ready = (Loan){loan_type_of(wide, type->lanes)->name,
                         .number = {loans.number, (size_t)element.lanes * scalar_size(wide)}};
    return true;
}

// Memory that has no block, or that a launch does not read in place, can only be copied.
static bool lend_array(const Operand *operand, const LoanType *type, Error *err) {
    View view = operand->view;
    const Allocation *allocation = memory_find(view.base);
    if (!allocation || !allocation->block || allocation->is_unshared ||
        allocation_is_variable(allocation)) {
        ArrayLayout layout = layout_of(view.element, view.rank, view.extents);
        if (!device_get(err) || !(allocation = allocate(NULL, &layout, err)))
            return false;
        cudaError_t status =
            device_copy_now((void *)allocation->address, (void *)view.base, allocation->size, NULL);
        view.base = allocation->address;
        if (!access_check(status, "copying an array for Python", err)) {
            memory_free_quietly(view.base);
            return false;
        }
    }
    loans.ready = lend(allocation, &view, type, false);
    return true;
}

static bool lend_operand(const IcudaOperand *given, bool is_complex, Site site, Error *err) {
    Operand operand;
    if (!operand_resolve(given, &operand, err))
        return false;
    Element element = operand.view.element;
    is_complex |= strstr(element.type, "omplex") != NULL;
    const LoanType *type = is_complex ? loan_type_of(element.scalar, element.lanes) : NULL;
    if (!type && !(type = loan_type_of(element.scalar, 1)))
        return error_set(err, ERROR_USAGE, "%s holds %s, for which Python has no type of number",
                         given->label, element.type);
    operand_warn_of_unwritten(&operand, 1, site);
    return (operand.view.rank ? lend_array : lend_number)(&operand, type, err);
}

void icuda_python_lend(IcudaOperand given, int is_complex) {
    Error err = {0};
    if (!lend_operand(&given, is_complex, SITE_OF_CALLER(), &err))
        running_fail(&err);
}

bool loans_collect(const Ask *ask G_GNUC_UNUSED, Answer *answer, Error *err G_GNUC_UNUSED) {
    answer->loan = loans.ready;
    return true;
}
